package swarm

import (
	"cmp"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/moby/moby/api/types/swarm"

	"github.com/truce-iac/truce/internal/optional"
	"github.com/truce-iac/truce/internal/rollout"
)

const (
	defaultMonitor   = 5 * time.Second
	orchestratorLag  = 2 * time.Second
	neverPlacedAfter = 3 * time.Second
	preparedWithin   = 3 * time.Second
	// Resources and ports can come free as old tasks stop.
	notFreedAfter = 15 * time.Second
)

// Observation is one reading of a service. Service is nil if there is none.
type Observation struct {
	At      time.Time
	Service *swarm.Service
	Tasks   []swarm.Task
	Nodes   []swarm.Node
}

// Judge follows one Swarm service. Success means that every wanted task runs the submitted spec,
// is healthy (Swarm keeps a task "starting" until it is) and stays so through the monitor window.
type Judge struct {
	// Submitted reports whether a spec is the one that was written. It is nil if nothing was: then
	// whatever the service holds is judged, and an old rollback is nobody's failure.
	Submitted func(swarm.Service) bool
	// Before is the last reading before the write. Its failures are not counted.
	Before Observation

	// Swarm keeps few dead tasks, so failures are remembered.
	failures      []swarm.Task
	stable, stuck rollout.Stopwatch
}

// sameTasks is a Judge.Submitted for a spec that is known exactly.
func sameTasks(spec swarm.ServiceSpec) func(swarm.Service) bool {
	return func(s swarm.Service) bool { return reflect.DeepEqual(s.Spec.TaskTemplate, spec.TaskTemplate) }
}

// Judge folds in the next observation.
func (j *Judge) Judge(o Observation) rollout.Verdict {
	if o.Service == nil {
		return rollout.Verdict{Outcome: rollout.Removed, Cause: &rollout.Cause{Kind: "removed", Summary: "someone removed the service", Next: "find out who, then deploy again"}}
	}
	s := survey(o)
	v := rollout.Verdict{Outcome: rollout.Waiting, Progress: s.progress(), Running: s.serving()}
	state, wrote := updateState(o.Service), j.Submitted != nil
	ours, asBefore := wrote && j.Submitted(*o.Service), j.Before.Service != nil && sameTasks(j.Before.Service.Spec)(*o.Service)
	rollingBack := wrote && strings.HasPrefix(string(state), "rollback")
	// Any later write, such as scaling, clears the status of a rollback that has happened.
	rolledBackUnseen := wrote && !ours && asBefore && !rollingBack
	// A rollback that comes after such a write undoes only that write.
	backToOurs := rollingBack && ours && !asBefore
	reverting := rollingBack && !backToOurs || rolledBackUnseen
	j.remember(o, reverting)
	v.Cause = j.cause(s, reverting)
	switch {
	case backToOurs && len(s.dead) > 0:
		v.Outcome = rollout.Failing
	case backToOurs:
		return j.judgeTasks(v, s, o.At)
	case state == swarm.UpdateStatePaused:
		v.Outcome = rollout.Paused
	case state == swarm.UpdateStateRollbackPaused:
		v.Outcome = rollout.RollbackPaused
	case rollingBack && state == swarm.UpdateStateRollbackCompleted, rolledBackUnseen:
		v.Outcome = j.rollbackOutcome(s, o.At)
		if v.Outcome == rollout.Waiting {
			return v
		}
	case reverting:
		v.Progress = "Swarm is rolling back: " + v.Progress
		return v
	case wrote && !ours:
		v.Outcome, v.Cause = rollout.Superseded, &rollout.Cause{Kind: "superseded",
			Summary: "someone else updated the service during the rollout", Next: "preview again to see how it differs from the stack"}
	default:
		return j.judgeTasks(v, s, o.At)
	}
	if v.Cause == nil {
		v.Cause = &rollout.Cause{Kind: "unknown", Summary: cmp.Or(optional.Or(o.Service.UpdateStatus, swarm.UpdateStatus{}).Message, "the service is back on its earlier spec"), Next: "look at: docker service ps --no-trunc " + o.Service.Spec.Name}
	}
	return v
}

// rollbackOutcome checks a rollback that Swarm calls completed. Swarm monitors only the tasks that its
// updater made, and a restart often gets there first.
func (j *Judge) rollbackOutcome(s slots, now time.Time) rollout.Outcome {
	isNew := func(task swarm.Task) bool {
		return !slices.ContainsFunc(j.Before.Tasks, func(t swarm.Task) bool { return t.ID == task.ID })
	}
	switch {
	case !s.complete() && slices.ContainsFunc(s.dead, isNew):
		return rollout.RollbackPaused
	case len(s.running)+s.prepared < s.wanted && j.stuck.Held("rolled back", now) < preparedWithin:
		return rollout.Waiting
	}
	return rollout.RolledBack
}

