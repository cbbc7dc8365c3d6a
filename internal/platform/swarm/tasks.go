package swarm

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/moby/moby/api/types/swarm"

	"github.com/truce-iac/truce/internal/rollout"
)

func needsRetry(o Observation) bool {
	if o.Service == nil {
		return false
	}
	s, state := survey(o), updateState(o.Service)
	return state == swarm.UpdateStatePaused || state == swarm.UpdateStateRollbackPaused ||
		len(s.abandoned) > 0 || s.wanted > 0 && len(s.running) == 0 && len(s.dead) > 0
}

// lastFailure explains the newest dead task of any spec, or returns nil.
func lastFailure(o Observation) *rollout.Cause {
	dead := slices.DeleteFunc(slices.Clone(o.Tasks), func(t swarm.Task) bool { return !died(t) })
	if len(dead) == 0 {
		return nil
	}
	return taskCause(dead)
}

// specFailed reports that the newest task of a spec died.
func specFailed(o Observation, spec swarm.ServiceSpec) bool {
	tasks := slices.DeleteFunc(slices.Clone(o.Tasks), func(t swarm.Task) bool {
		neverRan := t.Status.ContainerStatus == nil || t.Status.ContainerStatus.ContainerID == ""
		return !runsSpec(t, &swarm.Service{Spec: spec}) || neverRan && !died(t)
	})
	return len(tasks) > 0 && died(newestTask(tasks))
}

func updateState(service *swarm.Service) swarm.UpdateState {
	if service.UpdateStatus == nil {
		return ""
	}
	return service.UpdateStatus.State
}

func stopGrace(service *swarm.Service) time.Duration {
	if spec := service.Spec.TaskTemplate.ContainerSpec; spec != nil && spec.StopGracePeriod != nil {
		return *spec.StopGracePeriod
	}
	return 10 * time.Second
}

// runsSpec leaves placement out, because Swarm keeps a task whose node still qualifies.
func runsSpec(task swarm.Task, service *swarm.Service) bool {
	have, want := task.Spec, service.Spec.TaskTemplate
	have.Placement, want.Placement = nil, nil
	have.Runtime, want.Runtime = cmp.Or(have.Runtime, swarm.RuntimeContainer), cmp.Or(want.Runtime, swarm.RuntimeContainer)
	return reflect.DeepEqual(have, want)
}

func died(task swarm.Task) bool {
	return slices.Contains([]swarm.TaskState{swarm.TaskStateFailed, swarm.TaskStateRejected, swarm.TaskStateComplete}, task.Status.State)
}

func slotOf(task swarm.Task) string {
	if task.Slot == 0 {
		return task.NodeID
	}
	return fmt.Sprint(task.Slot)
}
