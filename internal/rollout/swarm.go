package rollout

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/moby/moby/api/types/swarm"
)

const (
	defaultMonitor = 5 * time.Second
	// A task must outlive its failed predecessor by this much to count as recovered.
	recoveryMargin   = 2 * time.Second
	crashesToGiveUp  = 3
	orchestratorLag  = 2 * time.Second
	neverPlacedAfter = 3 * time.Second
	preparedWithin   = 3 * time.Second
	// Resources and ports can come free as old tasks stop.
	notFreedAfter = 15 * time.Second
)

// SwarmObservation is one reading of a service. Service is nil if there is none.
type SwarmObservation struct {
	At      time.Time
	Service *swarm.Service
	Tasks   []swarm.Task
	Nodes   []swarm.Node
}

// SwarmJudge follows one Swarm service. Success means that every wanted task runs the submitted spec,
// is healthy (Swarm keeps a task "starting" until it is) and stays so through the monitor window.
type SwarmJudge struct {
	// Submitted reports whether a spec is the one that was written. It is nil if nothing was: then
	// whatever the service holds is judged, and an old rollback is nobody's failure.
	Submitted func(swarm.Service) bool
	// Before is the last reading before the write. Its failures are not counted.
	Before SwarmObservation

	// Swarm keeps few dead tasks, so failures are remembered.
	failures      []swarm.Task
	stable, stuck stopwatch
}

// SameTasks is a SwarmJudge.Submitted for a spec that is known exactly.
func SameTasks(spec swarm.ServiceSpec) func(swarm.Service) bool {
	return func(s swarm.Service) bool { return reflect.DeepEqual(s.Spec.TaskTemplate, spec.TaskTemplate) }
}

// Judge folds in the next observation.
func (j *SwarmJudge) Judge(o SwarmObservation) Verdict {
	if o.Service == nil {
		return Verdict{Outcome: Removed, Cause: &Cause{Kind: "removed", Summary: "someone removed the service", Next: "find out who, then deploy again"}}
	}
	s := survey(o)
	v := Verdict{Outcome: Waiting, Progress: s.progress(), Running: s.serving()}
	state, wrote := updateState(o.Service), j.Submitted != nil
	reverting := wrote && strings.HasPrefix(string(state), "rollback")
	j.remember(o, reverting)
	v.Cause = j.cause(s, reverting)

	switch {
	case state == swarm.UpdateStatePaused:
		v.Outcome = Paused
	case state == swarm.UpdateStateRollbackPaused:
		v.Outcome = RollbackPaused
	case reverting && state == swarm.UpdateStateRollbackCompleted:
		if v.Outcome = j.rollbackOutcome(s, o.At); v.Outcome == Waiting {
			return v
		}
	case reverting:
		v.Progress = "Swarm is rolling back: " + v.Progress
		return v
	case wrote && !j.Submitted(*o.Service):
		v.Outcome, v.Cause = Superseded, &Cause{Kind: "superseded",
			Summary: "someone else updated the service during the rollout", Next: "preview again to see how it differs from the stack"}
	default:
		return j.judgeTasks(v, s, o.At)
	}
	if v.Cause == nil {
		v.Cause = &Cause{Kind: "unknown", Summary: o.Service.UpdateStatus.Message, Next: "look at: docker service ps --no-trunc " + o.Service.Spec.Name}
	}
	return v
}

// rollbackOutcome checks a rollback that Swarm calls completed. Swarm monitors only the tasks that its
// updater made, and a restart often gets there first.
func (j *SwarmJudge) rollbackOutcome(s slots, now time.Time) Outcome {
	isNew := func(task swarm.Task) bool {
		return !slices.ContainsFunc(j.Before.Tasks, func(t swarm.Task) bool { return t.ID == task.ID })
	}
	switch {
	case !s.complete() && slices.ContainsFunc(s.dead, isNew):
		return RollbackPaused
	case len(s.running)+s.prepared < s.wanted && j.stuck.held("rolled back", now) < preparedWithin:
		return Waiting
	}
	return RolledBack
}

