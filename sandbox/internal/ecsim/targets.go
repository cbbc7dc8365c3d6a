package ecsim

import (
	"cmp"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
)

// Target is a task as its target group sees it.
type Target struct {
	ID                         string
	Port                       int32
	State, Reason, Description string
}

// TargetsOf lists the tasks in a target group. It reports false if no service uses the group.
func (e *ECS) TargetsOf(groupARN string) (targets []Target, used bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, s := range e.Services {
		for _, balancer := range s.LoadBalancers {
			used = used || aws.ToString(balancer.TargetGroupArn) == groupARN && *s.Status != inactive
		}
		for _, t := range s.tasks {
			for _, balancer := range t.targetGroups() {
				if *balancer.TargetGroupArn == groupARN && *t.LastStatus == running {
					targets = append(targets, t.target(*balancer.ContainerPort))
				}
			}
		}
	}
	slices.SortFunc(targets, func(a, b Target) int { return cmp.Compare(a.ID, b.ID) })
	return targets, used || len(targets) > 0
}

func (t *task) target(port int32) Target {
	target := Target{ID: cmp.Or(t.address, instanceID), Port: port}
	switch {
	case *t.DesiredStatus == stopped:
		target.State, target.Reason, target.Description = "draining", "Target.DeregistrationInProgress", "Target deregistration is in progress"
	case t.unhealthy != nil:
		target.State, target.Reason, target.Description = "unhealthy", t.unhealthy.Reason, t.unhealthy.Description
	case t.healthy:
		target.State = "healthy"
	default:
		target.State, target.Reason, target.Description = "initial", "Elb.RegistrationInProgress", "Target registration is in progress"
	}
	return target
}
