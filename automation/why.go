package automation

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/truce-iac/truce/internal/liveecs"
	"github.com/truce-iac/truce/internal/rollout"
	"github.com/truce-iac/truce/stacks"
)

// Why diagnoses services, and changes nothing. It fails with ExitRollout if one is unhealthy.
func (d *Driver) Why(ctx context.Context, target Target) (*Result, error) {
	return d.with(ctx, target.Stack, func(s *session) error {
		l := s.live(ctx)
		services, err := l.resolve(ctx, target)
		if err != nil {
			return err
		}
		if err := l.diagnose(ctx, services); err != nil {
			return err
		}
		if len(services) == 0 {
			s.result.Notes = append(s.result.Notes, "the stack has no ECS service")
		}
		if slices.ContainsFunc(s.result.Rollouts, Rollout.Failed) {
			return failf(ExitRollout, "not healthy")
		}
		return nil
	})
}

func (l *live) diagnose(ctx context.Context, services []stacks.Service) error {
	for _, service := range services {
		diagnose := l.diagnoseSwarm
		if service.Platform == "ecs" {
			diagnose = l.diagnoseECS
		}
		report, err := diagnose(ctx, service)
		if err != nil {
			return err
		}
		l.result.Rollouts = append(l.result.Rollouts, report)
	}
	return nil
}

func absent(service stacks.Service) Rollout {
	return Rollout{Service: service.Key, Target: service.Name, Outcome: rollout.Removed, Cause: &rollout.Cause{
		Kind: "removed", Summary: "there is no such service", Next: "check the name, and the region or Docker host",
	}}
}

func (l *live) diagnoseSwarm(ctx context.Context, service stacks.Service) (Rollout, error) {
	client, err := l.swarm()
	if err != nil {
		return Rollout{}, err
	}
	observed, err := client.Observe(ctx, service.Name)
	if err != nil || observed.Service == nil {
		return absent(service), err
	}
	verdict := (&rollout.SwarmJudge{Before: observed}).Judge(observed)
	verdict.Cause = cmp.Or(verdict.Cause, rollout.SwarmLastFailure(observed))
	report := verdict.Report(service.Key, l.place(service), imageOf(observed.Service.Spec), 0)
	if status := observed.Service.UpdateStatus; status != nil {
		report.Details = append(report.Details, "last update: "+status.Message)
	}
	client.AddEvidence(ctx, &report, &l.secrets)
	return report, nil
}

func (l *live) diagnoseECS(ctx context.Context, service stacks.Service) (Rollout, error) {
	client, err := l.ecs()
	if err != nil {
		return Rollout{}, err
	}
	observed, err := (&liveecs.Observer{Client: client, Ref: refOf(service), Always: true}).Observe(ctx)
	if err != nil || observed.Service == nil {
		return absent(service), err
	}
	revision := aws.ToString(observed.Service.TaskDefinition)
	judge := rollout.ECSJudge{Before: observed.Service}
	if definition, err := client.Definition(ctx, revision); err == nil {
		judge.Task = &definition.TaskDefinition
	}
	verdict := judge.Judge(observed)
	verdict.Cause = cmp.Or(verdict.Cause, rollout.ECSLastFailure(observed))
	report := verdict.Report(service.Key, l.place(service), cmp.Or(rollout.RevisionName(revision), service.Name), 0)
	if count, parked := liveecs.ParkedCount(observed.Service); parked {
		report.Outcome, report.Cause = rollout.Parked, cmp.Or(report.Cause, &rollout.Cause{Kind: "parked", Summary: liveecs.ParkedCause(observed.Service)})
		report.Details = append(report.Details, fmt.Sprintf("it had %d tasks; the next successful up, or unstick --undo, restores them", count))
	} else if events := observed.Service.Events; report.Failed() && report.Cause == nil && len(events) > 0 {
		report.Details = append(report.Details, verdict.Progress, "last event: "+aws.ToString(events[0].Message))
	}
	client.AddEvidence(ctx, &report, observed, &l.secrets)
	return report, nil
}
