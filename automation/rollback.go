package automation

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/moby/moby/api/types/swarm"

	"github.com/truce-iac/truce/internal/problem"
	"github.com/truce-iac/truce/internal/rollout"
	"github.com/truce-iac/truce/stacks"
)

// RollbackOptions adjusts Rollback.
type RollbackOptions struct {
	// Confirm is shown what will change. Nil means yes.
	Confirm func(*Result) bool
	// To names an ECS revision, as family:5, in place of the previous good one.
	To string
}

// retreat is a rollback that is ready to start.
type retreat struct {
	from, to string
	start    func() error
	watch    rollout.Watch
	evidence func(*Rollout)
}

// Rollback puts one service back on its previous good version, keeps its count, and watches it.
func (d *Driver) Rollback(ctx context.Context, target Target, options RollbackOptions) (*Result, error) {
	return d.with(ctx, target.Stack, func(s *session) error {
		if target.CloudFormation != "" {
			return problem.Errorf("rollback takes one service: KEY, --cluster C --service S, or --swarm-service S")
		}
		l := s.live(ctx)
		services, err := l.resolve(ctx, target)
		if err != nil {
			return err
		}
		service, prepare := services[0], l.retreatOnSwarm
		if service.Platform == "ecs" {
			prepare = l.retreatOnECS
		}
		r, err := prepare(ctx, service, options.To)
		if err != nil {
			return err
		}
		s.result.Resources = []Resource{{Key: service.Key, Kind: service.Platform + " service", Op: Update, Fields: []FieldChange{{Field: "version", From: r.from, To: r.to}}}}
		if !s.confirmed(options.Confirm) {
			return errDeclined
		}
		if err := r.start(); err != nil {
			return err
		}
		s.result.Resources[0].Done = true
		if target.Key != "" {
			s.result.Notes = append(s.result.Notes, nextUp(service))
		}
		r.watch.Show = func(line string) { s.tell(service.Key, line) }
		began := time.Now()
		verdict, err := r.watch.Run(ctx)
		if err != nil {
			return err
		}
		report := verdict.Report(service.Key, l.place(service), r.to, time.Since(began))
		r.evidence(&report)
		if s.result.Rollouts = []Rollout{report}; report.Failed() {
			return failf(ExitRollout, "the rollback failed")
		}
		return nil
	})
}

func nextUp(service stacks.Service) string {
	if owner := service.Owners["taskDefinition"]; owner != "" {
		return "the next up keeps this revision, because " + owner + " owns the task definition"
	}
	if owner := service.Owners["image"]; owner != "" {
		return "the next up keeps this image, because " + owner + " owns it, and sets every other field as the stack declares"
	}
	return "the next up deploys what the stack declares again; to stay on this version, edit the stack first"
}

func (l *live) retreatOnECS(ctx context.Context, declared stacks.Service, to string) (*retreat, error) {
	client, err := l.ecs()
	if err != nil {
		return nil, err
	}
	ref := refOf(declared)
	service, err := client.Service(ctx, ref)
	if err != nil || service == nil {
		return nil, cmp.Or(err, fmt.Errorf("there is no service %s in cluster %s", ref.Name, ref.Cluster))
	}
	if to == "" {
		if to, err = client.PreviousGood(ctx, ref, service); err != nil || to == "" {
			return nil, cmp.Or(err, fmt.Errorf("ECS knows no earlier good revision of %s; name one with --to family:N", ref.Name))
		}
	}
	definition, err := client.Definition(ctx, to)
	if err != nil {
		return nil, err
	}
	judge := rollout.ECSJudge{Revision: aws.ToString(definition.TaskDefinitionArn), Before: service, Task: &definition.TaskDefinition}
	var last rollout.ECSObservation
	return &retreat{
		from: rollout.RevisionName(aws.ToString(service.TaskDefinition)), to: rollout.RevisionName(judge.Revision),
		start:    func() error { return client.Update(ctx, ref, ecs.UpdateServiceInput{TaskDefinition: &judge.Revision}) },
		evidence: func(report *Rollout) { client.AddEvidence(ctx, report, last, &l.secrets) },
		watch:    client.Watch(ref, &judge, declared.Timeout, &last),
	}, nil
}

func (l *live) retreatOnSwarm(ctx context.Context, declared stacks.Service, to string) (*retreat, error) {
	if to != "" {
		return nil, problem.Errorf("--to is for ECS; Swarm keeps only the previous spec")
	}
	client, err := l.swarm()
	if err != nil {
		return nil, err
	}
	before, err := client.Observe(ctx, declared.Name)
	switch service := before.Service; {
	case err != nil:
		return nil, err
	case service == nil:
		return nil, fmt.Errorf("there is no service %s", declared.Name)
	case service.PreviousSpec == nil || reflect.DeepEqual(service.PreviousSpec.TaskTemplate, service.Spec.TaskTemplate):
		return nil, fmt.Errorf("Swarm holds no earlier version of %s: it keeps one spec, which scaling and rollbacks use up; deploy the version that you want", declared.Name) //nolint:staticcheck // a name
	case rollout.SwarmSpecFailed(before, *service.PreviousSpec):
		return nil, fmt.Errorf("the previous version of %s (%s) failed too; deploy the version that you want", declared.Name, imageOf(*service.PreviousSpec))
	}
	// Swarm's own rollback would take the count back too.
	spec := *before.Service.PreviousSpec
	spec.Mode = before.Service.Spec.Mode
	judge := rollout.SwarmJudge{Before: before, Submitted: rollout.SameTasks(spec)}
	return &retreat{
		from: imageOf(before.Service.Spec), to: imageOf(spec) + " as before the last update",
		start:    func() error { return client.Update(ctx, before.Service, spec, swarm.RegistryAuthFromPreviousSpec) },
		evidence: func(report *Rollout) { client.AddEvidence(ctx, report, &l.secrets) },
		watch:    client.Watch(declared.Name, &judge, declared.Timeout, &rollout.SwarmObservation{}),
	}, nil
}
