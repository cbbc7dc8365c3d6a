// Package ecsservice is a component resource for an Amazon ECS service and its task definition. It keeps
// the live values of fields that others own, and succeeds only once what it deployed is running.
package ecsservice

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
	"github.com/pulumi/pulumi-aws/sdk/v6/go/aws/ecs"
	"github.com/pulumi/pulumi-aws/sdk/v6/go/aws/iam"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"github.com/truce-iac/truce/internal/liveecs"
	"github.com/truce-iac/truce/internal/note"
	"github.com/truce-iac/truce/internal/props"
	"github.com/truce-iac/truce/internal/rollout"
	"github.com/truce-iac/truce/internal/run"
)

// Service is a deployed service. Its outputs resolve when the rollout has succeeded, so a resource that
// uses one waits for that.
type Service struct {
	pulumi.ResourceState

	ARN     pulumi.StringOutput `pulumi:"arn"`
	Name    pulumi.StringOutput `pulumi:"name"`
	Cluster pulumi.StringOutput `pulumi:"cluster"`
	// TaskDefinition is the ARN of the revision that runs.
	TaskDefinition pulumi.StringOutput `pulumi:"taskDefinition"`
}

// deployment is one run's work on one service.
type deployment struct {
	*run.Component
	client *liveecs.Client
	args   Args
	ref    liveecs.Ref
	plan   note.Plan

	// before is the service as last read, and running its revision. Both are nil for a new service.
	before  *types.Service
	running *revision
	// stays means that the service keeps its running revision.
	stays bool
	// retry means that the last deployment failed and ECS will launch nothing more of it.
	retry  bool
	count  int
	wanted Task

	executionRole, taskRole *iam.Role
	hasLogGroup             bool
	// needs must exist before tasks start.
	needs []pulumi.Resource
}

// New declares a service. It waits for the outputs in args and reads the live service before it returns.
func New(ctx *pulumi.Context, name string, args Args, opts ...pulumi.ResourceOption) (*Service, error) {
	service := &Service{}
	args.Name = cmp.Or(args.Name, run.DefaultName(ctx.Stack(), name))
	identity := pulumi.StringMap{"name": pulumi.String(args.Name), "secretFields": pulumi.String(secretFields(ctx.Context(), args.Containers))}
	if args.Cluster != nil {
		identity["cluster"] = args.Cluster.ToStringOutput().ApplyT(func(cluster string) string { return liveecs.Ref{Cluster: cluster}.ClusterName() }).(pulumi.StringOutput)
	}
	component, err := run.Register(ctx, run.Spec{Type: note.ECSComponent, Key: name, Section: "ecs", ChildType: props.ECSService, Identity: identity},
		service, &service.ResourceState, opts)
	if err != nil {
		return nil, err
	}
	d := &deployment{Component: component, args: args}
	child, revision, err := d.deploy()
	if err != nil {
		return nil, d.Fail(err)
	}
	service.TaskDefinition = pulumi.All(child.ID(), revision, child.TaskDefinition.Elem()).ApplyT(func(values []any) (string, error) {
		return values[1].(string), d.converge(values[1].(string), values[2].(string))
	}).(pulumi.StringOutput)
	service.ARN = d.After(service.TaskDefinition, child.ID().ToStringOutput())
	service.Name = d.After(service.TaskDefinition, child.Name)
	service.Cluster = d.After(service.TaskDefinition, identity["cluster"].ToStringOutput())
	return service, d.Finish(pulumi.Map{
		"arn": service.ARN, "name": service.Name, "cluster": service.Cluster, "taskDefinition": service.TaskDefinition,
	})
}

func (d *deployment) deploy() (*ecs.Service, pulumi.StringInput, error) {
	owned, err := d.read()
	if err != nil {
		return nil, nil, err
	}
	d.adoptIgnoredPaths()
	choose := d.manageRevision
	if d.args.TaskDefinition != nil {
		choose = d.followRevision
	}
	revision, err := choose()
	if err != nil {
		return nil, nil, err
	}
	inputs := d.inputs()
	inputs.TaskDefinition = revision
	if inputs.LoadBalancers, err = d.loadBalancers(); err != nil {
		return nil, nil, err
	}
	unsent := d.planCount(inputs, owned)
	if d.args.Customize != nil {
		d.args.Customize(inputs)
	}
	// The provider sends only what changed, so what it ignores can never undo an owner's work. A
	// replacement still starts from the live values in the inputs.
	if d.stays {
		unsent = append(unsent, "taskDefinition")
	}
	if d.before != nil && !d.relocated() {
		// State may spell the same cluster as an ARN.
		unsent = append(unsent, "cluster")
	}
	d.planRollout()
	check, err := d.BeforeWrite(d.recheck)
	if err = cmp.Or(err, d.Resolver.Err); err != nil {
		return nil, nil, err
	}
	d.Note(note.Note{Plan: &d.plan})
	service, err := ecs.NewService(d.Pulumi(), d.Key, inputs, d.Parent(), check, d.IgnoreChanges(unsent...), pulumi.DependsOn(d.needs), pulumi.DeleteBeforeReplace(true))
	if err != nil {
		return nil, nil, err
	}
	return service, revision, d.declareAutoscaling(service)
}