func (j *SwarmJudge) judgeTasks(v Verdict, s slots, now time.Time) Verdict {
	updating := slices.Contains([]swarm.UpdateState{swarm.UpdateStateUpdating, swarm.UpdateStateRollbackStarted}, updateState(s.service))
	switch {
	case s.complete():
		j.stuck = stopwatch{}
		window := j.window(s, now)
		if j.stable.held(s.identity(), now) >= window && !updating {
			v.Outcome, v.Cause = Healthy, nil
		} else {
			v.Progress += "; checking that they stay up"
		}
		return v
	case len(s.abandoned) > 0:
		if j.stuck.held("abandoned", now) >= orchestratorLag {
			v.Outcome = Failing
		}
	case j.crashLooping() && !swarmMayYetRollBack(s.service):
		v.Outcome = Failing
	case s.unplaced != "":
		patience := neverPlacedAfter
		if containsAny(s.unplaced, "insufficient resources", "port already in use", "max replicas", "not available for new tasks") {
			patience = notFreedAfter + stopGrace(s.service)
		}
		if j.stuck.held(s.unplaced, now) >= patience {
			v.Outcome = Unschedulable
		}
	default:
		j.stuck = stopwatch{}
	}
	j.stable = stopwatch{}
	return v
}

// window is how long the present tasks must be seen running.
func (j *SwarmJudge) window(s slots, now time.Time) time.Duration {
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
			lived := max(monitor, failed.Status.Timestamp.Sub(failed.CreatedAt)+recoveryMargin)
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
			firstSeen := now.Add(-j.stable.held(s.identity(), now))
			window = max(window, needed-j.credit(task, firstSeen))
		}
	}
	return window
}

// credit is how long a task had run before it was first seen. The clocks may disagree, so a new
// task is credited with no more than the time since the write.
func (j *SwarmJudge) credit(task swarm.Task, firstSeen time.Time) time.Duration {
	age := max(0, firstSeen.Sub(task.Status.Timestamp))
	if j.Submitted != nil && !j.existedBefore(task, swarm.TaskStateRunning) {
		return min(age, firstSeen.Sub(j.Before.At))
	}
	return age
}

func (j *SwarmJudge) existedBefore(task swarm.Task, state swarm.TaskState) bool {
	return slices.ContainsFunc(j.Before.Tasks, func(t swarm.Task) bool { return t.ID == task.ID && t.Status.State == state })
}

// remember records new failures of the submitted spec, which a rollback has taken out of the service.
func (j *SwarmJudge) remember(o SwarmObservation, reverting bool) {
	for _, task := range o.Tasks {
		known := slices.ContainsFunc(j.failures, func(t swarm.Task) bool { return t.ID == task.ID })
		if died(task) && !known && !j.existedBefore(task, task.Status.State) && runsSpec(task, o.Service) != reverting {
			j.failures = append(j.failures, task)
		}
	}
}

func (j *SwarmJudge) crashLooping() bool {
	places := map[string]bool{}
	for _, task := range j.failures {
		places[slotOf(task)] = true
	}
	return len(j.failures) >= crashesToGiveUp && len(j.failures) > len(places)
}

func (j *SwarmJudge) cause(s slots, reverting bool) *Cause {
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

// SwarmNeedsRetry reports a service that will not recover by itself, or that has nothing to lose by a restart.
func SwarmNeedsRetry(o SwarmObservation) bool {
	if o.Service == nil {
		return false
	}
	s, state := survey(o), updateState(o.Service)
	return state == swarm.UpdateStatePaused || state == swarm.UpdateStateRollbackPaused ||
		len(s.abandoned) > 0 || s.wanted > 0 && len(s.running) == 0 && len(s.dead) > 0
}

// SwarmLastFailure explains the newest dead task of any spec, or returns nil.
func SwarmLastFailure(o SwarmObservation) *Cause {
	dead := slices.DeleteFunc(slices.Clone(o.Tasks), func(t swarm.Task) bool { return !died(t) })
	if len(dead) == 0 {
		return nil
	}
	return taskCause(dead)
}

// SwarmCounts returns how many tasks run, of any spec, how many are wanted, and whether that is enough.
func SwarmCounts(o SwarmObservation) (running, wanted int, enough bool) {
	s := survey(o)
	for _, n := range s.images {
		running += n
	}
	return running, s.wanted, running >= s.wanted && s.unplaced == ""
}

// SwarmSpecFailed reports that the newest task of a spec died.
func SwarmSpecFailed(o SwarmObservation, spec swarm.ServiceSpec) bool {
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

// swarmMayYetRollBack reports an update that tolerates some failures, and rolls back past them.
func swarmMayYetRollBack(service *swarm.Service) bool {
	config := service.Spec.UpdateConfig
	return updateState(service) == swarm.UpdateStateUpdating && config != nil && config.FailureAction == swarm.UpdateFailureActionRollback && config.MaxFailureRatio > 0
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
