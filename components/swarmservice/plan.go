package swarmservice

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/moby/moby/api/types/swarm"
	"github.com/pulumi/pulumi-docker/sdk/v4/go/docker"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"github.com/truce-iac/truce/internal/note"
	"github.com/truce-iac/truce/internal/props"
	"github.com/truce-iac/truce/internal/rollout"
	"github.com/truce-iac/truce/internal/run"
)

// Labels that Truce puts on a service, only when it has something to remember.
const (
	labelPrefix = "io.truce."
	// forceLabel holds the declared forceUpdate; the live counter also moves for other reasons.
	forceLabel = labelPrefix + "force-update"
	// platformsLabel says that the platforms were declared, not taken from the image.
	platformsLabel = labelPrefix + "platforms"
	// keeperLabel stands in when the last label goes, because the provider ignores an empty list.
	keeperLabel = labelPrefix + "managed"
)

const (
	imagePath    = "taskSpec.containerSpec.image"
	envPath      = "taskSpec.containerSpec.env"
	mountsPath   = "taskSpec.containerSpec.mounts"
	replicasPath = "mode.replicated.replicas"
)

// replacing lists the paths that the provider, or for mode Swarm itself, cannot change in place.
var replacing = []string{
	"name", "mode.global", "taskSpec.containerSpec.labels", "taskSpec.containerSpec.hosts", "taskSpec.containerSpec.sysctl", "taskSpec.networksAdvanceds",
}

// adoptIgnoredPaths turns ignored paths into owners where the live value can be carried over.
func (d *deployment) adoptIgnoredPaths() {
	d.given = slices.Clone(d.Ignored)
	owners := &d.args.Owners
	owners.Image = cmp.Or(owners.Image, d.OwnerOf(imagePath))
	owners.Replicas = cmp.Or(owners.Replicas, d.OwnerOf(replicasPath))
	owners.Env = maps.Collect(maps.All(owners.Env))
	d.Ignored = slices.DeleteFunc(d.Ignored, func(owned note.Owned) bool {
		path, _ := resource.ParsePropertyPath(owned.Path)
		if len(path) != 4 || !props.Below(owned.Path, envPath) {
			return false
		}
		// The engine would bring back a variable that its owner has removed since the last refresh.
		owners.Env[fmt.Sprint(path[3])] = owned.Owner
		return true
	})
	own := func(path, owner string) {
		if owner != "" {
			d.plan.Owned = append(d.plan.Owned, note.Owned{Path: path, Owner: owner})
		}
	}
	own(imagePath, owners.Image)
	own(replicasPath, owners.Replicas)
	for _, name := range slices.Sorted(maps.Keys(owners.Env)) {
		own(resource.PropertyPath{"taskSpec", "containerSpec", "env", name}.String(), owners.Env[name])
	}
	d.Ignored = slices.DeleteFunc(d.Ignored, func(owned note.Owned) bool { return owned.Path == imagePath || owned.Path == replicasPath })
}

// keepOwned puts the live values of owned fields in place of the declared ones.
func (d *deployment) keepOwned(live Args) {
	a, owners := &d.args, d.args.Owners
	if owners.Image != "" {
		if !d.runsDeclaredImage(live) {
			d.Keep(&d.plan, "image", owners.Image, live.Image, a.Image)
		}
		a.Image = live.Image
	}
	if owners.Replicas != "" && live.Replicas != nil && a.Mode != "global" {
		d.Keep(&d.plan, "replicas", owners.Replicas, live.Replicas, props.Or(a.Replicas, 1))
		a.Replicas = live.Replicas
	}
	a.Env = d.KeepVariables(&d.plan, "env ", owners.Env, live.Env, a.Env)
}

// ownedValues is a fingerprint of what others own in a service.
func (d *deployment) ownedValues(service *swarm.Service) []resource.PropertyValue {
	if service == nil {
		return nil
	}
	live, _ := FromSpec(service.Spec)
	tree := (&props.Resolver{Context: d.Context}).Value(live.inputs())
	return props.Each[[]resource.PropertyValue](slices.Concat(d.plan.Owned, d.Ignored), func(owned note.Owned) resource.PropertyValue {
		path, _ := resource.ParsePropertyPath(owned.Path)
		return props.At(tree, path)
	})
}

// compare fills in the plan, and returns the provider's arguments.
func (d *deployment) compare(live *Args, forced bool) *docker.ServiceArgs {
	declaredForce := d.args.ForceUpdate
	if live != nil {
		// The counter follows the live one, so that docker service update --force is no drift.
		live.ForceUpdate = int(d.before.Service.Spec.TaskTemplate.ForceUpdate)
		d.args.ForceUpdate = live.ForceUpdate
		if forced {
			d.args.ForceUpdate = max(declaredForce, live.ForceUpdate+1)
		}
		wanted := d.Resolver.Value(d.customized())
		d.plan.Changes = d.Diff(&d.plan, d.Resolver.Value(live.inputs()), wanted)
		// Swarm does not give these back, so only the engine can compare them.
		d.plan.Changes = slices.DeleteFunc(d.plan.Changes, func(c props.Change) bool { return props.Below(c.Path, "auth") || props.Below(c.Path, "convergeConfig") })
		d.findReplacement(*live)
		d.planRetry()
		d.explainRestart(wanted)
	}
	d.args.Labels = maps.Collect(maps.All(d.args.Labels))
	if declaredForce != 0 {
		d.args.Labels[forceLabel] = pulumi.String(fmt.Sprint(declaredForce))
	}
	if d.declaredPlatforms {
		d.args.Labels[platformsLabel] = pulumi.String("declared")
	}
	if len(d.args.Labels) == 0 && live != nil && len(d.before.Service.Spec.Labels) > 0 {
		d.args.Labels[keeperLabel] = pulumi.String("true")
	}
	return d.customized()
}

