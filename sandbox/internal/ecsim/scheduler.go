package ecsim

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
)

const (
	tick       = 100 * time.Millisecond
	retryDelay = time.Second
	// A crash loop that a test has left behind must not use up the machine.
	slowRetryAfter, slowRetryDelay = 60, 30 * time.Second
	// A failed deployment stays listed for long enough that a watcher sees it.
	failedLinger     = 3 * time.Second
	unhealthyLinger  = 2 * time.Second
	keptStoppedTasks = 300
)

// Run schedules tasks until the context ends, and then waits for them to stop.
func (e *ECS) Run(ctx context.Context) {
	defer e.runs.Wait()
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(tick):
		}
		e.mu.Lock()
		for _, s := range e.Services {
			if *s.Status != inactive {
				e.reconcile(ctx, s)
			}
		}
		e.mu.Unlock()
	}
}

func (e *ECS) reconcile(ctx context.Context, s *service) {
	s.stopUnhealthyTargets()
	s.tripBreaker()
	s.stopSurplus()
	if *s.Status == draining {
		if s.census().occupying == 0 {
			s.Status, s.Rollouts = new(inactive), nil
		}
		return
	}
	e.launchMissing(ctx, s)
	s.retireDeployments()
	s.reportSteadyState()
}

// census sorts the tasks that are meant to run by whether the primary deployment started them.
type census struct {
	own, old   []*task
	ownHealthy int
	// occupying also counts the tasks that are on their way out.
	occupying int
}

func (s *service) census() census {
	var c census
	for _, t := range s.tasks {
		if *t.LastStatus != stopped {
			c.occupying++
		}
		switch {
		case *t.DesiredStatus == stopped:
		case t.rollout != s.Rollouts[0]:
			c.old = append(c.old, t)
		default:
			c.own = append(c.own, t)
			if t.healthy {
				c.ownHealthy++
			}
		}
	}
	return c
}

// bounds are the fewest healthy tasks and the most tasks that a deployment may have.
func (s *service) bounds() (least, most int) {
	desired, limits := int(s.DesiredCount), s.DeploymentConfiguration
	return (desired*int(*limits.MinimumHealthyPercent) + 99) / 100, max(desired, desired*int(*limits.MaximumPercent)/100)
}

// stopSurplus stops tasks beyond the count, old tasks that are replaced, and old tasks that are in the way.
func (s *service) stopSurplus() {
	c, desired := s.census(), int(s.DesiredCount)
	keepOld := desired - c.ownHealthy
	if least, most := s.bounds(); len(c.own) < desired && s.Rollouts[0].RolloutState != types.DeploymentRolloutStateFailed {
		keepOld = min(keepOld, max(most-desired, least-c.ownHealthy))
	}
	var healthyOld int
	for _, t := range c.old {
		if t.healthy {
			healthyOld++
		}
	}
	surplus := slices.Concat(beyond(c.own, desired), beyond(c.old, min(keepOld, healthyOld)))
	for _, t := range surplus {
		t.stop(types.TaskStopCodeServiceSchedulerInitiated, "Scaling activity initiated by (deployment "+*t.rollout.Id+")")
	}
	s.reportStopped(surplus)
}

// beyond returns the tasks to stop so that only the given number stay. Healthy and older tasks stay first.
func beyond(tasks []*task, keep int) []*task {
	var healthy, others []*task
	for _, t := range tasks {
		if t.healthy {
			healthy = append(healthy, t)
		} else {
			others = append(others, t)
		}
	}
	return slices.Concat(healthy, others)[min(max(keep, 0), len(tasks)):]
}

func (s *service) stopUnhealthyTargets() {
	for _, t := range s.tasks {
		if t.unhealthy == nil || *t.DesiredStatus == stopped || time.Since(*t.StartedAt) < unhealthyLinger {
			continue
		}
		var groups []string
		for _, balancer := range t.targetGroups() {
			groups = append(groups, "(target-group "+*balancer.TargetGroupArn+")")
			s.event("(task %s) (port %d) is unhealthy in %s due to (reason %s).",
				t.id, *balancer.ContainerPort, groups[len(groups)-1], t.unhealthy.Description)
		}
		t.stop(types.TaskStopCodeServiceSchedulerInitiated, "Task failed ELB health checks in "+strings.Join(groups, " "))
		s.reportStopped([]*task{t})
		t.rollout.countFailure()
	}
}

func (s *service) reportStopped(tasks []*task) {
	if len(tasks) > 0 {
		s.event("has stopped %d running tasks: %s.", len(tasks), listTasks(tasks))
	}
}

func listTasks(tasks []*task) string {
	names := make([]string, len(tasks))
	for i, t := range tasks {
		names[i] = "(task " + t.id + ")"
	}
	return strings.Join(names, " ")
}