// read returns the service that owned values come from. Only "not found" makes that nil.
func (d *deployment) read() (owned *types.Service, err error) {
	if err := cmp.Or(d.args.Validate(), d.Await(d.args)); err != nil {
		return nil, err
	}
	if d.client, err = d.ECS(); err != nil {
		return nil, err
	}
	cluster, _ := d.Resolver.String(d.args.Cluster)
	d.ref = liveecs.Ref{Cluster: cluster, Name: d.args.Name}
	if at := (liveecs.Ref{Cluster: cmp.Or(d.Formerly["cluster"], cluster), Name: cmp.Or(d.Formerly["name"], d.args.Name)}); at.Cluster != "" {
		if d.before, err = d.client.Service(d.Context, at); err != nil {
			return nil, err
		}
	}
	if d.plan.Exists = d.before != nil; !d.plan.Exists && d.InQuickPreview() {
		// A full preview must follow, and the provider takes minutes each time to accept this.
		return nil, errors.New("the service is gone")
	}
	if owned = run.Remember(d.Component, d.before); owned != nil {
		if owned.TaskDefinition == nil {
			return nil, fmt.Errorf("%s uses an external deployment controller, which Truce does not drive", d.args.Name)
		}
		d.running, err = d.readRevision(*owned.TaskDefinition)
	}
	return owned, err
}

// adoptIgnoredPaths turns ignored paths into owners, whose live values are carried over.
func (d *deployment) adoptIgnoredPaths() {
	owners := &d.args.Owners
	for _, ignored := range d.Owned(props.TaskDefinition, d.Key) {
		if ignored.Path == "containerDefinitions" {
			owners.TaskDefinition = cmp.Or(owners.TaskDefinition, ignored.Owner)
		}
	}
	owners.TaskDefinition = cmp.Or(owners.TaskDefinition, d.OwnerOf("taskDefinition"))
	owners.Replicas = cmp.Or(owners.Replicas, d.OwnerOf("desiredCount"))
	if d.args.Autoscaling != nil {
		owners.Replicas = cmp.Or(owners.Replicas, "autoscaling")
	}
	if owners.Replicas != "" {
		d.plan.Owned = append(d.plan.Owned, note.Owned{Path: "desiredCount", Owner: owners.Replicas})
	}
	if d.releasedByOthers() {
		d.plan.Owned = append(d.plan.Owned, note.Owned{Path: "taskDefinition", Owner: cmp.Or(owners.TaskDefinition, owners.Image[AllContainers], "its owners")})
	}
}

// relocated reports a new name or cluster.
func (d *deployment) relocated() bool {
	return d.Formerly != nil && (d.Formerly["name"] != d.ref.Name || d.Formerly["cluster"] != d.ref.ClusterName())
}

func (d *deployment) releasedByOthers() bool {
	owners := d.args.Owners
	return owners.TaskDefinition != "" || len(owners.Image)+len(owners.Env) > 0
}

// planCount sets the count, and returns the paths that must not be written.
func (d *deployment) planCount(inputs *ecs.ServiceArgs, live *types.Service) []string {
	if d.args.Scheduling == "DAEMON" {
		return nil
	}
	declared := d.args.startingCount()
	d.count = declared
	parkedAt, parked := liveecs.ParkedCount(live)
	if owner := d.args.Owners.Replicas; owner != "" && live != nil {
		if d.count = int(live.DesiredCount); parked && d.count == 0 {
			d.count = int(parkedAt)
		}
		d.Keep(&d.plan, "replicas", owner, d.count, declared)
	}
	inputs.DesiredCount = pulumi.Int(d.count)
	if parked {
		d.plan.Action = fmt.Sprintf("parked by unstick; up restores %d tasks and any autoscaling", d.count)
	} else if d.args.Owners.Replicas != "" {
		return []string{"desiredCount"}
	}
	return nil
}

func (d *deployment) planRollout() {
	d.shortenFields()
	switch {
	case d.before == nil:
	case !d.stays:
		d.plan.Restart = "tasks are replaced"
	case rollout.Primary(d.before).RolloutState == types.DeploymentRolloutStateFailed && !d.args.Converge.Detach:
		d.retry = true
		d.plan.Action = cmp.Or(d.plan.Action, "the last rollout failed; up starts it again")
	}
}

// recheck reads the service once more just before it is moved to another revision.
func (d *deployment) recheck(creating bool) (moved string, err error) {
	if creating {
		d.before = nil
		return "", nil
	}
	now, err := d.client.Service(d.Context, d.ref)
	if err != nil {
		return "", err
	}
	if now != nil && d.running != nil && aws.ToString(now.TaskDefinition) != d.running.arn && d.releasedByOthers() {
		return rollout.RevisionName(aws.ToString(now.TaskDefinition)) + " was released", nil
	}
	d.before = now
	return "", nil
}
