package swarmservice

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"net/netip"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/distribution/reference"

	"github.com/truce-iac/truce/internal/connect"
	"github.com/truce-iac/truce/internal/fields"
	"github.com/truce-iac/truce/internal/problem"
)

const leastMemory = 6 << 20

var (
	serviceName = regexp.MustCompile(`^[a-zA-Z0-9]([a-zA-Z0-9_-]{0,61}[a-zA-Z0-9])?$`)
	constraint  = regexp.MustCompile(`^\s*(?i:node\.(id|hostname|ip|role|platform\.(os|arch)|labels\.\S+?)|engine\.labels\.\S+?)\s*(==|!=)\s*[^=\s]`)
	spreadLabel = regexp.MustCompile(`^(node|engine)\.labels\.\S+$`)
	osAndArch   = regexp.MustCompile(`^[a-z0-9]+/[a-z0-9_]*$`)
	generic     = regexp.MustCompile(`^[^=\s]+=[^=\s]+$`)
	numericID   = regexp.MustCompile(`^[0-9]*$`)
	windowsPath = regexp.MustCompile(`^([a-zA-Z]:|\\\\)`)
)

// Validate reports every value and combination that cannot be deployed. It reads nothing live.
func (a Args) Validate() error {
	found := fields.Check(a)
	if a.Name != "" && !serviceName.MatchString(a.Name) {
		found.Addf("name", "%q is not a service name; use up to 63 letters, digits, - and _", a.Name)
	}
	a.checkImage(&found)
	a.checkContainer(&found)
	a.checkHealth(&found)
	a.checkMounts(&found)
	checkFiles(&found, "secrets", a.Secrets)
	checkFiles(&found, "configs", a.Configs)
	a.checkResources(&found)
	a.checkScheduling(&found)
	a.checkPorts(&found)
	return found.Err()
}

func (a Args) checkImage(found *problem.List) {
	image, literal := fields.Literal(a.Image)
	if !literal || image == "" {
		return
	}
	named, err := reference.ParseNormalizedNamed(image)
	if err != nil {
		found.Addf("image", "%q is not an image reference; write [registry/]name[:tag] in lower case", image)
	} else if a.Auth != nil && a.Auth.Server != "" && a.Owners.Image == "" && connect.RegistryHost(a.Auth.Server) != reference.Domain(named) {
		found.Addf("auth.server", "is %s, but the image comes from %s; make them agree, or leave server out", a.Auth.Server, reference.Domain(named))
	}
}

func (a Args) checkContainer(found *problem.List) {
	for name := range a.Env {
		if name == "" || strings.Contains(name, "=") {
			found.Addf(problem.Join("env", name), "is not a variable name; write NAME: value")
		}
	}
	for name := range a.Labels {
		if strings.HasPrefix(name, labelPrefix) {
			found.Addf(problem.Join("labels", name), "labels that start with %s are Truce's own; choose another name", labelPrefix)
		}
	}
	for name, owner := range a.Owners.Env {
		if owner == "" {
			found.Addf(problem.Join("owners.env", name), "has no owner; name who sets this variable")
		}
	}
	for i, entry := range a.Hosts {
		if _, ip := splitHost(entry); !isAddress(ip) && ip != "host-gateway" {
			found.Addf(problem.Index("hosts", i), "%q is not host:ip; write it like db:10.0.0.5", entry)
		}
	}
	for i, server := range a.DNS.Nameservers {
		if !isAddress(server) {
			found.Addf(problem.Index("dns.nameservers", i), "%q is not an IP address; write it like 10.0.0.2", server)
		}
	}
	if a.Privileges.CredentialSpec.Registry != "" {
		found.Addf("privileges.credentialSpec.registry", "cannot be deployed, because the Docker provider sends it as a file name; use file")
	}
	if labels := a.Privileges.SELinux; labels.Disable && labels != (SELinux{Disable: true}) {
		found.Addf("privileges.seLinux", "sets labels and disables them; keep one or the other")
	}
	if a.Runtime == "plugin" {
		found.Addf("runtime", "plugin cannot be deployed, because the Docker provider sends no plugin spec; use container")
	}
}

func (a Args) checkHealth(found *problem.List) {
	check := a.Healthcheck
	switch test := healthTest(check.Test); {
	case len(test) == 0, test[0] == "NONE" && len(test) == 1:
	case test[0] != "CMD" && test[0] != "CMD-SHELL" || len(test) == 1:
		found.Addf("healthcheck.test", "must be [CMD, program, ...], [CMD-SHELL, line], [NONE], or one shell line")
	}
	for name, duration := range map[string]time.Duration{"interval": check.Interval, "timeout": check.Timeout, "startPeriod": check.StartPeriod} {
		if duration > 0 && duration < time.Millisecond {
			found.Addf("healthcheck."+name, "is too short; use 1ms or more")
		}
	}
}