func (d *deployment) countFailure() {
	d.FailedTasks++
	d.retryAt = time.Now().Add(retryDelay)
	if d.FailedTasks > slowRetryAfter {
		d.retryAt = time.Now().Add(slowRetryDelay)
	}
}

func (e *ECS) launchMissing(ctx context.Context, s *service) {
	d, c := s.Rollouts[0], s.census()
	missing := int(s.DesiredCount) - len(c.own)
	if missing <= 0 || d.RolloutState == types.DeploymentRolloutStateFailed || time.Now().Before(d.retryAt) {
		return
	}
	_, most := s.bounds()
	room := most - c.occupying
	if nothingMoves := c.occupying == c.ownHealthy+len(c.old); room <= 0 && nothingMoves {
		s.complain(d, "was unable to stop or start tasks during a deployment because of the service deployment configuration. "+
			"Update the minimumHealthyPercent or maximumPercent value and try again.")
	}

	var started []*task
	definition := e.Definitions[*d.TaskDefinition].TaskDefinition
	for range min(missing, room) {
		script := e.scriptFor(s, definition)
		if refusal := script.Unplaced; refusal != nil {
			s.complain(d, refusal.Event)
			d.retryAt = time.Now().Add(retryDelay)
			if refusal.CountsAsFailure {
				d.countFailure()
			}
			break
		}
		started = append(started, e.startTask(ctx, s, definition, script))
	}
	if len(started) > 0 {
		s.event("has started %d tasks: %s.", len(started), listTasks(started))
	}
}

func breakerThreshold(desired int32) int32 { return min(max((desired+1)/2, 3), 200) }

// tripBreaker fails the primary deployment and goes back to the last that completed.
// A rollback is in progress again, so if it fails too there is nothing further to go back to.
func (s *service) tripBreaker() {
	d, breaker := s.Rollouts[0], s.DeploymentConfiguration.DeploymentCircuitBreaker
	if !breaker.Enable || d.RolloutState != types.DeploymentRolloutStateInProgress || d.FailedTasks < breakerThreshold(s.DesiredCount) {
		return
	}
	d.enter(types.DeploymentRolloutStateFailed, "ECS deployment circuit breaker: tasks failed to start.")
	s.event("(deployment %s) deployment failed: tasks failed to start.", *d.Id)
	if !breaker.Rollback {
		return
	}
	good := s.lastCompleted()
	if good == nil {
		s.event("(deployment %s) No rollback candidate was found to run the rollback.", *d.Id)
		return
	}
	good.FailedTasks = 0
	good.enter(types.DeploymentRolloutStateInProgress, "ECS deployment circuit breaker: rolling back to deploymentId %s.", *good.Id)
	s.event("rolling back to deployment %s.", *good.Id)
	good.Settings.restore(&s.Service)
	s.promote(good)
	s.moveHistory(types.ServiceDeploymentStatusInProgress, types.ServiceDeploymentStatusRollbackInProgress)
}

func (s *service) lastCompleted() *deployment {
	for _, d := range s.Rollouts {
		if d.RolloutState == types.DeploymentRolloutStateCompleted {
			return d
		}
	}
	return nil
}

// retireDeployments drops replaced deployments that have no task left, but keeps a rollback's candidate
// until the primary is healthy.
func (s *service) retireDeployments() {
	current, candidate := s.Rollouts[0], s.lastCompleted()
	if s.census().ownHealthy == int(s.DesiredCount) {
		candidate = nil
	}
	s.Rollouts = slices.DeleteFunc(s.Rollouts, func(d *deployment) bool {
		lingers := d.RolloutState == types.DeploymentRolloutStateFailed && time.Since(*d.UpdatedAt) < failedLinger
		return d != current && d != candidate && !lingers &&
			!slices.ContainsFunc(s.tasks, func(t *task) bool { return t.rollout == d && *t.LastStatus != stopped })
	})
}

func (s *service) reportSteadyState() {
	d, c, desired := s.Rollouts[0], s.census(), int(s.DesiredCount)
	wasSteady := s.steady
	s.steady = len(s.Rollouts) == 1 && c.ownHealthy == desired && c.occupying == desired
	if !s.steady || wasSteady {
		return
	}
	if d.RolloutState == types.DeploymentRolloutStateInProgress {
		d.enter(types.DeploymentRolloutStateCompleted, "ECS deployment %s completed.", *d.Id)
		s.event("(deployment %s) deployment completed.", *d.Id)
		s.moveHistory(types.ServiceDeploymentStatusInProgress, types.ServiceDeploymentStatusSuccessful)
		s.moveHistory(types.ServiceDeploymentStatusRollbackInProgress, types.ServiceDeploymentStatusRollbackSuccessful)
	}
	s.event("has reached a steady state.")
}
