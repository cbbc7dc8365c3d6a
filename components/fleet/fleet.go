// Package fleet is a component resource for an Auto Scaling group and its launch template. It rolls the
// instances when the template changes, and succeeds only once the wanted number are in service.
package fleet

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/pulumi/pulumi-aws/sdk/v6/go/aws/autoscaling"
	"github.com/pulumi/pulumi-aws/sdk/v6/go/aws/ec2"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"github.com/truce-iac/truce/internal/connect"
	"github.com/truce-iac/truce/internal/livefleet"
	"github.com/truce-iac/truce/internal/note"
	"github.com/truce-iac/truce/internal/props"
	"github.com/truce-iac/truce/internal/run"
)

// Fleet is a deployed group. Its outputs, apart from CapacityProvider, resolve when its instances are in
// service, so a resource that uses one waits for that.
type Fleet struct {
	pulumi.ResourceState

	ARN  pulumi.StringOutput `pulumi:"arn"`
	Name pulumi.StringOutput `pulumi:"name"`
	// InstanceIDs and PrivateIPs are in the same order.
	InstanceIDs pulumi.StringArrayOutput `pulumi:"instanceIds"`
	PrivateIPs  pulumi.StringArrayOutput `pulumi:"privateIps"`
	// CapacityProvider is the name to attach to Args.Cluster, or "". It resolves early, because ECS
	// wants it attached before instances register.
	CapacityProvider pulumi.StringOutput `pulumi:"capacityProvider"`
}

// deployment is one run's work on one fleet.
type deployment struct {
	*run.Component
	client *livefleet.Client
	args   Args
	plan   note.Plan
	// before is the group as it was read, or nil for a new one.
	before *livefleet.Fleet
	// stays means that the update will leave the same instances serving.
	stays bool
}

// New declares a fleet. It waits for the outputs in args and reads the live group before it returns.
func New(ctx *pulumi.Context, name string, args Args, opts ...pulumi.ResourceOption) (*Fleet, error) {
	fleet := &Fleet{}
	args.Name = cmp.Or(args.Name, run.DefaultName(ctx.Stack(), name))
	spec := run.Spec{Type: note.FleetComponent, Key: name, Section: "fleets", ChildType: props.ScalingGroup, Identity: pulumi.StringMap{"name": pulumi.String(args.Name)}}
	component, err := run.Register(ctx, spec, fleet, &fleet.ResourceState, opts)
	if err != nil {
		return nil, err
	}
	d := &deployment{Component: component, args: args}
	group, err := d.deploy()
	if err != nil {
		return nil, d.Fail(err)
	}
	if fleet.CapacityProvider, err = d.declareProvider(group); err != nil {
		return nil, d.Fail(err)
	}
	serving := group.ID().ApplyT(func(pulumi.ID) (any, error) { return d.converge() })
	fleet.ARN, fleet.Name = d.After(serving, group.Arn), d.After(serving, group.Name)
	if ctx.DryRun() && !d.stays {
		serving = pulumi.UnsafeUnknownOutput([]pulumi.Resource{group})
	}
	list := func(field func(livefleet.Instance) string) pulumi.StringArrayOutput {
		return serving.ApplyT(func(instances any) []string {
			return props.Each[[]string](instances.([]livefleet.Instance), field)
		}).(pulumi.StringArrayOutput)
	}
	fleet.InstanceIDs = list(func(i livefleet.Instance) string { return i.ID })
	fleet.PrivateIPs = list(func(i livefleet.Instance) string { return i.PrivateIP })
	return fleet, ctx.RegisterResourceOutputs(fleet, pulumi.Map{
		"arn": fleet.ARN, "name": fleet.Name, "instanceIds": fleet.InstanceIDs, "privateIps": fleet.PrivateIPs, "capacityProvider": fleet.CapacityProvider,
	})
}

func (d *deployment) deploy() (*autoscaling.Group, error) {
	if err := d.read(); err != nil {
		return nil, err
	}
	template, err := d.declareTemplate()
	if err != nil {
		return nil, err
	}
	// With $Latest the group would have no diff, and nothing would tell old instances from new.
	version := template.LatestVersion.ApplyT(strconv.Itoa).(pulumi.StringOutput)
	inputs := d.inputs(template, version)
	desired, unsent := d.planSize(inputs)
	if d.args.CustomizeGroup != nil {
		d.args.CustomizeGroup(inputs)
	}
	d.planRollout(version, desired)
	// Nothing to check again: an owned size is never sent. The hook tells whether the group was written.
	written, err := d.BeforeWrite(func(bool) (string, error) { return "", nil })
	if err = cmp.Or(err, d.Resolver.Err); err != nil {
		return nil, err
	}
	d.Note(note.Note{Plan: &d.plan})
	return autoscaling.NewGroup(d.Pulumi(), d.Key, inputs, d.Parent(), written, d.IgnoreChanges(unsent...))
}

