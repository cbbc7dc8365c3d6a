package automation

import (
	"cmp"
	"context"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/service/ecs"

	"github.com/truce-iac/truce/internal/liveecs"
	"github.com/truce-iac/truce/internal/problem"
	"github.com/truce-iac/truce/internal/rollout"
	"github.com/truce-iac/truce/internal/units"
	"github.com/truce-iac/truce/stacks"
)

// Unstick diagnoses ECS services, records each one's count on it, suspends its autoscaling and sets the
// count to 0, which lets a hanging deployment finish. Of a CloudFormation stack it takes only the
// unhealthy services. confirm is shown the diagnosis first; nil means yes.
func (d *Driver) Unstick(ctx context.Context, target Target, confirm func(*Result) bool) (*Result, error) {
	return d.with(ctx, target.Stack, func(s *session) error {
		l := s.live(ctx)
		client, services, err := l.resolveECS(ctx, target)
		if err == nil {
			err = l.diagnose(ctx, services)
		}
		if err != nil {
			return err
		}
		var stuck []int
		for i, report := range s.result.Rollouts {
			if report.Outcome == rollout.Removed && target.CloudFormation == "" {
				return problem.Errorf("there is no service %s in cluster %s; check the names and the region", services[i].Name, services[i].Cluster)
			}
			if report.Outcome != rollout.Removed && (report.Failed() || target.CloudFormation == "") {
				stuck = append(stuck, i)
				s.warn(report.Service + ": unstick stops every task, and leaves the service out of sync with what declares it")
			}
		}
		if len(stuck) == 0 {
			s.result.Notes = append(s.result.Notes, "no service is stuck")
			return nil
		}
		if !s.confirmed(confirm) {
			return errDeclined
		}
		for _, i := range stuck {
			if err := l.park(ctx, client, services[i], s.result.Rollouts[i]); err != nil {
				return err
			}
		}
		return nil
	})
}

func (l *live) park(ctx context.Context, client *liveecs.Client, declared stacks.Service, diagnosis Rollout) error {
	service, err := client.Service(ctx, refOf(declared))
	if err != nil || service == nil {
		return cmp.Or(err, fmt.Errorf("%s was deleted meanwhile", declared.Name))
	}
	cause := cmp.Or(diagnosis.Cause, &rollout.Cause{}).Summary
	if err := client.Park(ctx, refOf(declared), service, l.secrets.Text(cause)); err != nil {
		return err
	}
	had, parked := liveecs.ParkedCount(service)
	if !parked || service.DesiredCount > 0 {
		had = service.DesiredCount
	}
	l.result.Notes = append(l.result.Notes, fmt.Sprintf("%s: parked at 0 tasks; it had %d. Mend the cause, then run truce up, or deploy your own way and run truce unstick --undo", declared.Key, had))
	return nil
}

// Restore undoes Unstick: it gives parked services their count and their autoscaling back.
func (d *Driver) Restore(ctx context.Context, target Target) (*Result, error) {
	return d.with(ctx, target.Stack, func(s *session) error {
		client, services, err := s.live(ctx).resolveECS(ctx, target)
		if err != nil {
			return err
		}
		for _, declared := range services {
			service, err := client.Service(ctx, refOf(declared))
			if err != nil {
				return err
			}
			wanted, parked := liveecs.ParkedCount(service)
			if !parked {
				s.result.Notes = append(s.result.Notes, declared.Key+": not parked")
				continue
			}
			// A count that someone has set since then stands.
			wanted = cmp.Or(service.DesiredCount, wanted)
			if err := client.Update(ctx, refOf(declared), ecs.UpdateServiceInput{DesiredCount: &wanted}); err != nil {
				return err
			}
			if err := client.Unpark(ctx, refOf(declared), service); err != nil {
				return err
			}
			s.result.Notes = append(s.result.Notes, fmt.Sprintf("%s: restored to %s, and any autoscaling resumed", declared.Key, units.Count(int(wanted), "task")))
		}
		return nil
	})
}

func (l *live) resolveECS(ctx context.Context, target Target) (*liveecs.Client, []stacks.Service, error) {
	services, err := l.resolve(ctx, target)
	if err != nil {
		return nil, nil, err
	}
	if len(services) > 0 && services[0].Platform != "ecs" {
		return nil, nil, problem.Errorf("unstick is for ECS; for a Swarm service use truce rollback")
	}
	client, err := l.ecs()
	return client, services, err
}
