package swarmservice

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/mount"
	"github.com/moby/moby/api/types/swarm"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"github.com/truce-iac/truce/internal/list"
	"github.com/truce-iac/truce/internal/optional"
)

// FromSpec describes a running service, with defaults left out. It also names what the spec holds that
// the Docker provider cannot carry, and that an update would therefore drop.
func FromSpec(spec swarm.ServiceSpec) (args Args, unsupported []string) {
	task := spec.TaskTemplate
	args = containerArgs(cmp.Or(task.ContainerSpec, &swarm.ContainerSpec{}))
	args.Name, args.Labels = spec.Name, pulumi.StringMap{}
	for name, value := range spec.Labels {
		if !strings.HasPrefix(name, labelPrefix) {
			args.Labels[name] = pulumi.String(value)
		}
	}
	if spec.Mode.Global != nil {
		args.Mode = "global"
	} else if spec.Mode.Replicated != nil {
		args.Replicas = new(int(optional.Or(spec.Mode.Replicated.Replicas, 1)))
	}
	args.UpdateConfig, args.RollbackConfig = updateArgs(spec.UpdateConfig), updateArgs(spec.RollbackConfig)
	endpoint := optional.Or(spec.EndpointSpec, swarm.EndpointSpec{})
	args.EndpointMode, args.Ports = unless("vip", endpoint.Mode), portArgs(endpoint.Ports)
	args.Resources = resourceArgs(optional.Or(task.Resources, swarm.ResourceRequirements{}))
	args.Placement = placementArgs(optional.Or(task.Placement, swarm.Placement{}))
	if policy := task.RestartPolicy; policy != nil {
		args.RestartPolicy = RestartPolicy{
			Condition: unless("any", policy.Condition), Delay: unlessAt(defaultRestartDelay, policy.Delay),
			MaxAttempts: int(optional.Or(policy.MaxAttempts, 0)), Window: optional.Or(policy.Window, 0),
		}
	}
	for _, network := range task.Networks {
		id := pulumi.String(network.Target)
		args.Networks = append(args.Networks, Network{Name: id, ID: id, Aliases: network.Aliases, DriverOptions: network.DriverOpts})
	}
	if driver := task.LogDriver; driver != nil && (driver.Name != "" || len(driver.Options) > 0) {
		args.LogDriver = &LogDriver{Name: driver.Name, Options: pulumi.ToStringMap(driver.Options)}
	}
	return args, unsupportedIn(spec)
}

func containerArgs(c *swarm.ContainerSpec) Args {
	args := Args{
		Image: pulumi.String(c.Image), ContainerLabels: pulumi.ToStringMap(c.Labels), Env: pulumi.StringMap{},
		Command: pulumi.ToStringArray(c.Command), Args: pulumi.ToStringArray(c.Args),
		Hostname: c.Hostname, Dir: c.Dir, User: c.User, Groups: c.Groups, ReadOnly: c.ReadOnly,
		StopSignal: c.StopSignal, StopGracePeriod: unlessAt(defaultStopGrace, c.StopGracePeriod),
		Isolation: unless("default", c.Isolation), CapAdd: c.CapabilityAdd, CapDrop: c.CapabilityDrop, Sysctls: c.Sysctls,
		Mounts: list.Map[[]Mount](c.Mounts, mountArgs),
	}
	for _, variable := range c.Env {
		name, value, _ := strings.Cut(variable, "=")
		args.Env[name] = pulumi.String(value)
	}
	for _, line := range c.Hosts {
		ip, names, _ := strings.Cut(line, " ")
		for name := range strings.FieldsSeq(names) {
			args.Hosts = append(args.Hosts, name+":"+ip)
		}
	}
	check := optional.Or(c.Healthcheck, container.HealthConfig{})
	args.Healthcheck = Healthcheck{Test: check.Test, Interval: check.Interval, Timeout: check.Timeout, StartPeriod: check.StartPeriod, Retries: check.Retries}
	if dns := c.DNSConfig; dns != nil {
		args.DNS = DNS{Nameservers: list.Map[[]string](dns.Nameservers, netip.Addr.String), Search: dns.Search, Options: dns.Options}
	}
	if privileges := c.Privileges; privileges != nil {
		args.Privileges.SELinux = SELinux(optional.Or(privileges.SELinuxContext, swarm.SELinuxContext{}))
		args.Privileges.CredentialSpec.File = optional.Or(privileges.CredentialSpec, swarm.CredentialSpec{}).File
	}
	for _, secret := range c.Secrets {
		args.Secrets = append(args.Secrets, fileArgs(secret.SecretID, secret.SecretName, optional.Or(secret.File, swarm.SecretReferenceFileTarget{})))
	}
	for _, config := range c.Configs {
		if config.File != nil {
			args.Configs = append(args.Configs, fileArgs(config.ConfigID, config.ConfigName, swarm.SecretReferenceFileTarget(*config.File)))
		}
	}
	return args
}

func fileArgs(id, name string, target swarm.SecretReferenceFileTarget) File {
	return File{
		ID: pulumi.String(id), Source: pulumi.String(name), Target: target.Name,
		UID: unless("0", target.UID), GID: unless("0", target.GID), Mode: unlessAt(0o444, new(FileMode(target.Mode))),
	}
}

