package swarm

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/moby/moby/api/types/swarm"

	"github.com/truce-iac/truce/internal/display"
	"github.com/truce-iac/truce/internal/list"
	"github.com/truce-iac/truce/internal/optional"
	"github.com/truce-iac/truce/internal/rollout"
	"github.com/truce-iac/truce/internal/swarmspec"
)

// lastFailure explains the newest dead task of any spec, or returns nil.
func lastFailure(o Observation) *rollout.Cause {
	dead := list.Filter(o.Tasks, o.died)
	if len(dead) == 0 {
		return nil
	}
	return o.taskCause(dead)
}

// specFailed reports that the newest task of a spec died.
func specFailed(o Observation, spec swarm.ServiceSpec) bool {
	tasks := list.Filter(o.Tasks, func(t swarm.Task) bool {
		return runsSpec(t, &swarm.Service{Spec: spec}) && (hasContainer(t) || o.died(t))
	})
	return len(tasks) > 0 && o.died(newestTask(tasks))
}

func stopGrace(task swarm.TaskSpec) time.Duration {
	return optional.Or(optional.Or(task.ContainerSpec, swarm.ContainerSpec{}).StopGracePeriod, swarmspec.DefaultStopGrace)
}

// runsSpec leaves placement out, because Swarm keeps a task whose node still qualifies.
func runsSpec(task swarm.Task, service *swarm.Service) bool {
	have, want := task.Spec, service.Spec.TaskTemplate
	have.Placement, want.Placement = nil, nil
	have.Runtime, want.Runtime = cmp.Or(have.Runtime, swarm.RuntimeContainer), cmp.Or(want.Runtime, swarm.RuntimeContainer)
	return reflect.DeepEqual(have, want)
}

// taskImage is the short name of the image or the plugin that a task runs.
func taskImage(spec swarm.TaskSpec) string {
	if spec.PluginSpec != nil {
		return display.ShortImage(spec.PluginSpec.Remote)
	}
	return display.ShortImage(optional.Or(spec.ContainerSpec, swarm.ContainerSpec{}).Image)
}

// ended reports a task that stopped by itself, well or badly, or that could not start.
func ended(task swarm.Task) bool {
	return slices.Contains([]swarm.TaskState{swarm.TaskStateFailed, swarm.TaskStateRejected, swarm.TaskStateComplete}, task.Status.State)
}

// died reports a task that ended, and has not finished its work.
func (o Observation) died(task swarm.Task) bool { return ended(task) && !o.hasFinished(task) }

// retired reports a task that Swarm no longer wants running.
func retired(task swarm.Task) bool { return task.DesiredState == swarm.TaskStateShutdown }

func hasContainer(task swarm.Task) bool {
	return task.Status.ContainerStatus != nil && task.Status.ContainerStatus.ContainerID != ""
}

// isGlobal reports a service or a job that has one task on each node.
func isGlobal(service *swarm.Service) bool {
	return service.Spec.Mode.Global != nil || service.Spec.Mode.GlobalJob != nil
}

// slotOf names the place that a task holds. The number cannot tell the mode: a replicated job counts from 0.
func (o Observation) slotOf(task swarm.Task) string {
	if isGlobal(o.Service) {
		return task.NodeID
	}
	return fmt.Sprint(task.Slot)
}

func newestTask(tasks []swarm.Task) swarm.Task {
	return slices.MaxFunc(tasks, func(a, b swarm.Task) int { return a.CreatedAt.Compare(b.CreatedAt) })
}

// crashLoop reports enough dead tasks to give up, two of them in one slot.
func (o Observation) crashLoop(dead []swarm.Task) bool {
	places := map[string]bool{}
	for _, task := range dead {
		places[o.slotOf(task)] = true
	}
	return len(dead) >= rollout.CrashesToGiveUp && len(dead) > len(places)
}
