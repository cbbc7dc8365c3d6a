package swarmservice

import (
	"encoding/json"
	"fmt"
	"net/netip"
	"regexp"
	"strings"
	"time"

	"github.com/distribution/reference"
	dockerunits "github.com/docker/go-units"

	"github.com/truce-iac/truce/internal/connect"
	"github.com/truce-iac/truce/internal/fields"
	"github.com/truce-iac/truce/internal/problem"
	"github.com/truce-iac/truce/internal/pulumidocker"
	"github.com/truce-iac/truce/internal/swarmspec"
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
	a.checkOwners(&found)
	a.checkPrivileges(&found)
	a.checkPlugin(&found)
	a.checkHealth(&found)
	a.checkMounts(&found)
	checkFiles(&found, "secrets", a.Secrets)
	checkFiles(&found, "configs", a.Configs)
	a.checkResources(&found)
	a.checkScheduling(&found)
	a.checkPorts(&found)
	return found.Err()
}

// validateForPulumiDocker reports the settings that only Truce's own provider can deploy.
func (a Args) validateForPulumiDocker() error { return pulumidocker.Check(a.described()).Err() }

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
		if strings.HasPrefix(name, swarmspec.LabelPrefix) {
			found.Addf(problem.Join("labels", name), "labels that start with %s are Truce's own; choose another name", swarmspec.LabelPrefix)
		}
	}
	for i, name := range a.UnsetEnv {
		if name == "" || strings.Contains(name, "=") || a.Env[name] != nil {
			found.Addf(problem.Index("unsetEnv", i), "%q cannot be unset; give the bare name of a variable that is not in env", name)
		}
	}
	for name, limit := range a.Ulimits {
		if _, err := dockerunits.ParseUlimit(fmt.Sprintf("%s=%d:%d", name, limit.Soft, limit.Hard)); err != nil {
			found.Addf(problem.Join("ulimits", name), "%v; write it like nofile: {soft: 4096, hard: 8192}", err)
		} else if limit.Soft == 0 && (name == "nofile" || name == "nproc") {
			found.Addf(problem.Join("ulimits", name), "has a soft limit of 0, with which no task can work; give both soft and hard")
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
}

func (a Args) checkOwners(found *problem.List) {
	for name, owner := range a.Owners.Env {
		if owner == "" {
			found.Addf(problem.Join("owners.env", name), "has no owner; name who sets this variable")
		}
	}
	for name, owner := range a.Owners.Labels {
		if owner == "" || name == "" {
			found.Addf(problem.Join("owners.labels", name), "needs a label and its owner; write it like traefik.*: proxy")
		}
	}
	if a.FollowTag && a.Owners.Image != "" {
		found.Addf("followTag", "would undo the releases of %s, who owns the image; keep one or the other", a.Owners.Image)
	}
}

func (a Args) checkPrivileges(found *problem.List) {
	if c := a.Privileges.CredentialSpec; c.File != "" && c.Registry != "" || c.Config != nil && c.File+c.Registry != "" {
		found.Addf("privileges.credentialSpec", "has more than one of file, registry and config; keep one")
	}
	if a.Privileges.hasSeccompProfile() && !json.Valid([]byte(a.Privileges.Seccomp)) {
		found.Addf("privileges.seccomp", "is not understood; write default, unconfined, or the profile's JSON")
	}
	if labels := a.Privileges.SELinux; labels.Disable && labels != (SELinux{Disable: true}) {
		found.Addf("privileges.seLinux", "sets labels and disables them; keep one or the other")
	}
}

func (a Args) checkPlugin(found *problem.List) {
	if !a.isPlugin() {
		if a.Plugin != nil {
			found.Addf("plugin", "applies only to a plugin; remove it, or set runtime: plugin")
		}
		return
	}
	if a.Mode != global {
		found.Addf("mode", "must be global, because a plugin is installed once on each node")
	}
	if a.Owners.Image != "" || len(a.Owners.Env) > 0 {
		found.Addf("owners", "a plugin's image and variables cannot have owners; remove them")
	}
	if len(a.Networks) > 0 {
		found.Addf("networks", "a plugin has no container to put on a network; remove them")
	}
	a.Runtime, a.Image, a.Env = "", nil, nil
	for _, set := range swarmspec.Differences(swarmspec.Tree(Args{}.described().TaskSpec.ContainerSpec), swarmspec.Tree(a.described().TaskSpec.ContainerSpec)) {
		found.Addf("runtime", "a plugin has no container, so %s does not apply; remove it", set.Label)
	}
}

func (a Args) checkHealth(found *problem.List) {
	check := a.Healthcheck
	switch test := healthTest(check.Test); {
	case len(test) == 0, test[0] == "NONE" && len(test) == 1:
	case test[0] != "CMD" && test[0] != "CMD-SHELL" || len(test) == 1:
		found.Addf("healthcheck.test", "must be [CMD, program, ...], [CMD-SHELL, line], [NONE], or one shell line")
	}
	for name, duration := range map[string]time.Duration{"interval": check.Interval, "timeout": check.Timeout, "startPeriod": check.StartPeriod, "startInterval": check.StartInterval} {
		if duration > 0 && duration < time.Millisecond {
			found.Addf("healthcheck."+name, "is too short; use 1ms or more")
		}
	}
}

func isAddress(text string) bool {
	_, err := netip.ParseAddr(text)
	return err == nil
}