func (j *Judge) judgeTasks(v rollout.Verdict, s slots, now time.Time) rollout.Verdict {
	updating := slices.Contains([]swarm.UpdateState{swarm.UpdateStateUpdating, swarm.UpdateStateRollbackStarted}, updateState(s.service))
	switch {
	case s.complete():
		j.stuck = rollout.Stopwatch{}
		window := j.window(s, now)
		if j.stable.Held(s.identity(), now) >= window && !updating {
			v.Outcome, v.Cause = rollout.Healthy, nil
		} else {
			v.Progress += "; checking that they stay up"
		}
		return v
	case len(s.abandoned) > 0:
		if j.stuck.Held("abandoned", now) >= orchestratorLag {
			v.Outcome = rollout.Failing
		}
	case j.crashLooping() && !swarmMayYetRollBack(s.service):
		v.Outcome = rollout.Failing
	case s.unplaced != "":
		patience := neverPlacedAfter
		if rollout.ContainsAny(s.unplaced, "insufficient resources", "port already in use", "max replicas", "not available for new tasks") {
			patience = notFreedAfter + stopGrace(s.service)
		}
		if j.stuck.Held(s.unplaced, now) >= patience {
			v.Outcome = rollout.Unschedulable
		}
	default:
		j.stuck = rollout.Stopwatch{}
	}
	j.stable = rollout.Stopwatch{}
	return v
}

// window is how long the present tasks must be seen running.
func (j *Judge) window(s slots, now time.Time) time.Duration {
	monitor := defaultMonitor
	if config := s.service.Spec.UpdateConfig; config != nil && config.Monitor > 0 {
		monitor = config.Monitor
	}
	var window time.Duration
	for _, task := range s.running {
		var needed time.Duration
		if j.Submitted != nil && !j.existedBefore(task, swarm.TaskStateRunning) {
			needed = monitor
		}
		if failed, ok := s.lastFailure(task); ok {
			lived := max(monitor, failed.Status.Timestamp.Sub(failed.CreatedAt)+rollout.RecoveryMargin)
			// Only a quick death suggests a loop; a task that served for long says nothing about its successor.
			if lived < time.Minute {
				needed = lived
			}
		}
		// Swarm has itself monitored an update that it calls completed.
		if needed == monitor && updateState(s.service) == swarm.UpdateStateCompleted && len(j.failures) == 0 {
			needed = 0
		}
		if needed > 0 {
			firstSeen := now.Add(-j.stable.Held(s.identity(), now))
			window = max(window, needed-j.credit(task, firstSeen))
		}
	}
	return window
}

// credit is how long a task had run before it was first seen. The clocks may disagree, so a new
// task is credited with no more than the time since the write.
func (j *Judge) credit(task swarm.Task, firstSeen time.Time) time.Duration {
	age := max(0, firstSeen.Sub(task.Status.Timestamp))
	if j.Submitted != nil && !j.existedBefore(task, swarm.TaskStateRunning) {
		return min(age, firstSeen.Sub(j.Before.At))
	}
	return age
}

func (j *Judge) existedBefore(task swarm.Task, state swarm.TaskState) bool {
	return slices.ContainsFunc(j.Before.Tasks, func(t swarm.Task) bool { return t.ID == task.ID && t.Status.State == state })
}

// remember records new failures of the submitted spec, which a rollback has taken out of the service.
func (j *Judge) remember(o Observation, reverting bool) {
	for _, task := range o.Tasks {
		known := slices.ContainsFunc(j.failures, func(t swarm.Task) bool { return t.ID == task.ID })
		if died(task) && !known && !j.existedBefore(task, task.Status.State) && runsSpec(task, o.Service) != reverting {
			j.failures = append(j.failures, task)
		}
	}
}

func (j *Judge) crashLooping() bool {
	places := map[string]bool{}
	for _, task := range j.failures {
		places[slotOf(task)] = true
	}
	return len(j.failures) >= rollout.CrashesToGiveUp && len(j.failures) > len(places)
}

func (j *Judge) cause(s slots, reverting bool) *rollout.Cause {
	switch {
	case s.unplaced != "" && !reverting:
		return placementCause(s.unplaced)
	case len(j.failures) > 0:
		return taskCause(j.failures)
	case j.Submitted == nil && len(s.dead) > 0 && !s.complete(), len(s.abandoned) > 0:
		return taskCause(s.dead)
	}
	return nil
}

// swarmMayYetRollBack reports an update that tolerates some failures, and rolls back past them.
func swarmMayYetRollBack(service *swarm.Service) bool {
	config := service.Spec.UpdateConfig
	return updateState(service) == swarm.UpdateStateUpdating && config != nil && config.FailureAction == swarm.UpdateFailureActionRollback && config.MaxFailureRatio > 0
}