func mountArgs(m mount.Mount) Mount {
	args := Mount{Type: unless("volume", m.Type), Source: m.Source, Target: m.Target, ReadOnly: m.ReadOnly}
	if m.BindOptions != nil && m.BindOptions.Propagation != "" {
		args.Bind = &BindOptions{Propagation: string(m.BindOptions.Propagation)}
	}
	if options := m.VolumeOptions; options != nil {
		driver := optional.Or(options.DriverConfig, mount.Driver{})
		args.Volume = &VolumeOptions{NoCopy: options.NoCopy, Labels: options.Labels, Driver: driver.Name, Options: pulumi.ToStringMap(driver.Options)}
	}
	return args
}

func portArgs(ports []swarm.PortConfig) []Port {
	return list.Map[[]Port](ports, func(p swarm.PortConfig) Port {
		return Port{Name: p.Name, Protocol: unless("tcp", p.Protocol), Target: int(p.TargetPort), Published: int(p.PublishedPort), Mode: unless("ingress", p.PublishMode)}
	})
}

func updateArgs(config *swarm.UpdateConfig) UpdateConfig {
	if config == nil {
		return UpdateConfig{}
	}
	// Through text, so that 0.1 does not become 0.10000000149.
	ratio, _ := strconv.ParseFloat(fmt.Sprint(config.MaxFailureRatio), 64)
	return UpdateConfig{
		Parallelism: unlessAt(1, new(int(config.Parallelism))), Delay: config.Delay, FailureAction: unless("pause", config.FailureAction),
		Monitor: optional.Or(unlessAt(defaultMonitor, &config.Monitor), 0), MaxFailureRatio: ratio, Order: unless("stop-first", config.Order),
	}
}

func resourceArgs(resources swarm.ResourceRequirements) Resources {
	limits, reserved := optional.Or(resources.Limits, swarm.Limit{}), optional.Or(resources.Reservations, swarm.Resources{})
	args := Resources{
		Limits:       Amounts{CPUs: float64(limits.NanoCPUs) / 1e9, Memory: Bytes(limits.MemoryBytes)},
		Reservations: Amounts{CPUs: float64(reserved.NanoCPUs) / 1e9, Memory: Bytes(reserved.MemoryBytes)},
	}
	for _, resource := range reserved.GenericResources {
		if named := resource.NamedResourceSpec; named != nil {
			args.Reservations.Generic = append(args.Reservations.Generic, named.Kind+"="+named.Value)
		}
		if discrete := resource.DiscreteResourceSpec; discrete != nil {
			args.Reservations.Generic = append(args.Reservations.Generic, fmt.Sprintf("%s=%d", discrete.Kind, discrete.Value))
		}
	}
	return args
}

func placementArgs(placement swarm.Placement) Placement {
	args := Placement{Constraints: placement.Constraints, MaxReplicasPerNode: int(placement.MaxReplicas)}
	for _, preference := range placement.Preferences {
		if preference.Spread != nil {
			args.Preferences = append(args.Preferences, preference.Spread.SpreadDescriptor)
		}
	}
	for _, platform := range placement.Platforms {
		args.Platforms = append(args.Platforms, platform.OS+"/"+platform.Architecture)
	}
	return args
}

func unsupportedIn(spec swarm.ServiceSpec) []string {
	c := cmp.Or(spec.TaskTemplate.ContainerSpec, &swarm.ContainerSpec{})
	privileges := optional.Or(c.Privileges, swarm.Privileges{})
	credentials := optional.Or(privileges.CredentialSpec, swarm.CredentialSpec{})
	resources := optional.Or(spec.TaskTemplate.Resources, swarm.ResourceRequirements{})
	anyMount := func(has func(mount.Mount) bool) bool { return slices.ContainsFunc(c.Mounts, has) }
	var names []string
	for name, present := range map[string]bool{
		"job mode":                    spec.Mode.ReplicatedJob != nil || spec.Mode.GlobalJob != nil,
		"plugin runtime":              spec.TaskTemplate.ContainerSpec == nil,
		"init":                        optional.Or(c.Init, false),
		"tty":                         c.TTY,
		"open stdin":                  c.OpenStdin,
		"ulimits":                     len(c.Ulimits) > 0,
		"OOM score":                   c.OomScoreAdj != 0,
		"PID limit":                   optional.Or(resources.Limits, swarm.Limit{}).Pids != 0,
		"swap settings":               resources.SwapBytes != nil || resources.MemorySwappiness != nil,
		"health check start interval": optional.Or(c.Healthcheck, container.HealthConfig{}).StartInterval != 0,
		"seccomp or AppArmor":         privileges.Seccomp != nil || privileges.AppArmor != nil,
		"no-new-privileges":           privileges.NoNewPrivileges,
		"credential spec":             credentials.Registry != "" || credentials.Config != "",
		"tmpfs options":               anyMount(func(m mount.Mount) bool { return m.TmpfsOptions != nil }),
		"volume subpath":              anyMount(func(m mount.Mount) bool { return m.VolumeOptions != nil && m.VolumeOptions.Subpath != "" }),
		"bind options": anyMount(func(m mount.Mount) bool {
			return m.BindOptions != nil && *m.BindOptions != mount.BindOptions{Propagation: m.BindOptions.Propagation}
		}),
	} {
		if present {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// unless returns a value, or "" if it is the default.
func unless[T ~string](usual string, value T) string {
	if string(value) == usual {
		return ""
	}
	return string(value)
}

func unlessAt[T comparable](usual T, value *T) *T {
	if value == nil || *value == usual {
		return nil
	}
	return value
}
