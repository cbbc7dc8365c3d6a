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

	"github.com/truce-iac/truce/internal/change"
	"github.com/truce-iac/truce/internal/lifecycle"
	"github.com/truce-iac/truce/internal/optional"
	"github.com/truce-iac/truce/internal/property"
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

// writeOnly lists the paths that Swarm does not give back, so that only the engine can compare them.
var writeOnly = []string{"auth", "convergeConfig"}

// replacing lists the paths that the provider, or for mode Swarm itself, cannot change in place.
var replacing = []string{
	"name", "mode.global", "taskSpec.containerSpec.labels", "taskSpec.containerSpec.hosts", "taskSpec.containerSpec.sysctl", "taskSpec.networksAdvanceds",
}

// compare fills in the plan, and returns the provider's arguments.
func (d *deployment) compare(live *Args, forced bool) *docker.ServiceArgs {
	declaredForce := d.args.ForceUpdate
	if live != nil {
		// The counter follows the live one, so that docker service update --force is no drift.
		live.ForceUpdate = int(d.live.Before.Service.Spec.TaskTemplate.ForceUpdate)
		d.args.ForceUpdate = live.ForceUpdate
		if forced {
			d.args.ForceUpdate = max(declaredForce, live.ForceUpdate+1)
		}
		wanted := d.Resolver.Value(d.customized())
		for _, field := range change.Diff(d.Resolver.Value(live.inputs()), wanted, nil) {
			switch owner := d.OwnerOf(field.Path); {
			case owner != "":
				d.Plan.Kept = append(d.Plan.Kept, change.Kept{Field: field, Owner: owner})
			case !property.BelowAny(field.Path, writeOnly):
				d.Plan.Fields = append(d.Plan.Fields, field)
			}
		}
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
	if len(d.args.Labels) == 0 && live != nil && len(d.live.Before.Service.Spec.Labels) > 0 {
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
	for _, field := range d.Plan.Fields {
		if property.BelowAny(field.Path, paths) {
			names = append(names, field.Label)
		}
	}
	return slices.Compact(names)
}

func (d *deployment) findReplacement(live Args) {
	if from, to := cmp.Or(live.Mode, "replicated"), cmp.Or(d.args.Mode, "replicated"); from != to {
		d.Plan.Fields = slices.DeleteFunc(d.Plan.Fields, func(c change.Field) bool { return property.Below(c.Path, "mode") })
		d.Plan.Fields = append(d.Plan.Fields, change.Field{Label: "mode", From: property.Words(from), To: property.Words(to), Path: "mode.global"})
	}
	d.Plan.Because = d.changed(replacing...)
	if len(d.changed(mountsPath)) > 0 && d.mountsNeedReplacement(live) {
		d.Plan.Because = append(d.Plan.Because, "mounts")
	}
}

// mountsNeedReplacement covers volume labels, which the provider replaces the service for, and driver
// options: when a mount that has them changes or goes, the provider sends an empty mount in its place.
func (d *deployment) mountsNeedReplacement(live Args) bool {
	anyLeft := func(from, to []Mount, matters func(VolumeOptions) bool) bool {
		return slices.ContainsFunc(from, func(m Mount) bool {
			return matters(optional.Or(m.asSent().Volume, VolumeOptions{})) && !slices.ContainsFunc(to, func(other Mount) bool {
				return property.Equal(d.Resolver.Value(m.inputs()), d.Resolver.Value(other.inputs()))
			})
		})
	}
	return anyLeft(live.Mounts, d.args.Mounts, func(v VolumeOptions) bool { return len(v.Labels)+len(v.Options) > 0 }) ||
		anyLeft(d.args.Mounts, live.Mounts, func(v VolumeOptions) bool { return len(v.Labels) > 0 })
}

// planRetry makes sure that a rollout which failed is tried again, even when Pulumi's state already
// holds the spec. The service's version has never been used as a counter value, so it is always a change.
func (d *deployment) planRetry() {
	service := d.live.Before.Service
	status := optional.Or(service.UpdateStatus, swarm.UpdateStatus{})
	touchesTasks := len(d.changed("taskSpec")) > 0
	switch {
	case touchesTasks && strings.HasPrefix(string(status.State), "rollback"):
	case !touchesTasks && d.needsRetry():
		d.Plan.Fields = append(d.Plan.Fields, change.Field{Label: "rollout", From: property.Words("failed"), To: property.Words("tried again"), Path: "taskSpec.forceUpdate"})
	default:
		return
	}
	d.args.ForceUpdate = max(d.args.ForceUpdate+1, int(service.Version.Index))
}

// needsRetry leaves an owner's release where it stalled: pushing it on would stop tasks that still serve.
func (d *deployment) needsRetry() bool {
	if d.args.Converge.Detach || !d.live.NeedsRetry() {
		return false
	}
	_, serving, _ := d.Releaser()
	return !serving
}

func (d *deployment) explainRestart(wanted resource.PropertyValue) {
	variables := property.At(wanted, resource.PropertyPath{"taskSpec", "containerSpec", "env"})
	switch {
	case len(d.Plan.Fields) == 0, len(d.Plan.Because) > 0:
	case len(d.changed("taskSpec", "endpointSpec")) > len(d.changed("taskSpec.placement")):
		d.Plan.Act(change.Restart, "tasks restart")
	case variables.IsObject() && len(variables.ObjectValue()) > 1:
		d.Plan.Act(change.Restart, "tasks may restart: the Docker provider sends variables in random order")
	case len(d.changed("taskSpec.placement")) > 0:
		d.Plan.Act(change.Restart, "tasks restart if their node no longer qualifies")
	case d.live.Before.Service.Spec.TaskTemplate.ContainerSpec.Healthcheck == nil || d.live.Before.Service.Spec.TaskTemplate.RestartPolicy == nil:
		d.Plan.Act(change.Restart, "tasks restart once: the Docker provider spells out defaults that the service left unset")
	}
}

// liveArgs describes what runs, or returns nil.
func liveArgs(service *swarm.Service) (*Args, []string) {
	if service == nil {
		return nil, nil
	}
	live, unsupported := FromSpec(service.Spec)
	lifecycle.GuardVariables(live.Env)
	return &live, unsupported
}
