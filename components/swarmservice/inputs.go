package swarmservice

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pulumi/pulumi-docker/sdk/v4/go/docker"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"github.com/truce-iac/truce/internal/list"
	"github.com/truce-iac/truce/internal/optional"
	"github.com/truce-iac/truce/internal/units"
)

// Swarm's own defaults. The provider would send zero for them.
const (
	defaultStopGrace    = 10 * time.Second
	defaultRestartDelay = 5 * time.Second
	defaultMonitor      = 5 * time.Second
)

// inputs maps a service to the provider's arguments. Blocks are sent even when empty, because the
// provider keeps the old value of one that is left out.
func (a Args) inputs() *docker.ServiceArgs {
	mode := docker.ServiceModeArgs{Replicated: docker.ServiceModeReplicatedArgs{Replicas: pulumi.Int(optional.Or(a.Replicas, 1))}}
	if a.Mode == "global" {
		mode = docker.ServiceModeArgs{Global: pulumi.Bool(true)}
	}
	labels := docker.ServiceLabelArray{}
	for _, name := range slices.Sorted(maps.Keys(a.Labels)) {
		labels = append(labels, docker.ServiceLabelArgs{Label: pulumi.String(name), Value: a.Labels[name]})
	}
	return &docker.ServiceArgs{
		Name:           pulumi.String(a.Name),
		Labels:         labels,
		Mode:           mode,
		TaskSpec:       a.taskSpec(),
		UpdateConfig:   a.UpdateConfig.inputs(),
		RollbackConfig: docker.ServiceRollbackConfigArgs(a.RollbackConfig.inputs()),
		EndpointSpec: docker.ServiceEndpointSpecArgs{
			Mode:  pulumi.String(cmp.Or(a.EndpointMode, "vip")),
			Ports: list.Map[docker.ServiceEndpointSpecPortArray](a.Ports, Port.inputs),
		},
	}
}

func (a Args) taskSpec() docker.ServiceTaskSpecArgs {
	spec := docker.ServiceTaskSpecArgs{
		ContainerSpec:     a.containerSpec(),
		ForceUpdate:       pulumi.Int(a.ForceUpdate),
		Runtime:           pulumi.String("container"),
		Resources:         a.Resources.inputs(),
		Placement:         a.Placement.inputs(),
		NetworksAdvanceds: list.Map[docker.ServiceTaskSpecNetworksAdvancedArray](a.Networks, Network.inputs),
		RestartPolicy: docker.ServiceTaskSpecRestartPolicyArgs{
			Condition:   pulumi.String(cmp.Or(a.RestartPolicy.Condition, "any")),
			Delay:       duration(optional.Or(a.RestartPolicy.Delay, defaultRestartDelay)),
			MaxAttempts: pulumi.Int(a.RestartPolicy.MaxAttempts),
			Window:      duration(a.RestartPolicy.Window),
		},
	}
	if a.LogDriver != nil && (a.LogDriver.Name != "" || len(a.LogDriver.Options) > 0) {
		spec.LogDriver = docker.ServiceTaskSpecLogDriverArgs{Name: pulumi.String(a.LogDriver.Name), Options: a.LogDriver.Options}
	}
	return spec
}

func (u UpdateConfig) inputs() docker.ServiceUpdateConfigArgs {
	ratio := strconv.FormatFloat(u.MaxFailureRatio, 'f', -1, 32)
	if !strings.Contains(ratio, ".") {
		ratio += ".0"
	}
	return docker.ServiceUpdateConfigArgs{
		Parallelism:     pulumi.Int(optional.Or(u.Parallelism, 1)),
		Delay:           duration(u.Delay),
		FailureAction:   pulumi.String(cmp.Or(u.FailureAction, "pause")),
		Monitor:         duration(cmp.Or(u.Monitor, defaultMonitor)),
		MaxFailureRatio: pulumi.String(ratio),
		Order:           pulumi.String(cmp.Or(u.Order, "stop-first")),
	}
}

func (p Port) inputs() docker.ServiceEndpointSpecPortInput {
	return docker.ServiceEndpointSpecPortArgs{
		Name:          optional.Text(p.Name),
		Protocol:      pulumi.String(cmp.Or(p.Protocol, "tcp")),
		TargetPort:    pulumi.Int(p.Target),
		PublishedPort: pulumi.Int(p.Published),
		PublishMode:   pulumi.String(cmp.Or(p.Mode, "ingress")),
	}
}

// inputs sends the ID: Swarm stores that, so a name would replace the service on every run.
func (n Network) inputs() docker.ServiceTaskSpecNetworksAdvancedInput {
	var options []string
	for name, value := range n.DriverOptions {
		options = append(options, name+"="+value)
	}
	return docker.ServiceTaskSpecNetworksAdvancedArgs{Name: n.ID, Aliases: sorted(n.Aliases), DriverOpts: sorted(options)}
}

func (r Resources) inputs() docker.ServiceTaskSpecResourcesArgs {
	var args docker.ServiceTaskSpecResourcesArgs
	if r.Limits.CPUs > 0 || r.Limits.Memory > 0 {
		args.Limits = docker.ServiceTaskSpecResourcesLimitsArgs{NanoCpus: r.Limits.nanoCPUs(), MemoryBytes: optional.Number(r.Limits.Memory)}
	}
	reserved := docker.ServiceTaskSpecResourcesReservationArgs{NanoCpus: r.Reservations.nanoCPUs(), MemoryBytes: optional.Number(r.Reservations.Memory)}
	var named, discrete []string
	for _, resource := range r.Reservations.Generic {
		if _, value, _ := strings.Cut(resource, "="); numericID.MatchString(value) {
			discrete = append(discrete, resource)
		} else {
			named = append(named, resource)
		}
	}
	if len(r.Reservations.Generic) > 0 {
		reserved.GenericResources = docker.ServiceTaskSpecResourcesReservationGenericResourcesArgs{NamedResourcesSpecs: sorted(named), DiscreteResourcesSpecs: sorted(discrete)}
	}
	if reserved.NanoCpus != nil || reserved.MemoryBytes != nil || reserved.GenericResources != nil {
		args.Reservation = reserved
	}
	return args
}

func (a Amounts) nanoCPUs() pulumi.IntPtrInput {
	return optional.Number(int64(math.Round(a.CPUs * 1e9)))
}

func (p Placement) inputs() docker.ServiceTaskSpecPlacementArgs {
	return docker.ServiceTaskSpecPlacementArgs{
		Constraints: sorted(p.Constraints),
		Prefs:       pulumi.ToStringArray(preferences(p.Preferences)),
		MaxReplicas: pulumi.Int(p.MaxReplicasPerNode),
		Platforms: list.Map[docker.ServiceTaskSpecPlacementPlatformArray](p.Platforms, func(platform string) docker.ServiceTaskSpecPlacementPlatformInput {
			os, architecture, _ := strings.Cut(platform, "/")
			return docker.ServiceTaskSpecPlacementPlatformArgs{Os: pulumi.String(os), Architecture: pulumi.String(architecture)}
		}),
	}
}

// preferences accepts the docker CLI's spread=LABEL as well as LABEL.
func preferences(given []string) []string {
	return list.Map[[]string](given, func(preference string) string { return strings.TrimPrefix(preference, "spread=") })
}

func duration(d time.Duration) pulumi.String { return pulumi.String(units.ShortDuration(d)) }

func sorted(set []string) pulumi.StringArray {
	return pulumi.ToStringArray(slices.Compact(slices.Sorted(slices.Values(set))))
}
