package ecsservice

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
	"github.com/pulumi/pulumi-aws/sdk/v6/go/aws/ecs"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"github.com/truce-iac/truce/internal/liveecs"
	"github.com/truce-iac/truce/internal/note"
	"github.com/truce-iac/truce/internal/problem"
	"github.com/truce-iac/truce/internal/props"
	"github.com/truce-iac/truce/internal/rollout"
	"github.com/truce-iac/truce/internal/run"
	"github.com/truce-iac/truce/internal/taskfile"
)

// revision is a registered task definition.
type revision struct {
	arn         string
	active      bool
	task        Task
	unsupported []string
}

func (r *revision) name() string { return rollout.RevisionName(r.arn) }

func (d *deployment) readRevision(name string) (*revision, error) {
	return run.Shared(d.Run, fmt.Sprintf("revision %p %s", d.client, name), func() (*revision, error) {
		definition, err := d.client.Definition(d.Context, name)
		if err != nil {
			return nil, err
		}
		r := &revision{arn: aws.ToString(definition.TaskDefinitionArn), active: definition.Status == types.TaskDefinitionStatusActive}
		r.unsupported, err = taskfile.FromLive(definition, &r.task)
		r.task = r.task.canonical()
		for _, container := range r.task.Containers {
			run.GuardVariables(container.Environment)
		}
		return r, err
	})
}

// followRevision chooses the revision of a task that is defined elsewhere.
func (d *deployment) followRevision() (pulumi.StringInput, error) {
	name, known := d.Resolver.String(d.args.TaskDefinition)
	if !known {
		if d.args.Owners.TaskDefinition != "" && d.running != nil {
			return d.stay(), nil
		}
		return d.args.TaskDefinition, nil
	}
	chosen := d.running
	if d.args.Owners.TaskDefinition != "" && chosen != nil {
		if declared := rollout.RevisionName(name); declared != chosen.name() {
			d.plan.Kept = append(d.plan.Kept, note.Kept{Field: "taskDefinition", Live: chosen.name(), Declared: declared, Owner: d.args.Owners.TaskDefinition})
		}
	} else {
		var err error
		chosen, err = d.readRevision(name)
		if errors.Is(err, liveecs.ErrNoDefinition) || err == nil && !chosen.active && (d.running == nil || d.running.arn != chosen.arn) {
			return nil, problem.List{{Field: "taskDefinition", Message: fmt.Sprintf("%s has no active revision in %s; register one, or correct the name", name, d.region())}}
		}
		if err != nil {
			return nil, err
		}
	}
	// A revision that began as a managed one still needs the log group and roles that it names.
	if err := d.keepSupportOf(chosen.task); err != nil {
		return nil, err
	}
	unchanged := d.running != nil && d.running.arn == chosen.arn
	if err := d.grantExecution(chosen.task, unchanged); err != nil {
		return nil, err
	}
	if unchanged {
		return d.stay(), nil
	}
	change := props.Change{Field: "taskDefinition", To: chosen.name(), Path: "taskDefinition"}
	if d.running != nil {
		change.From = d.running.name()
	}
	d.plan.Changes = append(d.plan.Changes, change)
	return props.Derive(d.Context, chosen.arn, d.args.TaskDefinition), nil
}

func (d *deployment) stay() pulumi.StringInput {
	if d.stays = true; !d.running.active {
		d.plan.Irreplaceable = "it runs " + d.running.name() + ", which is inactive, so ECS would refuse to create it again"
	}
	return pulumi.String(d.running.arn)
}

// manageRevision registers the declared task with its owners' live values, unless that is what runs.
// The resource always stands for the last revision that the stack registered, which may not be running.
func (d *deployment) manageRevision() (pulumi.StringInput, error) {
	task := d.args.declaredTask()
	pinned := d.args.Owners.TaskDefinition != "" && d.running != nil
	if d.running != nil {
		task = d.keepOwned(task)
	}
	changes := task.outline(d.Resolver)
	task, err := d.addSupport(task)
	if err != nil {
		return nil, err
	}
	d.wanted = task
	if d.running != nil {
		changes = props.Diff(d.running.task.tree(d.Resolver), task.tree(d.Resolver), nil)
		for _, field := range d.running.unsupported {
			changes = append(changes, props.Change{Field: field, From: props.Hidden})
		}
	}
	if pinned {
		// What runs is not what is declared, and must lose nothing that it uses.
		if err := d.keepSupportOf(d.running.task); err != nil {
			return nil, err
		}
	}
	if err := d.grantExecution(task, len(changes) == 0); err != nil {
		return nil, err
	}

	opts := []pulumi.ResourceOption{d.Parent(), pulumi.RetainOnDelete(true)}
	if len(changes) == 0 {
		opts = append(opts, pulumi.IgnoreChanges(slices.Concat(contentPaths, []string{"skipDestroy", "trackLatest"})))
	} else if pinned {
		warn, err := d.warnUnshipped(changes)
		if err != nil {
			return nil, err
		}
		opts = append(opts, warn)
	}
	definition, err := ecs.NewTaskDefinition(d.Pulumi(), d.Key, task.inputs(d.Context), opts...)
	if err != nil {
		return nil, err
	}
	d.plan.Vouched = d.Skipped() && len(changes) == 0 && d.isAsRecorded(definition)
	if d.args.Owners.TaskDefinition != "" {
		// Only the provider compares the declared task with a revision that is not running.
		d.Fingerprint = ""
	}
	// Always, because a targeted update fails if a dependency in state is declared after its dependant.
	d.needs = append(d.needs, definition)
	// An inactive revision keeps running, but no new service can start on it.
	if pinned || len(changes) == 0 && (d.running.active || !d.relocated() && d.before != nil) {
		return d.stay(), nil
	}
	d.plan.Changes = append(d.plan.Changes, changes...)
	return definition.Arn, nil
}

