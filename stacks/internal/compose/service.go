package compose

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"github.com/truce-iac/truce/components/swarmservice"
	"github.com/truce-iac/truce/internal/decode"
	"github.com/truce-iac/truce/internal/problem"
)

// Service is one service of a stack. Its Args have not been validated.
type Service struct {
	Args swarmservice.Args

	doc  *decode.Document
	path string
	// items maps each list item of Args to where it was written, below path.
	items map[string]string
}

// written maps the fields of Args to their keys, where these differ by more than snake case.
var written = map[string]string{
	"name": "", "labels": "deploy.labels", "containerLabels": "labels", "command": "entrypoint", "args": "command", "env": "environment",
	"dir": "working_dir", "hosts": "extra_hosts", "dns.nameservers": "dns", "privileges.credentialSpec": "credential_spec",
	"logDriver": "logging", "mode": "deploy.mode", "replicas": "deploy.replicas", "endpointMode": "deploy.endpoint_mode",
	"resources": "deploy.resources", "resources.reservations.generic": "deploy.resources.reservations.generic_resources",
	"restartPolicy": "deploy.restart_policy", "placement": "deploy.placement", "updateConfig": "deploy.update_config", "rollbackConfig": "deploy.rollback_config",
}

var (
	capital = regexp.MustCompile(`[A-Z]`)
	wording = strings.NewReplacer("endpointMode", "endpoint_mode", "declare it under networks, or create it first", "create it first, or remove external",
		"declare it under secrets, or create it first", "create it first, or remove external", "declare it under configs, or create it first", "create it first, or remove external")
)

// Locate turns a problem with a field of Args into one with the key and line that it came from.
func (s Service) Locate(p problem.Problem) problem.List {
	head, key, known := p.Field, "", false
	for ; head != ""; head = head[:max(0, strings.LastIndexAny(head, ".["))] {
		if key, known = s.items[head]; known {
			break
		}
		if key, known = written[head]; known {
			break
		}
	}
	rest := p.Field[len(head):]
	if head != "env" && head != "labels" {
		rest = capital.ReplaceAllStringFunc(rest, func(letter string) string { return "_" + strings.ToLower(letter) })
	}
	p.Field, p.Message = problem.Join(s.path, key+rest), wording.Replace(p.Message)
	return s.doc.Locate(problem.List{p})
}

// converter turns one service into Args.
type converter struct {
	*loader
	Service
}

func (l *loader) service(key string, s service) Service {
	c := &converter{l, Service{doc: l.doc, path: "services." + key, items: map[string]string{}}}
	at, d := c.Service.path, s.Deploy
	c.Args = swarmservice.Args{
		Name: l.name + "_" + key, Image: s.Image, Labels: l.labelledInputs(d.Labels), ContainerLabels: l.labelledInputs(s.Labels),
		Command: s.Entrypoint, Args: s.Command, Env: l.environment(at+".environment", s.Environment),
		Hostname: s.Hostname, Dir: s.WorkingDir, User: s.User, ReadOnly: s.ReadOnly, StopSignal: s.StopSignal, StopGracePeriod: s.StopGracePeriod,
		Hosts: s.ExtraHosts, DNS: swarmservice.DNS{Nameservers: s.DNS, Search: s.DNSSearch}, Isolation: s.Isolation, Sysctls: s.Sysctls,
		Privileges:  swarmservice.Privileges{CredentialSpec: s.CredentialSpec},
		Healthcheck: l.healthcheck(at+".healthcheck", s.Healthcheck), RestartPolicy: l.restartPolicy(at+".restart", s),
		Mode: d.Mode, Replicas: d.Replicas, EndpointMode: d.EndpointMode, Resources: d.resources(), Placement: d.Placement.args(),
		UpdateConfig: swarmservice.UpdateConfig(d.UpdateConfig), RollbackConfig: swarmservice.UpdateConfig(d.RollbackConfig),
		Networks: c.attachments(key, s.Networks), Ports: c.ports(s.Ports), Mounts: c.mounts(s.Volumes),
		Secrets: c.files("secrets", s.Secrets, l.file.Secrets), Configs: c.files("configs", s.Configs, l.file.Configs),
	}
	c.Args.CapAdd, c.Args.CapDrop = capabilities(s.CapAdd, s.CapDrop)
	if s.Image != nil {
		c.Args.Labels[imageLabel] = s.Image
	}
	if strings.HasSuffix(d.Mode, "-job") {
		c.Args.Mode = ""
		l.problems.Addf(at+".deploy.mode", "%s cannot be deployed, because the Docker provider has no jobs; run it with docker service create", d.Mode)
	}
	if s.Logging.Driver != "" || len(s.Logging.Options) > 0 {
		c.Args.LogDriver = &swarmservice.LogDriver{Name: s.Logging.Driver, Options: s.Logging.Options}
	}
	return c.Service
}

