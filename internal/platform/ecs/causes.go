package ecs

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"

	"github.com/truce-iac/truce/internal/display"
	"github.com/truce-iac/truce/internal/rollout"
	"github.com/truce-iac/truce/internal/units"
)

// finding is a cause with how often it was seen and how long it deserves.
type finding struct {
	rollout.Cause
	count     int
	patience  time.Duration
	placement bool
}

func (f *finding) patienceFor(service *types.Service) time.Duration {
	if f.placement && len(service.CapacityProviderStrategy) > 0 {
		return transient
	}
	return f.patience
}

func newFinding(f family, evidence string) *finding {
	return &finding{Cause: rollout.Cause{Kind: f.kind, Summary: f.summary, Next: f.next, Evidence: evidence}, patience: f.patience, placement: f.placement}
}

// explain prefers what blocks placement now to how tasks died earlier. Both lists are newest first.
func explain(failures []types.Task, events []types.ServiceEvent, task *types.TaskDefinition) *finding {
	blocked := explainEvents(events)
	if len(failures) == 0 || blocked != nil && blocked.placement {
		return blocked
	}
	found := explainTask(failures[0], task)
	for _, failure := range failures {
		if explainTask(failure, task).Kind == found.Kind {
			found.count++
		}
	}
	if found.Kind != "unknown" {
		found.Summary += " (" + units.Count(found.count, "task") + ")"
	}
	if found.Kind == "load-balancer" {
		found.Evidence = cmp.Or(newestMessage(events, "is unhealthy in"), found.Evidence)
	}
	return found
}

// explainEvents reads back as far as the last sign that tasks were being placed.
func explainEvents(events []types.ServiceEvent) *finding {
	var found *finding
	for _, event := range events {
		message := aws.ToString(event.Message)
		if rollout.ContainsAny(message, "has started", "reached a steady state", "deployment completed") {
			break
		}
		f, known := classify(message)
		if !known && (!rollout.ContainsAny(message, troubleWords...) || rollout.ContainsAny(message, "deployment failed", "consistently start")) {
			continue
		}
		if found == nil {
			found = newFinding(f, message)
		}
		if f.kind == found.Kind {
			found.count++
		}
	}
	return found
}

func explainTask(task types.Task, definition *types.TaskDefinition) *finding {
	container := culprit(task, definition)
	evidence := aws.ToString(task.StoppedReason)
	if reason := aws.ToString(container.Reason); reason != "" && !strings.Contains(evidence, reason) {
		evidence = strings.TrimPrefix(evidence+": "+reason, ": ")
	}
	f, _ := classify(evidence)
	found := newFinding(f, evidence)
	found.Task, found.Container = aws.ToString(task.TaskArn), aws.ToString(container.Name)
	if found.Container != "" {
		found.Next = strings.ReplaceAll(found.Next, "[*]", "["+found.Container+"]")
	}
	if container.ExitCode != nil {
		found.ExitCode = new(int(*container.ExitCode))
	}
	switch f.kind {
	case "exit", "out-of-memory":
		found.Summary = fmt.Sprintf("container %q %s", found.Container, f.summary)
		if found.ExitCode != nil {
			found.Summary += fmt.Sprintf(", exit code %d", *found.ExitCode)
		}
		if limit := cmp.Or(memoryOf(definition, found.Container), aws.ToString(task.Memory)); limit != "" && f.kind == "out-of-memory" {
			found.Summary += ", limit " + limit + " MiB"
		}
	case "image":
		if container.Image != nil {
			found.Summary = "image " + display.ShortImage(*container.Image) + " could not be pulled"
		}
	}
	return found
}

// culprit picks the container that stopped the task. The others exit too, on ECS's signal.
func culprit(task types.Task, definition *types.TaskDefinition) types.Container {
	blame := func(c types.Container) int {
		score := 0
		if declared := definitionOf(definition, aws.ToString(c.Name)); declared.Essential == nil || *declared.Essential {
			score += 2
		}
		switch exit := aws.ToInt32(c.ExitCode); {
		case aws.ToString(c.Reason) != "":
			score += 3
		case exit != 0 && exit != rollout.KilledExitCode && exit != 143:
			score++
		}
		return score
	}
	if len(task.Containers) == 0 {
		return types.Container{}
	}
	return slices.MaxFunc(task.Containers, func(a, b types.Container) int { return blame(a) - blame(b) })
}

func definitionOf(definition *types.TaskDefinition, container string) types.ContainerDefinition {
	if definition != nil {
		for _, c := range definition.ContainerDefinitions {
			if aws.ToString(c.Name) == container {
				return c
			}
		}
	}
	return types.ContainerDefinition{}
}

func memoryOf(definition *types.TaskDefinition, container string) string {
	if memory := definitionOf(definition, container).Memory; memory != nil {
		return fmt.Sprint(*memory)
	}
	return ""
}

// badStops drops scale-in and stops by hand, and sorts the rest newest first. A health check's kill
// has the same stop code as scale-in, so only the reason tells them apart.
func badStops(stopped []types.Task) []types.Task {
	bad := slices.DeleteFunc(slices.Clone(stopped), func(task types.Task) bool {
		reason := aws.ToString(task.StoppedReason)
		return reason == "" || task.StopCode == types.TaskStopCodeUserInitiated || rollout.ContainsAny(reason, "Scaling activity initiated by", "rebalanc")
	})
	slices.SortStableFunc(bad, func(a, b types.Task) int { return aws.ToTime(b.CreatedAt).Compare(aws.ToTime(a.CreatedAt)) })
	return bad
}

func newestMessage(events []types.ServiceEvent, fragment string) string {
	for _, event := range events {
		if message := aws.ToString(event.Message); rollout.ContainsAny(message, fragment) {
			return message
		}
	}
	return ""
}