// isAsRecorded stands in for a refresh: a revision can change only its status and its tags.
func (d *deployment) isAsRecorded(definition *ecs.TaskDefinition) bool {
	resolver := &props.Resolver{Context: d.Context}
	same := func(tags pulumi.StringMap, output pulumi.StringMapOutput) bool {
		// In a preview, the SDK calls an output that state lacks unknown.
		recorded := resolver.Value(output)
		return recorded.IsComputed() && len(tags) == 0 || props.Equal(resolver.Value(tags), recorded)
	}
	arn, _ := resolver.String(definition.Arn)
	live, err := d.readRevision(arn)
	withDefaults := definition.TagsAll //nolint:staticcheck // deprecated as an input; no other output has the default tags
	return err == nil && live.active && same(live.task.TaskTags, withDefaults) && same(d.wanted.TaskTags, definition.Tags) && resolver.Err == nil
}

// warnUnshipped says that declared edits stay behind. A newer image is what the owner is there for,
// so that alone is mentioned only when the stack itself registers a revision.
func (d *deployment) warnUnshipped(changes []props.Change) (pulumi.ResourceOption, error) {
	owner := d.args.Owners.TaskDefinition
	d.plan.Kept = append(d.plan.Kept, note.Kept{Field: "taskDefinition", Live: d.running.name(), Owner: owner})
	names := props.Each[[]string](changes, func(c props.Change) string { return c.Field })
	warn := sync.OnceFunc(func() {
		d.Note(note.Note{Warning: fmt.Sprintf("the declared %s will not ship: %s owns the task definition, and the service stays on %s", strings.Join(names, ", "), owner, d.running.name())})
	})
	if slices.ContainsFunc(names, func(name string) bool { return !strings.HasSuffix(name, " image") }) {
		warn()
	}
	return d.OnPlannedCreate(warn)
}

func (a Args) declaredTask() Task {
	task := a.Task
	task.Family, task.NetworkMode = cmp.Or(task.Family, a.Name), a.networkMode()
	if a.onFargate() {
		task.CPU, task.Memory, _ = task.fargateSize()
		if len(task.RequiresCompatibilities) == 0 {
			task.RequiresCompatibilities = []string{"FARGATE"}
		}
	}
	return task.canonical()
}

// keepOwned matches containers by name. One that is not running yet starts as declared.
func (d *deployment) keepOwned(task Task) Task {
	owners := d.args.Owners
	for i := range task.Containers {
		c := &task.Containers[i]
		live, ok := d.running.task.container(c.Name)
		if !ok {
			continue
		}
		label := c.Name + " "
		if len(task.Containers) == 1 {
			label = ""
		}
		if owner := cmp.Or(owners.Image[c.Name], owners.Image[AllContainers]); owner != "" {
			d.Keep(&d.plan, label+"image", owner, live.Image, c.Image)
			c.Image = live.Image
		}
		variables := map[string]string{}
		for key, owner := range owners.Env {
			if name := strings.TrimPrefix(key, c.Name+"/"); !strings.Contains(name, "/") {
				variables[name] = owner
			}
		}
		c.Environment = d.KeepVariables(&d.plan, label+"env ", variables, live.Environment, c.Environment)
	}
	return task
}

// secretFields lists the paths of a task's secrets. The next update learns them from state, and so can
// hide the old value of a field that is no longer secret.
func secretFields(ctx context.Context, containers []Container) string {
	tree := resource.PropertyMap{"containerDefinitions": (&props.Resolver{Context: ctx}).Value(containers)}
	var paths []string
	for _, change := range props.Diff(resource.NewNullProperty(), resource.NewProperty(tree), nil) {
		if strings.Contains(change.To, props.Secret) {
			paths = append(paths, change.Path)
		}
	}
	return strings.Join(paths, "\n")
}

// shortenFields drops the container's name from the changes of a task that has only one.
func (d *deployment) shortenFields() {
	for i := range d.plan.Changes {
		change := &d.plan.Changes[i]
		if change.From != "" && change.From != props.Hidden && slices.Contains(strings.Split(d.Formerly["secretFields"], "\n"), cmp.Or(change.Path, "?")) {
			change.From = props.Secret
		}
		if change.From, change.To = rollout.ShortImage(change.From), rollout.ShortImage(change.To); len(d.args.Containers) == 1 {
			if field := strings.TrimPrefix(change.Field, d.args.Containers[0].Name+" "); field != "cpu" && field != "memory" {
				change.Field = field
			}
		}
	}
}