func (d *deployment) customized() *docker.ServiceArgs {
	inputs := d.args.inputs()
	if d.args.Customize != nil {
		d.args.Customize(inputs)
	}
	return inputs
}

func (d *deployment) changed(paths ...string) []string {
	var names []string
	for _, change := range d.plan.Changes {
		if slices.ContainsFunc(paths, func(path string) bool { return props.Below(change.Path, path) }) {
			names = append(names, change.Field)
		}
	}
	return slices.Compact(names)
}

func (d *deployment) findReplacement(live Args) {
	if from, to := cmp.Or(live.Mode, "replicated"), cmp.Or(d.args.Mode, "replicated"); from != to {
		d.plan.Changes = slices.DeleteFunc(d.plan.Changes, func(c props.Change) bool { return props.Below(c.Path, "mode") })
		d.plan.Changes = append(d.plan.Changes, props.Change{Field: "mode", From: from, To: to, Path: "mode.global"})
	}
	d.plan.Because = d.changed(replacing...)
	if len(d.changed(mountsPath)) > 0 && d.mountsNeedReplacement(live) {
		d.plan.Because = append(d.plan.Because, "mounts")
	}
}

// mountsNeedReplacement covers volume labels, which the provider replaces the service for, and driver
// options: when a mount that has them changes or goes, the provider sends an empty mount in its place.
func (d *deployment) mountsNeedReplacement(live Args) bool {
	anyLeft := func(from, to []Mount, matters func(VolumeOptions) bool) bool {
		return slices.ContainsFunc(from, func(m Mount) bool {
			return matters(props.Or(m.asSent().Volume, VolumeOptions{})) && !slices.ContainsFunc(to, func(other Mount) bool {
				return props.Equal(d.Resolver.Value(m.inputs()), d.Resolver.Value(other.inputs()))
			})
		})
	}
	return anyLeft(live.Mounts, d.args.Mounts, func(v VolumeOptions) bool { return len(v.Labels)+len(v.Options) > 0 }) ||
		anyLeft(d.args.Mounts, live.Mounts, func(v VolumeOptions) bool { return len(v.Labels) > 0 })
}

// planRetry makes sure that a rollout which failed is tried again, even when Pulumi's state already
// holds the spec. The service's version has never been used as a counter value, so it is always a change.
func (d *deployment) planRetry() {
	service := d.before.Service
	status := props.Or(service.UpdateStatus, swarm.UpdateStatus{})
	touchesTasks := len(d.changed("taskSpec")) > 0
	switch {
	case touchesTasks && strings.HasPrefix(string(status.State), "rollback"):
	case !touchesTasks && d.needsRetry():
		d.plan.Changes = append(d.plan.Changes, props.Change{Field: "rollout", From: "failed", To: "tried again", Path: "taskSpec.forceUpdate"})
	default:
		return
	}
	d.args.ForceUpdate = max(d.args.ForceUpdate+1, int(service.Version.Index))
}

// needsRetry leaves an owner's release where it stalled: pushing it on would stop tasks that still serve.
func (d *deployment) needsRetry() bool {
	if d.args.Converge.Detach || !rollout.SwarmNeedsRetry(d.before) {
		return false
	}
	return d.args.Owners.Image == "" || !slices.ContainsFunc(d.before.Tasks, func(task swarm.Task) bool {
		return task.Status.State == swarm.TaskStateRunning && task.Spec.ContainerSpec.Image != d.before.Service.Spec.TaskTemplate.ContainerSpec.Image
	})
}

func (d *deployment) explainRestart(wanted resource.PropertyValue) {
	variables := props.At(wanted, resource.PropertyPath{"taskSpec", "containerSpec", "env"})
	switch {
	case len(d.plan.Changes) == 0, len(d.plan.Because) > 0:
	case len(d.changed("taskSpec", "endpointSpec")) > len(d.changed("taskSpec.placement")):
		d.plan.Restart = "tasks restart"
	case variables.IsObject() && len(variables.ObjectValue()) > 1:
		d.plan.Restart = "tasks may restart: the Docker provider sends variables in random order"
	case len(d.changed("taskSpec.placement")) > 0:
		d.plan.Restart = "tasks restart if their node no longer qualifies"
	case d.before.Service.Spec.TaskTemplate.ContainerSpec.Healthcheck == nil || d.before.Service.Spec.TaskTemplate.RestartPolicy == nil:
		d.plan.Restart = "tasks restart once: the Docker provider spells out defaults that the service left unset"
	}
}

// liveArgs describes what runs, or returns nil.
func liveArgs(service *swarm.Service) (*Args, []string) {
	if service == nil {
		return nil, nil
	}
	live, unsupported := FromSpec(service.Spec)
	run.GuardVariables(live.Env)
	return &live, unsupported
}
