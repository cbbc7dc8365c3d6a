package swarmservice

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/moby/moby/api/types/swarm"

	"github.com/truce-iac/truce/internal/fields"
	"github.com/truce-iac/truce/internal/props"
	"github.com/truce-iac/truce/internal/rollout"
)

// converge runs after the engine's step, changed or not, and returns the published ports.
func (d *deployment) converge() (map[string]int, error) {
	if d.Pulumi().DryRun() {
		return publishedPorts(d.before.Service), nil
	}
	if !d.Wrote() && len(d.plan.Changes) > 0 {
		if err := d.Unapplied(d.plan.Changes); err != nil {
			return nil, err
		}
	}
	last := d.before
	if d.Wrote() {
		var err error
		if last, err = d.restorePlatforms(); err != nil {
			return nil, err
		}
	}
	if d.args.Converge.Detach {
		return publishedPorts(last.Service), nil
	}

	judge := rollout.SwarmJudge{Before: d.before}
	watch := d.client.Watch(d.args.Name, &judge, d.args.Converge.Timeout, &last)
	if d.Wrote() {
		judge.Submitted, watch.Delay = d.submitted(), d.args.Converge.Delay
	} else if before := d.before.Service; before != nil && props.Or(before.UpdateStatus, swarm.UpdateStatus{}).State == swarm.UpdateStateUpdating {
		// An earlier run may have begun it, and its rollback must not pass for health.
		judge.Submitted = rollout.SameTasks(before.Spec)
	}
	verdict, elapsed, err := d.Watch(watch)
	if err != nil {
		return nil, err
	}
	report := verdict.Report(d.Key, d.hintPlace(), rollout.ShortImage(props.Show(d.Resolver.Value(d.args.Image))), elapsed)
	if report.Failed() && report.Outcome != rollout.Removed {
		d.client.AddEvidence(d.Context, &report, d.Secrets)
		report.Running += "; the service is left in place"
	}
	return publishedPorts(last.Service), d.Conclude(report)
}

// hintPlace is empty for a service of a Compose file, whose fields are not in the stack file.
func (d *deployment) hintPlace() string {
	if stack, ok := fields.Literal(d.args.Labels["com.docker.stack.namespace"]); ok && strings.HasPrefix(d.Key, stack+"_") {
		return ""
	}
	return d.Place()
}

// submitted recognises our spec. The provider does not say what it sent, so that is taken to be the
// first spec seen with our image and counter. An owner's scaling does not make it another.
func (d *deployment) submitted() func(swarm.Service) bool {
	image, _ := d.Resolver.String(d.args.Image)
	var ours *swarm.TaskSpec
	return func(service swarm.Service) bool {
		task := service.Spec.TaskTemplate
		exact := d.args.Customize == nil && len(d.Ignored) == 0
		if ours == nil && (!exact || strings.HasPrefix(task.ContainerSpec.Image, image) && int(task.ForceUpdate) == d.args.ForceUpdate) {
			ours = &task
		}
		return ours != nil && reflect.DeepEqual(*ours, task)
	}
}

// restorePlatforms undoes the provider's habit of overwriting declared platforms with the image's on create.
func (d *deployment) restorePlatforms() (rollout.SwarmObservation, error) {
	now, err := d.client.Observe(d.Context, d.args.Name)
	if err != nil || now.Service == nil || d.before.Service != nil || !d.declaredPlatforms {
		return now, err
	}
	spec := now.Service.Spec
	placement := props.Or(spec.TaskTemplate.Placement, swarm.Placement{})
	if slices.Equal(sorted(placementArgs(placement).Platforms), sorted(d.args.Placement.Platforms)) {
		return now, nil
	}
	placement.Platforms = props.Each[[]swarm.Platform](d.args.Placement.Platforms, func(platform string) swarm.Platform {
		os, architecture, _ := strings.Cut(platform, "/")
		return swarm.Platform{OS: os, Architecture: architecture}
	})
	spec.TaskTemplate.Placement = &placement
	return now, d.client.Update(d.Context, now.Service, spec, swarm.RegistryAuthFromSpec)
}

func publishedPorts(service *swarm.Service) map[string]int {
	ports := map[string]int{}
	if service != nil {
		for _, port := range service.Endpoint.Ports {
			ports[fmt.Sprintf("%d/%s", port.TargetPort, port.Protocol)] = int(port.PublishedPort)
		}
	}
	return ports
}
