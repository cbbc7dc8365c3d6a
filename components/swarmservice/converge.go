package swarmservice

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/moby/moby/api/types/swarm"

	"github.com/truce-iac/truce/internal/change"
	"github.com/truce-iac/truce/internal/display"
	"github.com/truce-iac/truce/internal/fields"
	"github.com/truce-iac/truce/internal/list"
	"github.com/truce-iac/truce/internal/optional"
	"github.com/truce-iac/truce/internal/property"
	"github.com/truce-iac/truce/internal/resolve"
	"github.com/truce-iac/truce/internal/rollout"
)

// describeWrite tells the live service how to recognise what the provider is about to send.
func (d *deployment) describeWrite() {
	resolver := &resolve.Resolver{Context: d.Context}
	wanted := resolver.Value(d.inputs)
	pathsOf := func(fields []change.Field) []string {
		return list.Map[[]string](fields, func(f change.Field) string { return f.Path })
	}
	// What Customize sets may read back in another spelling.
	var edited, customized []string
	if d.args.Customize != nil {
		customized = pathsOf(change.Diff(resolver.Value(d.args.inputs()), wanted, nil))
	}
	if d.Plan.Exists {
		edited = list.Filter(pathsOf(d.Plan.Fields), func(path string) bool { return !slices.Contains(customized, path) })
	}
	inTasks := list.Filter(edited, func(path string) bool { return property.Below(path, "taskSpec") })
	if len(inTasks) > 0 {
		edited = inTasks
	}
	d.live.Carries = func(spec swarm.ServiceSpec) bool {
		live, _ := FromSpec(spec)
		live.ForceUpdate = int(spec.TaskTemplate.ForceUpdate)
		lacking := pathsOf(change.Diff(resolver.Value(live.inputs()), wanted, nil))
		return len(edited) == 0 || slices.ContainsFunc(edited, func(path string) bool { return !slices.Contains(lacking, path) })
	}
	// Our tasks are taken to be the first ones seen with our edit and image. An owner's scaling does not change them.
	image, _ := resolver.String(d.args.Image)
	anyImage := slices.Contains(customized, imagePath) || d.OwnerOf(imagePath) != ""
	var ours *swarm.TaskSpec
	d.live.Submitted = func(service swarm.Service) bool {
		task := service.Spec.TaskTemplate
		if ours == nil && (anyImage || strings.HasPrefix(task.ContainerSpec.Image, image)) && (len(inTasks) == 0 || d.live.Carries(service.Spec)) {
			ours = &task
		}
		return ours != nil && reflect.DeepEqual(*ours, task)
	}
}

// Act undoes the provider's habit of overwriting declared platforms with the image's on create.
func (d *deployment) Act() (bool, error) {
	created := d.live.Last.Service
	if d.Live != nil || created == nil || !d.declaredPlatforms {
		return false, nil
	}
	if slices.Equal(sorted(placementArgs(optional.Or(created.Spec.TaskTemplate.Placement, swarm.Placement{})).Platforms), sorted(d.args.Placement.Platforms)) {
		return false, nil
	}
	d.describeWrite()
	return true, d.live.Rewrite(d.Context, swarm.RegistryAuthFromSpec, func(live swarm.Service) *swarm.ServiceSpec {
		placement := optional.Or(live.Spec.TaskTemplate.Placement, swarm.Placement{})
		placement.Platforms = list.Map[[]swarm.Platform](d.args.Placement.Platforms, func(platform string) swarm.Platform {
			os, architecture, _ := strings.Cut(platform, "/")
			return swarm.Platform{OS: os, Architecture: architecture}
		})
		live.Spec.TaskTemplate.Placement = &placement
		return &live.Spec
	})
}

// Target gives no place for a service of a Compose file, whose fields are not in the stack file.
func (d *deployment) Target() (version, place string) {
	version = display.Show(d.Resolver.Value(d.args.Image))
	if d.inputs == nil && d.Live != nil {
		// Nothing has been compared yet, so this is about an owner's release.
		version = d.Live.Version
	}
	if stack, ok := fields.Literal(d.args.Labels["com.docker.stack.namespace"]); !ok || !strings.HasPrefix(d.Key, stack+"_") {
		place = d.Place()
	}
	return display.ShortImage(version), place
}

func (d *deployment) Conclude(ctx context.Context, report *rollout.Report, own bool) error {
	if report == nil || !report.Failed() || report.Outcome == rollout.Removed {
		return nil
	}
	if own {
		repair, err := d.live.FinishRollback(ctx)
		if err != nil {
			repair = "Swarm's rollback undid only someone's scaling, and Truce could not go further back: " + err.Error()
		}
		if repair != "" {
			report.Details = append(report.Details, repair)
			return nil
		}
	}
	report.Running += "; the service is left in place"
	return nil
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