func (l *loader) labelledInputs(labels pulumi.StringMap) pulumi.StringMap {
	all := pulumi.StringMap{}
	maps.Copy(all, labels)
	all[namespaceLabel] = pulumi.String(l.name)
	return all
}

func (l *loader) healthcheck(at string, h healthcheck) swarmservice.Healthcheck {
	if !h.Disable {
		return swarmservice.Healthcheck{Test: h.Test, Interval: h.Interval, Timeout: h.Timeout, StartPeriod: h.StartPeriod, Retries: h.Retries}
	}
	if len(h.Test) > 0 {
		l.problems.Addf(at+".disable", "cannot be used with test; keep one")
	}
	return swarmservice.Healthcheck{Test: []string{"NONE"}}
}

// restartPolicy follows what docker stack deploy does with restart, which it says it ignores.
func (l *loader) restartPolicy(at string, s service) swarmservice.RestartPolicy {
	if s.Deploy.RestartPolicy != nil {
		if s.Restart != "" {
			l.warnings.Addf(at, "is ignored, because deploy.restart_policy is given; remove it")
		}
		return swarmservice.RestartPolicy(*s.Deploy.RestartPolicy)
	}
	name, count, counted := strings.Cut(s.Restart, ":")
	attempts, err := strconv.Atoi(count)
	switch {
	case name == "on-failure" && (!counted || err == nil && attempts >= 0):
		return swarmservice.RestartPolicy{Condition: name, MaxAttempts: attempts}
	case s.Restart == "no", s.Restart == "false":
		l.warnings.Addf(at, "is ignored, as it is by docker stack deploy, so tasks do restart; write deploy.restart_policy.condition: none")
	case s.Restart != "" && s.Restart != "always" && s.Restart != "unless-stopped":
		l.problems.Addf(at, "%q is not allowed; %s", s.Restart, problem.Hint(s.Restart, []string{"no", "always", "unless-stopped", "on-failure", "on-failure:3"}))
	}
	return swarmservice.RestartPolicy{}
}

// capabilities applies Docker's rules: ALL stands alone in its list, and adding wins over dropping.
func capabilities(add, drop []string) (added, dropped []string) {
	spell := func(names []string) []string {
		var spelled []string
		for _, name := range names {
			if name = strings.TrimPrefix(strings.ToUpper(strings.TrimSpace(name)), "CAP_"); name == "ALL" {
				return []string{name}
			}
			spelled = append(spelled, name)
		}
		return spelled
	}
	added = spell(add)
	return added, slices.DeleteFunc(spell(drop), func(name string) bool { return slices.Contains(added, name) })
}

func (d deploy) resources() swarmservice.Resources {
	limits, reserved := d.Resources.Limits, d.Resources.Reservations
	args := swarmservice.Resources{
		Limits:       swarmservice.Amounts{CPUs: limits.CPUs, Memory: limits.Memory},
		Reservations: swarmservice.Amounts{CPUs: reserved.Amounts.CPUs, Memory: reserved.Amounts.Memory},
	}
	for _, resource := range reserved.Generic {
		args.Reservations.Generic = append(args.Reservations.Generic, fmt.Sprintf("%s=%d", resource.Discrete.Kind, resource.Discrete.Value))
	}
	return args
}

func (p placement) args() swarmservice.Placement {
	args := swarmservice.Placement{Constraints: p.Constraints, MaxReplicasPerNode: p.MaxReplicasPerNode}
	for _, preference := range p.Preferences {
		args.Preferences = append(args.Preferences, preference.Spread)
	}
	return args
}
