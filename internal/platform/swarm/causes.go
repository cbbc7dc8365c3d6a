package swarm

import (
	"fmt"

	"github.com/moby/moby/api/types/swarm"

	"github.com/truce-iac/truce/internal/display"
	"github.com/truce-iac/truce/internal/rollout"
	"github.com/truce-iac/truce/internal/units"
)

var placementCauses = []struct{ fragment, summary, next string }{
	{"insufficient resources", "no node has the reserved resources free", "lower $.resources.reservations, or add a node"},
	{"host-mode port already in use", "the host port is taken on every node", "use fewer replicas than nodes and updateConfig.order: stop-first, or change $.ports"},
	{"max replicas per node", "every node already runs its limit of replicas", "raise $.placement.maxReplicasPerNode, or add a node"},
	{"unsupported platform", "no node has a platform that the service allows", "correct $.placement.platforms, or build the image for the nodes"},
	{"missing plugin", "no node has a plugin that the service needs", "install the log, volume or network plugin, or correct its name"},
	{"constraints not satisfied", "no node meets the placement constraints", "correct $.placement.constraints, or label a node"},
	{"not available for new tasks", "no node is taking new tasks", "make a node active: docker node update --availability active NODE"},
}

func placementCause(message string) *rollout.Cause {
	for _, known := range placementCauses {
		if rollout.ContainsAny(message, known.fragment) {
			return &rollout.Cause{Kind: "placement", Summary: known.summary, Evidence: message, Next: known.next}
		}
	}
	return &rollout.Cause{Kind: "unknown", Summary: message, Evidence: message, Next: "look at the nodes: docker node ls"}
}

// taskCause explains the newest of some dead tasks.
func taskCause(dead []swarm.Task) *rollout.Cause {
	task := newestTask(dead)
	cause := &rollout.Cause{Task: task.ID, Evidence: task.Status.Err}
	exit := 0
	if status := task.Status.ContainerStatus; status != nil && status.ContainerID != "" {
		exit = status.ExitCode
		cause.ExitCode = &exit
	}
	set := func(kind rollout.Kind, next, format string, args ...any) {
		cause.Kind, cause.Next, cause.Summary = kind, next, fmt.Sprintf(format, args...)+" ("+units.Count(len(dead), "task")+")"
	}
	switch message := task.Status.Err; {
	case rollout.ContainsAny(message, "No such image"):
		set("image", "check $.image and the registry login in $.auth; the node's Docker log has the pull error",
			"image %s could not be pulled", display.ShortImage(task.Spec.ContainerSpec.Image))
	case rollout.ContainsAny(message, "unhealthy container"):
		set("health", "check $.healthcheck, or give a slow starter a longer startPeriod", "the container failed its health check")
	case rollout.ContainsAny(message, "executable file not found", "exec format error", "exec: "):
		set("command", "correct $.command, or the image's entrypoint or platform", "the container's command could not be started")
	case rollout.ContainsAny(message, "invalid mount config", "failed to mount", "error while mounting"):
		set("mount", "correct $.mounts, or create the path on every node", "a mount could not be made")
	case exit == rollout.KilledExitCode && memoryLimit(task) > 0:
		set("killed", "if it ran out of memory, raise $.resources.limits.memory",
			"the container was killed (exit 137), probably at its memory limit of %s", units.ShortBytes(memoryLimit(task)))
	case task.Status.State == swarm.TaskStateComplete && hasHealthcheck(task):
		// Swarm records no error for an unhealthy container that stops cleanly on its signal.
		set("health", "check $.healthcheck, or give a slow starter a longer startPeriod",
			"the container stopped with exit code 0: it failed its health check, or its command finished")
	case task.Status.State == swarm.TaskStateComplete:
		set("exit", "a service must keep running: check $.command, or set $.converge: false for a one-off job", "the container finished with exit code 0")
	case rollout.ContainsAny(message, "non-zero exit"):
		set("exit", "read the log and mend the image, its command or $.env", "the container exited with code %d", exit)
	default:
		cause.Kind, cause.Summary, cause.Next = "unknown", message, "look at: docker inspect "+task.ID
	}
	return cause
}

func hasHealthcheck(task swarm.Task) bool {
	check := task.Spec.ContainerSpec.Healthcheck
	return check != nil && len(check.Test) > 1
}

func memoryLimit(task swarm.Task) int64 {
	if resources := task.Spec.Resources; resources != nil && resources.Limits != nil {
		return resources.Limits.MemoryBytes
	}
	return 0
}