func (a Args) checkMounts(found *problem.List) {
	targets := map[string]bool{}
	for i, mount := range a.Mounts {
		at, kind := problem.Index("mounts", i), cmp.Or(mount.Type, "volume")
		if mount.Target != "" && !isAbsolute(mount.Target) {
			found.Addf(at+".target", "%q is not an absolute path; start it with /", mount.Target)
		}
		if targets[path.Clean(mount.Target)] {
			found.Addf(at+".target", "%s is mounted twice; remove one", mount.Target)
		}
		targets[path.Clean(mount.Target)] = true
		switch {
		case kind == "bind" && !isAbsolute(mount.Source):
			found.Addf(at+".source", "a bind mount needs an absolute path on the node; start it with /")
		case kind == "tmpfs" && mount.Source != "":
			found.Addf(at+".source", "a tmpfs has no source; remove it")
		case kind == "volume" && strings.Contains(mount.Source, "/"):
			found.Addf(at+".source", "%q is a path, not a volume; add type: bind", mount.Source)
		}
		for name, given := range map[string]bool{"bind": mount.Bind != nil, "volume": mount.Volume != nil, "tmpfs": mount.Tmpfs != nil} {
			if given && name != kind {
				found.Addf(at+"."+name, "does not apply to a %s mount; remove it, or set type: %s", kind, name)
			}
		}
	}
}

func checkFiles(found *problem.List, list string, files []File) {
	targets := map[string]bool{}
	for i, file := range files {
		at := problem.Index(list, i)
		source, _ := fields.Literal(file.Source)
		target := cmp.Or(file.Target, source)
		if target == "" && file.Source != nil {
			found.Addf(at+".target", "is required when the source is not plain text; name the file")
		} else if targets[target] {
			found.Addf(at, "%s is mounted twice; give one of them another target", target)
		}
		targets[target] = true
		if !numericID.MatchString(file.UID + file.GID) {
			found.Addf(at, "uid and gid must be numbers; Swarm does not look names up")
		}
	}
}

func (a Args) checkResources(found *problem.List) {
	limits, reserved := a.Resources.Limits, a.Resources.Reservations
	for name, amounts := range map[string]Amounts{"resources.limits": limits, "resources.reservations": reserved} {
		if amounts.Memory > 0 && amounts.Memory < leastMemory {
			found.Addf(name+".memory", "%d bytes is below Docker's least, 6M; give a unit, such as 512M", amounts.Memory)
		}
		if amounts.CPUs > 0 && amounts.CPUs < 0.001 {
			found.Addf(name+".cpus", "is too small; use 0.001 or more")
		}
	}
	if len(limits.Generic) > 0 {
		found.Addf("resources.limits.generic", "Swarm takes generic resources only as reservations; move them to resources.reservations.generic")
	}
	if limits.Memory > 0 && reserved.Memory > limits.Memory {
		found.Addf("resources.reservations.memory", "is above the limit of %s; lower it, or raise the limit", limits.Memory)
	}
	for i, resource := range reserved.Generic {
		if !generic.MatchString(resource) {
			found.Addf(problem.Index("resources.reservations.generic", i), "%q is not KIND=NAME or KIND=COUNT; write it like GPU=UUID1 or SSD=3", resource)
		}
	}
}

func (a Args) checkScheduling(found *problem.List) {
	if a.Mode == "global" {
		for field, given := range map[string]bool{
			"replicas": a.Replicas != nil, "owners.replicas": a.Owners.Replicas != "", "placement.maxReplicasPerNode": a.Placement.MaxReplicasPerNode > 0,
		} {
			if given {
				found.Addf(field, "does not apply to a global service, which runs one task on each node; remove it")
			}
		}
	}
	if a.RollbackConfig.FailureAction == "rollback" {
		found.Addf("rollbackConfig.failureAction", "a rollback cannot roll back; use pause or continue")
	}
	each := func(field string, items []string, pattern *regexp.Regexp, example string) {
		for i, item := range items {
			if !pattern.MatchString(item) {
				found.Addf(problem.Index(field, i), "%q is not understood; write it like %s", item, example)
			}
		}
	}
	spread := preferences(a.Placement.Preferences)
	each("placement.constraints", a.Placement.Constraints, constraint, "node.role==manager or node.labels.disk!=hdd")
	each("placement.preferences", spread, spreadLabel, "node.labels.zone")
	each("placement.platforms", a.Placement.Platforms, osAndArch, "linux/amd64")
	if sent := providerOrder(spread); !slices.Equal(sent, spread) {
		found.Addf("placement.preferences", "cannot be deployed in this order, because the Docker provider sends them as %s; use that order, or one preference", strings.Join(sent, ", "))
	}
}

// providerOrder sorts as Terraform sorts a set of strings: by the decimal text of their CRC-32.
func providerOrder(items []string) []string {
	code := func(item string) string { return strconv.FormatUint(uint64(crc32.ChecksumIEEE([]byte(item))), 10) }
	return slices.SortedFunc(slices.Values(items), func(a, b string) int { return strings.Compare(code(a), code(b)) })
}

func (a Args) checkPorts(found *problem.List) {
	published := map[string]bool{}
	for i, port := range a.Ports {
		at, key := problem.Index("ports", i), fmt.Sprintf("%d/%s", port.Published, cmp.Or(port.Protocol, "tcp"))
		if port.Published != 0 && published[key] {
			found.Addf(at, "%s is published twice; change one", key)
		}
		published[key] = true
		if a.EndpointMode == "dnsrr" && port.Mode != "host" {
			found.Addf(at, "an ingress port needs endpointMode: vip; change that, or set mode: host")
		}
	}
}

func isAbsolute(name string) bool { return path.IsAbs(name) || windowsPath.MatchString(name) }

func isAddress(text string) bool {
	_, err := netip.ParseAddr(text)
	return err == nil
}
