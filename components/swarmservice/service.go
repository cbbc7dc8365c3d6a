// Package swarmservice is a component resource for a Docker Swarm service. It keeps the live values of
// fields that others own, and succeeds only once what it deployed is running.
package swarmservice

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/pulumi/pulumi-docker/sdk/v4/go/docker"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"github.com/truce-iac/truce/internal/connect"
	"github.com/truce-iac/truce/internal/liveswarm"
	"github.com/truce-iac/truce/internal/note"
	"github.com/truce-iac/truce/internal/props"
	"github.com/truce-iac/truce/internal/rollout"
	"github.com/truce-iac/truce/internal/run"
)

// Service is a deployed service. Its outputs resolve when the rollout has succeeded, so a resource that
// uses one waits for that.
type Service struct {
	pulumi.ResourceState

	ServiceID pulumi.StringOutput `pulumi:"id"`
	Name      pulumi.StringOutput `pulumi:"name"`
	// Ports maps target/protocol, such as 80/tcp, to the published port.
	Ports pulumi.IntMapOutput `pulumi:"ports"`
}

// deployment is one run's work on one service.
type deployment struct {
	*run.Component
	client *liveswarm.Client
	// args begins as declared, and ends as what is sent.
	args   Args
	before rollout.SwarmObservation
	plan   note.Plan
	// given is every ignored path, including those that have become owners.
	given []note.Owned

	declaredPlatforms bool

	registry string
	login    connect.Login
	ownLogin bool
}

// New declares a service. It waits for the outputs in args and reads the live service before it returns.
func New(ctx *pulumi.Context, name string, args Args, opts ...pulumi.ResourceOption) (*Service, error) {
	service := &Service{}
	args.Name = cmp.Or(args.Name, run.DefaultName(ctx.Stack(), name))
	component, err := run.Register(ctx, run.Spec{
		Type: note.SwarmComponent, Key: name, Section: "swarm", ChildType: props.SwarmService,
		Identity: pulumi.StringMap{"name": pulumi.String(args.Name)},
	}, service, &service.ResourceState, opts)
	if err != nil {
		return nil, err
	}
	d := &deployment{Component: component, args: args}
	child, err := d.deploy()
	if err != nil {
		return nil, d.Fail(err)
	}
	var written pulumi.Output = child.ID()
	if ctx.DryRun() && len(d.changed("endpointSpec")) > 0 {
		written = pulumi.UnsafeUnknownOutput([]pulumi.Resource{child})
	}
	service.Ports = written.ApplyT(func(any) (map[string]int, error) { return d.converge() }).(pulumi.IntMapOutput)
	service.ServiceID = d.After(service.Ports, child.ID().ToStringOutput())
	service.Name = d.After(service.Ports, child.Name)
	return service, d.Finish(pulumi.Map{"id": service.ServiceID, "name": service.Name, "ports": service.Ports})
}

func (d *deployment) deploy() (*docker.Service, error) {
	inputs, err := d.prepare()
	if err != nil {
		return nil, err
	}
	opts, err := d.loginProvider()
	if err != nil {
		return nil, err
	}
	check, err := d.BeforeWrite(d.recheck)
	if err != nil {
		return nil, err
	}
	// The provider misreads several fields and would see changes for ever, so it is asked only when
	// the live spec really differs.
	var settled []string
	if d.plan.Vouched {
		settled = []string{"labels", "mode", "taskSpec", "updateConfig", "rollbackConfig", "endpointSpec"}
	}
	// On an update the engine would fill these from state, which may be older than the live values.
	if !d.plan.Exists || settled != nil {
		settled = append(settled, props.Each[[]string](d.given, func(owned note.Owned) string { return owned.Path })...)
	}
	if len(d.plan.Because) > 0 {
		opts = append(opts, pulumi.ReplaceOnChanges([]string{"mode", mountsPath}))
	}
	opts = append(opts, d.Parent(), check, d.IgnoreChanges(settled...), pulumi.DeleteBeforeReplace(true))
	return docker.NewService(d.Pulumi(), d.Key, inputs, opts...)
}

// prepare works out what to send, from the declaration and the live service.
func (d *deployment) prepare() (*docker.ServiceArgs, error) {
	err := cmp.Or(d.args.Validate(), d.Await(d.args))
	if err == nil {
		d.client, err = d.Swarm()
	}
	if err == nil {
		err = d.resolveReferences()
	}
	if err == nil {
		d.before, err = d.client.Observe(d.Context, cmp.Or(d.Formerly["name"], d.args.Name))
	}
	if err != nil {
		return nil, err
	}
	live, unsupported := liveArgs(d.before.Service)
	d.plan.Exists = live != nil
	d.adoptIgnoredPaths()
	if owned, _ := liveArgs(run.Remember(d.Component, d.before.Service)); owned != nil {
		d.keepOwned(*owned)
	}
	if err := d.findLogin(); err != nil {
		return nil, err
	}
	forced := d.args.ForceUpdate != 0 && d.liveLabel(forceLabel) != fmt.Sprint(d.args.ForceUpdate)
	d.resolveImage(live, forced || d.needsRetry())
	inputs := d.compare(live, forced)
	if live == nil {
		d.plan.Changes = props.Outline(d.Resolver.Value(inputs), d.Resolver.Value(Args{}.inputs()))
	}
	if len(unsupported) > 0 && len(d.plan.Changes) > 0 {
		d.Note(note.Note{Warning: "the update drops what the Docker provider cannot carry: " + strings.Join(unsupported, ", ")})
	}
	if err := cmp.Or(d.Resolver.Err, d.requireLogin(), d.nameReferences(), d.CheckReplacement(strings.Join(d.plan.Because, ", "))); err != nil {
		return nil, err
	}
	d.plan.Vouched = d.plan.Exists && len(d.plan.Changes) == 0
	d.Note(note.Note{Plan: &d.plan})
	return inputs, nil
}

// recheck reads the service once more just before the provider writes its whole spec.
func (d *deployment) recheck(creating bool) (moved string, err error) {
	now, err := d.client.Observe(d.Context, d.args.Name)
	if err != nil {
		return "", err
	}
	if !creating && !slices.EqualFunc(d.ownedValues(now.Service), d.ownedValues(d.before.Service), props.Equal) {
		return "its owner changed a field", nil
	}
	d.before = now
	return "", nil
}
