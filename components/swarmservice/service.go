// Package swarmservice is a component resource for a Docker Swarm service. It keeps the live values of
// fields that others own, and succeeds only once what it deployed is running.
package swarmservice

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/pulumi/pulumi-docker/sdk/v4/go/docker"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"github.com/truce-iac/truce/internal/change"
	"github.com/truce-iac/truce/internal/connect"
	"github.com/truce-iac/truce/internal/lifecycle"
	"github.com/truce-iac/truce/internal/list"
	"github.com/truce-iac/truce/internal/platform"
	liveswarm "github.com/truce-iac/truce/internal/platform/swarm"
	"github.com/truce-iac/truce/internal/protocol"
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

// deployment is one run's work on one service. It implements lifecycle.Deployment.
type deployment struct {
	*lifecycle.Component
	live *liveswarm.Service
	// args begins as declared, and ends as what is sent.
	args Args
	// given is every ignored path, including those that have become owners.
	given             []platform.Owned
	declaredPlatforms bool

	registry string
	login    connect.Login
	ownLogin bool

	inputs *docker.ServiceArgs
	child  *docker.Service
}

// New declares a service. It waits for the outputs in args and reads the live service before it returns.
func New(ctx *pulumi.Context, name string, args Args, opts ...pulumi.ResourceOption) (*Service, error) {
	service := &Service{}
	args.Name = cmp.Or(args.Name, lifecycle.DefaultName(ctx.Stack(), name))
	component, err := lifecycle.Register(ctx, lifecycle.Spec{
		Kind: liveswarm.Kind, Key: name, Name: args.Name, Identity: pulumi.StringMap{"name": pulumi.String(args.Name)},
		Args: args, Owners: args.FieldOwners(), Converge: args.Converge,
	}, service, &service.ResourceState, opts)
	if err != nil {
		return nil, err
	}
	d := &deployment{Component: component, args: args}
	if err := d.Deploy(d); err != nil {
		return nil, err
	}
	var written pulumi.Output = d.child.ID()
	if ctx.DryRun() && len(d.changed("endpointSpec")) > 0 {
		written = pulumi.UnsafeUnknownOutput([]pulumi.Resource{d.child})
	}
	service.Ports = written.ApplyT(func(any) (map[string]int, error) {
		err := d.Converge()
		return publishedPorts(d.live.Last.Service), err
	}).(pulumi.IntMapOutput)
	service.ServiceID = d.After(service.Ports, d.child.ID().ToStringOutput())
	service.Name = d.After(service.Ports, d.child.Name)
	return service, d.Finish(pulumi.Map{"id": service.ServiceID, "name": service.Name, "ports": service.Ports})
}

func (d *deployment) Open(live platform.Service) {
	// The provider writes the whole spec.
	d.live, d.CountMatters = live.(*liveswarm.Service), true
	d.adoptIgnoredPaths()
}

func (d *deployment) Compare() (unsent []string, err error) {
	if err := d.resolveReferences(); err != nil {
		return nil, err
	}
	if d.Kept != nil {
		d.args, d.Plan.Kept = d.keepOwned(d.args, *d.Kept)
	}
	if err := d.findLogin(); err != nil {
		return nil, err
	}
	live, unsupported := liveArgs(d.live.Before.Service)
	forced := d.args.ForceUpdate != 0 && d.liveLabel(forceLabel) != fmt.Sprint(d.args.ForceUpdate)
	d.resolveImage(live, forced || d.needsRetry())
	d.inputs = d.compare(live, forced)
	if live == nil {
		d.Plan.Fields = change.Outline(d.Resolver.Value(d.inputs), d.Resolver.Value(Args{}.inputs()))
	}
	if _, known := d.Resolver.String(d.args.Image); !known && !d.declaredPlatforms {
		d.Plan.Fields = append(d.Plan.Fields, change.Unknown("placement.platforms", "taskSpec.placement.platforms"))
	}
	if len(unsupported) > 0 && len(d.Plan.Fields) > 0 {
		d.Note(protocol.Note{Warning: "the update drops what the Docker provider cannot carry: " + strings.Join(unsupported, ", ")})
	}
	if err := d.requireLogin(); err != nil {
		return nil, err
	}
	d.describeWrite()
	// The provider misreads several fields and would see changes for ever, so it is asked only when
	// the live spec really differs.
	settled := d.Plan.Exists && len(d.Plan.Fields) == 0
	d.Plan.Verified = settled && d.IsRecorded()
	if settled {
		unsent = []string{"labels", "mode", "taskSpec", "updateConfig", "rollbackConfig", "endpointSpec"}
	}
	// On an update the engine would fill the owned paths from state, which may be older than the live values.
	if !d.Plan.Exists || settled {
		unsent = append(unsent, list.Map[[]string](d.given, func(owned platform.Owned) string { return owned.Path })...)
	}
	return unsent, d.nameReferences()
}

func (d *deployment) Declare(option pulumi.ResourceOption) error {
	opts, err := d.loginProvider()
	if err != nil {
		return err
	}
	if len(d.Plan.Because) > 0 {
		opts = append(opts, pulumi.ReplaceOnChanges([]string{"mode", mountsPath}))
	}
	d.child, err = docker.NewService(d.Pulumi, d.Key, d.inputs, append(opts, option, pulumi.DeleteBeforeReplace(true))...)
	return err
}
