package swarm

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/moby/moby/api/types/swarm"

	"github.com/truce-iac/truce/internal/platform"
	"github.com/truce-iac/truce/internal/rollout"
	"github.com/truce-iac/truce/internal/swarmspec"
)

// standing says how the newest rollout stands in the last reading, in the terms of platform.Snapshot.
func (s *Service) standing() (rolling, failed, rollsBack bool) {
	slots := survey(s.Before)
	if isJob(slots.Service) {
		return !slots.complete() && !slots.jobFailed(), slots.jobFailed(), false
	}
	state := slots.state()
	rolling = inProgress(state) || state == "" && s.isUpdating()
	rollsBack = state == swarm.UpdateStateUpdating && updaterConfig(slots.Service).FailureAction == swarm.UpdateFailureActionRollback
	return rolling, isPaused(state), rollsBack
}

// NeedsRetry reports a service that will not recover by itself, or that has nothing to lose by a restart.
func (s *Service) NeedsRetry() bool { return needsRetry(s.Before) }

func needsRetry(o Observation) bool {
	if o.Service == nil {
		return false
	}
	s := survey(o)
	if isJob(o.Service) {
		return s.jobFailed()
	}
	// A new update gets past a node that is down, but would hang on an unfit one again.
	stuck := isPaused(s.state()) || len(s.abandoned)+len(s.stranded) > 0 || s.hung() && len(s.unfit) == 0
	return stuck || !s.complete() && len(s.running)+len(s.unconfirmed) == 0 && len(s.unrecovered()) > 0
}

// Status implements platform.Service.
func (s *Service) Status(context.Context) (platform.Status, error) {
	service := s.Before.Service
	if service == nil {
		return platform.Absent(platform.Address{Name: s.name}), nil
	}
	slots, image := survey(s.Before), imageOf(service.Spec)
	verdict := (&Judge{Before: s.Before}).Judge(s.Before)
	if isJob(service) && slots.jobFailed() {
		// A watch looks twice before it says so, but this is the only look.
		verdict.Outcome = rollout.Failing
	}
	if update := service.UpdateStatus; update != nil {
		verdict.Details = append(verdict.Details, "last update: "+update.Message)
	}
	status := platform.Status{Verdict: verdict, State: slots.stateWord(verdict), Wanted: slots.wanted, Image: image, Target: image}
	if stopped := swarmspec.StoppedFor(service.Spec); stopped != nil {
		status.State, status.Verdict.Outcome = "stopped", rollout.Unschedulable
		status.Verdict.Cause = &rollout.Cause{
			Kind: "stopped", Summary: "Truce stopped it to make " + strings.Join(slices.Sorted(maps.Values(stopped.Names)), " and ") + " again",
			Next: "if that update is no longer running, run truce up",
		}
	}
	for _, tasks := range slots.images {
		status.Running += tasks
	}
	return status, nil
}

func (s slots) stateWord(v rollout.Verdict) string {
	switch state, job := s.state(), isJob(s.Service); {
	case job && s.jobFailed():
		return "failed"
	case isPaused(state):
		return "paused"
	case inProgress(state), job && !s.complete() && v.Cause == nil:
		return "rolling"
	case v.Outcome != rollout.Healthy:
		return "degraded"
	case state == swarm.UpdateStateRollbackCompleted:
		return "rolled back"
	case v.Finished:
		return "completed"
	}
	return "steady"
}
