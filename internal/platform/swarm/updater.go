package swarm

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/moby/moby/api/types/swarm"

	"github.com/truce-iac/truce/internal/list"
	"github.com/truce-iac/truce/internal/optional"
	"github.com/truce-iac/truce/internal/rollout"
	"github.com/truce-iac/truce/internal/units"
)

const letTasksFinish = "if the service is meant to finish, set $.updateConfig.failureAction: continue, or a job mode in $.mode"

func updateState(service *swarm.Service) swarm.UpdateState {
	return optional.Or(service.UpdateStatus, swarm.UpdateStatus{}).State
}

func inProgress(state swarm.UpdateState) bool {
	return state == swarm.UpdateStateUpdating || state == swarm.UpdateStateRollbackStarted
}

func isPaused(state swarm.UpdateState) bool {
	return state == swarm.UpdateStatePaused || state == swarm.UpdateStateRollbackPaused
}

// updaterConfig returns the settings that Swarm's updater works by now.
func updaterConfig(service *swarm.Service) swarm.UpdateConfig {
	config := service.Spec.UpdateConfig
	if updateState(service) == swarm.UpdateStateRollbackStarted {
		config = service.Spec.RollbackConfig
	}
	return optional.Or(config, swarm.UpdateConfig{Parallelism: 1})
}

func monitorOf(service *swarm.Service) time.Duration {
	return cmp.Or(optional.Or(service.Spec.UpdateConfig, swarm.UpdateConfig{}).Monitor, defaultMonitor)
}

// pace is the longest that a healthy update stands still by its own settings. After the last task, Swarm
// waits out the delay, and then monitors for at least that long again.
func pace(service *swarm.Service) time.Duration {
	delay := updaterConfig(service).Delay
	return stopGrace(service.Spec.TaskTemplate) + delay + max(delay, monitorOf(service))
}

// state corrects the update's state where Swarm's misleads. Swarm pauses for a task that finishes well,
// and never completes an update whose last task cannot start.
func (s slots) state() swarm.UpdateState {
	state := updateState(s.Service)
	going, done := swarm.UpdateStateUpdating, swarm.UpdateStateCompleted
	if state == swarm.UpdateStateRollbackStarted || state == swarm.UpdateStateRollbackPaused {
		going, done = swarm.UpdateStateRollbackStarted, swarm.UpdateStateRollbackCompleted
	}
	switch {
	case isPaused(state) && s.allFinished(), len(s.blocking()) > 0 && s.complete():
		return done
	case s.pausedByFinishing() && s.outdated == 0:
		return going
	}
	return state
}

func (s slots) pausedByFinishing() bool {
	return isPaused(updateState(s.Service)) && len(s.finished) > 0 && len(s.dead) == 0
}

// blocking lists the new tasks that will not start, and that Swarm's updater waits for without a time limit.
func (s slots) blocking() []swarm.Task {
	if !inProgress(updateState(s.Service)) {
		return nil
	}
	return slices.Concat(s.unfit, list.Filter(s.lost, func(t swarm.Task) bool {
		return runsSpec(t, s.Service) && t.Status.State != swarm.TaskStateRunning
	}))
}

// hung reports an updater that has slots left to update, and whose every worker is blocked.
func (s slots) hung() bool {
	workers := int(updaterConfig(s.Service).Parallelism)
	return s.outdated > 0 && s.starting == 0 && workers > 0 && len(s.blocking()) >= workers
}

func (s slots) hungCause() *rollout.Cause {
	blocking := s.blocking()
	cause := &rollout.Cause{Kind: "node", Next: "a new update gets past it: make sure that the other nodes can take the tasks"}
	summary := "Swarm's updater hangs on " + s.nodesOf(blocking)
	if len(s.unfit) > 0 {
		cause.Kind, cause.Evidence = "placement", s.unfit[0].Status.Err
		cause.Next = "keep the service off that node with $.placement.constraints, or set $.updateConfig.parallelism: 0"
		summary += ", where " + obstacleOf(cause.Evidence).onNode
	}
	cause.Summary = fmt.Sprintf("%s; it has not reached %s", summary, units.Count(s.outdated, "task"))
	return cause
}

func (s slots) pausedByFinishingCause() *rollout.Cause {
	return &rollout.Cause{Kind: "finished", Evidence: s.Service.UpdateStatus.Message, Next: letTasksFinish, Summary: fmt.Sprintf(
		"Swarm paused the update when a task finished with exit code 0, so %d of %d tasks have not run the new version", s.outdated, s.wanted)}
}

// swarmMayYetRollBack reports an update that tolerates some failures, and rolls back past them.
func swarmMayYetRollBack(service *swarm.Service) bool {
	config := service.Spec.UpdateConfig
	return updateState(service) == swarm.UpdateStateUpdating && config != nil && config.FailureAction == swarm.UpdateFailureActionRollback && config.MaxFailureRatio > 0
}
