package ecs

import (
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"

	"github.com/truce-iac/truce/internal/image"
	"github.com/truce-iac/truce/internal/optional"
	"github.com/truce-iac/truce/internal/rollout"
)

const terminatedExitCode = 143

// culprit picks the container that stopped the task, or none if nothing points at one. The others exit too, on
// ECS's signal.
func culprit(task types.Task, definition *types.TaskDefinition) types.Container {
	// GuardDuty's agent never stops a task.
	suspects := slices.DeleteFunc(slices.Clone(task.Containers), func(c types.Container) bool {
		return strings.HasPrefix(aws.ToString(c.Name), "aws-guardduty-agent")
	})
	if len(suspects) == 0 {
		return types.Container{}
	}
	suspicion := func(c types.Container) []int { return suspicionOf(c, task, definition) }
	worst := slices.MaxFunc(suspects, func(a, b types.Container) int { return slices.Compare(suspicion(a), suspicion(b)) })
	if len(suspects) > 1 && slices.Max(suspicion(worst)) == 0 {
		return types.Container{}
	}
	return worst
}

// suspicionOf lists the signs against a container, the strongest first.
func suspicionOf(c types.Container, task types.Task, definition *types.TaskDefinition) []int {
	declared := definitionOf(definition, aws.ToString(c.Name))
	essential, exited := optional.Or(declared.Essential, true), c.ExitCode != nil
	signalled := exited && (*c.ExitCode == rollout.KilledExitCode || *c.ExitCode == terminatedExitCode)
	reason, _ := classify(aws.ToString(c.Reason))
	// These reasons befall a container because another has failed.
	hasReason := aws.ToString(c.Reason) != "" && reason.kind != "dependency" && !rollout.ContainsAny(*c.Reason, "TaskStoppedBeforePullBegin", "CannotStopContainer")
	canStop := essential || neverStarted(task, definition)
	return []int{
		mentionOf(c, declared, aws.ToString(task.StoppedReason)),
		point(canStop && c.HealthStatus == types.HealthStatusUnhealthy),
		point(canStop && hasReason),
		point(canStop && exited && *c.ExitCode != 0 && !signalled),
		point(essential && exited),
		point(exited && !strings.HasPrefix(aws.ToString(c.Name), "ecs-service-connect")),
		point(exited && !signalled),
	}
}

func point(sign bool) int {
	if sign {
		return 1
	}
	return 0
}

// neverStarted reports a task that an inessential container can have held up, as a failed init container does.
func neverStarted(task types.Task, definition *types.TaskDefinition) bool {
	return task.StopCode == types.TaskStopCodeTaskFailedToStart || !slices.ContainsFunc(task.Containers, func(c types.Container) bool {
		declared := definitionOf(definition, aws.ToString(c.Name))
		return c.ExitCode != nil && declared.Name != nil && optional.Or(declared.Essential, true)
	})
}

// mentionOf says how exactly a task's reason names a container's image or secrets. Fargate gives no reason for each container.
func mentionOf(c types.Container, declared types.ContainerDefinition, reason string) int {
	reference := optional.Or(c.Image, aws.ToString(declared.Image))
	repository := image.Repository(reference)
	if reference == repository {
		reference += ":latest"
	}
	words := strings.FieldsFunc(reason, func(r rune) bool { return strings.ContainsRune(" \t\n\"',()[]", r) })
	names := func(name string) bool {
		return name != "" && slices.ContainsFunc(words, func(word string) bool { return strings.HasSuffix("/"+strings.TrimRight(word, ":."), "/"+name) })
	}
	_, withinRegistry, _ := strings.Cut(repository, "/")
	isPull := rollout.ContainsAny(reason, "CannotPull")
	switch {
	case isPull && names(reference), slices.ContainsFunc(declared.Secrets, func(s types.Secret) bool { return names(secretOf(s)) }):
		return 2
	case isPull && repository != "" && (names(repository) || rollout.ContainsAny(reason, "/"+repository+"/manifests/", "/v2/"+withinRegistry+"/manifests/")):
		return 1
	}
	return 0
}

// secretOf cuts the JSON key and the version from a reference to a secret.
func secretOf(s types.Secret) string {
	parts := strings.Split(aws.ToString(s.ValueFrom), ":")
	return strings.TrimPrefix(strings.Join(parts[:min(len(parts), 7)], ":"), "/")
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