func (d *deployment) read() (err error) {
	if err := cmp.Or(d.args.Validate(), d.Await(d.args)); err != nil {
		return err
	}
	d.client, err = run.Client(d.Component, "aws", func(settings connect.Settings) (*livefleet.Client, error) { return livefleet.New(d.Context, settings) })
	if err != nil {
		return err
	}
	d.before, err = d.client.Fleet(d.Context, cmp.Or(d.Formerly["name"], d.args.Name))
	d.plan.Exists = d.before != nil
	return err
}

func (d *deployment) inputs(template *ec2.LaunchTemplate, version pulumi.StringOutput) *autoscaling.GroupArgs {
	a := d.args
	tags := maps.Collect(maps.All(a.Tags))
	if a.Cluster != nil {
		tags[managedTag] = ""
	}
	inputs := &autoscaling.GroupArgs{
		Name:           pulumi.String(a.Name),
		MinSize:        pulumi.Int(a.Size.Min),
		MaxSize:        pulumi.Int(*a.Size.Max),
		LaunchTemplate: autoscaling.GroupLaunchTemplateArgs{Id: template.ID(), Version: version},
		// The provider's own wait is silent, and a failure in it leaves the group to be replaced.
		WaitForCapacityTimeout: pulumi.String("0"),
		Tags: props.Each[autoscaling.GroupTagArray](slices.Sorted(maps.Keys(tags)), func(key string) autoscaling.GroupTagInput {
			return autoscaling.GroupTagArgs{Key: pulumi.String(key), Value: pulumi.String(tags[key]), PropagateAtLaunch: pulumi.Bool(true)}
		}),
	}
	if len(a.Zones) > 0 {
		inputs.AvailabilityZones = pulumi.ToStringArray(a.Zones)
	} else {
		inputs.VpcZoneIdentifiers = a.Subnets
	}
	return inputs
}

// planSize sets the desired size. It returns the size after the update, and the paths that must not be written.
func (d *deployment) planSize(inputs *autoscaling.GroupArgs) (desired int, unsent []string) {
	size := d.args.Size
	declared := props.Or(size.Desired, size.Min)
	owner := cmp.Or(d.args.Owners.Desired, d.OwnerOf("desiredCapacity"))
	if d.args.Cluster != nil && !d.args.ManagedScaling.Disable {
		owner = cmp.Or(owner, "ECS managed scaling")
	}
	desired = declared
	if owner != "" || size.Desired == nil {
		unsent = []string{"desiredCapacity"}
		if live := run.Remember(d.Component, d.before); live != nil {
			// Auto Scaling itself moves the size inside new bounds.
			desired = min(max(live.Desired, size.Min), *size.Max)
		}
	}
	if owner != "" {
		d.plan.Owned = append(d.plan.Owned, note.Owned{Path: "desiredCapacity", Owner: owner})
		d.Keep(&d.plan, "size.desired", owner, desired, declared)
	}
	inputs.DesiredCapacity = pulumi.Int(desired)
	return desired, unsent
}

func (d *deployment) planRollout(version pulumi.StringOutput, desired int) {
	var actions []string
	launches := desired > 0
	if live := d.before; live != nil {
		next, _ := d.Resolver.String(version)
		rolls := len(live.Members) > 0 && (next != live.Version && live.Version != "" || live.Outdated() > 0)
		if rolls && next != live.Version {
			d.plan.Restart = "instances are replaced by an instance refresh"
		} else if rolls {
			actions = append(actions, "an instance refresh replaces the instances that are still on an older template version")
		}
		d.stays = !rolls && live.Name == d.args.Name && desired == live.Desired && live.Complete()
		launches = launches && (rolls || live.Name != d.args.Name || desired > len(live.Serving()) ||
			slices.ContainsFunc(live.Serving(), func(i livefleet.Instance) bool { return !i.Provisioned() }))
	}
	if playbook := d.Playbook(); playbook != "" && launches && d.Driver == nil {
		d.Note(note.Note{Warning: fmt.Sprintf("only truce up runs %s; afterwards, run: truce provision --fleet %s", playbook, d.Key)})
	} else if playbook != "" && launches {
		actions = append(actions, playbook+" runs on the instances that are not yet provisioned")
	}
	d.plan.Action = strings.Join(actions, "; ")
}
