package swarmservice

import (
	"cmp"
	"fmt"
	"strconv"

	"github.com/moby/moby/api/types/swarm"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"github.com/truce-iac/truce/internal/list"
	"github.com/truce-iac/truce/internal/optional"
	"github.com/truce-iac/truce/internal/pulumidocker"
	"github.com/truce-iac/truce/internal/swarmspec"
)

// FromSpec describes a running service, with defaults left out. It also names what the spec holds that
// pulumi-docker cannot carry, and that an update by that provider would therefore drop.
func FromSpec(spec swarm.ServiceSpec) (args Args, unsupported []string) {
	task := spec.TaskTemplate
	args = containerArgs(cmp.Or(task.ContainerSpec, &swarm.ContainerSpec{}))
	args.Name, args.Labels = spec.Name, pulumi.ToStringMap(swarmspec.WithoutOwnLabels(spec.Labels))
	described := swarmspec.Describe(spec)
	args.Mode = unless(replicated, described.Mode.String())
	if mode := described.Mode.Replicated; mode != nil {
		args.Replicas = new(int(*mode.Replicas))
	}
	if job := described.Mode.ReplicatedJob; job != nil {
		args.Replicas = new(int(*job.TotalCompletions))
		args.MaxConcurrent = unlessAt(*args.Replicas, new(int(*job.MaxConcurrent)))
	}
	if plugin := described.TaskSpec.PluginSpec; plugin != nil {
		args.Runtime, args.Image, args.Env = string(swarm.RuntimePlugin), pulumi.String(plugin.Remote), pulumi.ToStringMap(plugin.Env)
		privileges := list.Map[[]PluginPrivilege](plugin.Privileges, func(p swarmspec.PluginPrivilege) PluginPrivilege { return PluginPrivilege(p) })
		args.Plugin = &Plugin{Name: plugin.Name, Disabled: plugin.Disabled, Privileges: privileges}
	}
	args.UpdateConfig, args.RollbackConfig = updateArgs(spec.UpdateConfig), updateArgs(spec.RollbackConfig)
	endpoint := optional.Or(spec.EndpointSpec, swarm.EndpointSpec{})
	args.EndpointMode, args.Ports = unless("vip", endpoint.Mode), portArgs(endpoint.Ports)
	args.Resources = resourceArgs(optional.Or(task.Resources, swarm.ResourceRequirements{}))
	args.Placement = placementArgs(optional.Or(task.Placement, swarm.Placement{}))
	if policy := task.RestartPolicy; policy != nil {
		args.RestartPolicy = RestartPolicy{
			Condition: unless("any", policy.Condition), Delay: unlessAt(swarmspec.DefaultRestartDelay, policy.Delay),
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
	return args, pulumidocker.Dropped(spec)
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
		Monitor: optional.Or(unlessAt(swarmspec.DefaultMonitor, &config.Monitor), 0), MaxFailureRatio: ratio, Order: unless("stop-first", config.Order),
	}
}

func resourceArgs(resources swarm.ResourceRequirements) Resources {
	limits, reserved := optional.Or(resources.Limits, swarm.Limit{}), optional.Or(resources.Reservations, swarm.Resources{})
	args := Resources{
		Limits:       Amounts{CPUs: float64(limits.NanoCPUs) / 1e9, Memory: Bytes(limits.MemoryBytes), Pids: limits.Pids},
		Reservations: Amounts{CPUs: float64(reserved.NanoCPUs) / 1e9, Memory: Bytes(reserved.MemoryBytes)},
		Swap:         (*Swap)(resources.SwapBytes),
	}
	if resources.MemorySwappiness != nil {
		args.Swappiness = new(int(*resources.MemorySwappiness))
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
