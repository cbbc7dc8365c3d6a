package ecsservice

import (
	"cmp"
	"maps"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/pulumi/pulumi-aws/sdk/v6/go/aws/ecs"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"github.com/truce-iac/truce/internal/liveecs"
	"github.com/truce-iac/truce/internal/props"
)

// inputs maps the service to the provider's arguments, apart from its revision, count and load balancers.
func (d *deployment) inputs() *ecs.ServiceArgs {
	a := d.args
	breaker := props.Or(a.CircuitBreaker, true)
	args := &ecs.ServiceArgs{
		Name:                          pulumi.String(a.Name),
		Cluster:                       props.Derive(d.Context, d.ref.ClusterName(), a.Cluster),
		SchedulingStrategy:            pulumi.String(cmp.Or(a.Scheduling, "REPLICA")),
		IamRole:                       props.Optional(a.ServiceRole),
		HealthCheckGracePeriodSeconds: props.Number(int(a.HealthCheckGracePeriod.Seconds())),
		EnableExecuteCommand:          pulumi.Bool(a.Exec),
		EnableEcsManagedTags:          pulumi.Bool(a.ManagedTags),
		PropagateTags:                 pulumi.String(cmp.Or(a.PropagateTags, "NONE")),
		AvailabilityZoneRebalancing:   pulumi.String("DISABLED"),
		Tags:                          d.tags(),
		DeploymentCircuitBreaker: ecs.ServiceDeploymentCircuitBreakerArgs{
			Enable: pulumi.Bool(breaker), Rollback: pulumi.Bool(breaker && cmp.Or(a.Converge.OnFailure, "rollback") == "rollback"),
		},
		CapacityProviderStrategies: props.Each[ecs.ServiceCapacityProviderStrategyArray](a.CapacityProviders, func(p CapacityProvider) ecs.ServiceCapacityProviderStrategyInput {
			return ecs.ServiceCapacityProviderStrategyArgs{CapacityProvider: p.Name, Weight: pulumi.Int(props.Or(p.Weight, 1)), Base: pulumi.Int(p.Base)}
		}),
		PlacementConstraints: props.Each[ecs.ServicePlacementConstraintArray](a.Placement.Constraints, func(c Constraint) ecs.ServicePlacementConstraintInput {
			return ecs.ServicePlacementConstraintArgs{Type: pulumi.String(c.Type), Expression: props.Text(c.Expression)}
		}),
		OrderedPlacementStrategies: props.Each[ecs.ServiceOrderedPlacementStrategyArray](a.Placement.Strategies, func(s Strategy) ecs.ServiceOrderedPlacementStrategyInput {
			return ecs.ServiceOrderedPlacementStrategyArgs{Type: pulumi.String(s.Type), Field: props.Text(s.Field)}
		}),
	}
	if a.ZoneRebalancing {
		args.AvailabilityZoneRebalancing = pulumi.String("ENABLED")
	}
	if len(a.CapacityProviders) == 0 {
		args.LaunchType = pulumi.String(cmp.Or(a.LaunchType, "FARGATE"))
	}
	if a.onFargate() {
		args.PlatformVersion = pulumi.String(cmp.Or(a.PlatformVersion, "LATEST"))
	}
	if a.Scheduling == "DAEMON" {
		args.DeploymentMinimumHealthyPercent = props.Number(props.Or(a.MinimumHealthyPercent, 0))
	} else {
		args.DeploymentMinimumHealthyPercent = pulumi.Int(props.Or(a.MinimumHealthyPercent, 100))
		args.DeploymentMaximumPercent = pulumi.Int(props.Or(a.MaximumPercent, 200))
	}
	if a.Subnets != nil {
		args.NetworkConfiguration = ecs.ServiceNetworkConfigurationArgs{Subnets: a.Subnets, SecurityGroups: a.SecurityGroups, AssignPublicIp: pulumi.Bool(a.AssignPublicIP)}
	}
	if discovery := a.ServiceDiscovery; discovery != nil {
		registry := ecs.ServiceServiceRegistriesArgs{RegistryArn: discovery.Registry, Port: props.Number(discovery.Port)}
		if discovery.Container != "" {
			registry.ContainerName, registry.ContainerPort, registry.Port = pulumi.String(discovery.Container), registry.Port, nil
		}
		args.ServiceRegistries = registry
	}
	return args
}

// tags keeps the record of a parked service until a rollout has succeeded.
func (d *deployment) tags() pulumi.StringMap {
	tags := maps.Collect(maps.All(d.args.Tags))
	if d.before != nil {
		for _, tag := range d.before.Tags {
			if key := aws.ToString(tag.Key); strings.HasPrefix(key, liveecs.TagPrefix) {
				tags[key] = pulumi.String(aws.ToString(tag.Value))
			}
		}
	}
	return tags
}
