package automation

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
	"github.com/moby/moby/api/types/swarm"
	"golang.org/x/sync/errgroup"

	"github.com/truce-iac/truce/internal/liveecs"
	"github.com/truce-iac/truce/internal/props"
	"github.com/truce-iac/truce/internal/rollout"
	"github.com/truce-iac/truce/internal/units"
	"github.com/truce-iac/truce/stacks"
)

// ServiceStatus is what one service runs now.
type ServiceStatus struct {
	Key      string `json:"key"`
	Platform string `json:"platform"`
	Name     string `json:"name"`
	Running  int    `json:"running"`
	Wanted   int    `json:"wanted"`
	Image    string `json:"image,omitempty"`
	Revision string `json:"revision,omitempty"`
	// State is steady, rolling, degraded, failed, paused, rolled back, parked or missing.
	State   string            `json:"state"`
	Healthy bool              `json:"healthy"`
	Owners  map[string]string `json:"owners,omitempty"`
}

// Status reads every service of a stack. It fails with ExitRollout if one is unhealthy.
func (d *Driver) Status(ctx context.Context, stack string) (*Result, error) {
	return d.with(ctx, stack, func(s *session) error {
		l := s.live(ctx)
		services, err := l.services(ctx, "aws:", "docker:")
		if err != nil {
			return err
		}
		rows := make([]ServiceStatus, len(services))
		reads, ctx := errgroup.WithContext(ctx)
		for i, service := range services {
			rows[i] = ServiceStatus{Key: service.Key, Platform: service.Platform, Name: service.Name, State: "missing", Owners: service.Owners}
			read := l.swarmStatus
			if service.Platform == "ecs" {
				read = l.ecsStatus
			}
			reads.Go(func() error { return read(ctx, service, &rows[i]) })
		}
		if err := reads.Wait(); err != nil {
			return err
		}
		s.result.Services = rows
		if n := len(slices.DeleteFunc(slices.Clone(rows), func(row ServiceStatus) bool { return row.Healthy })); n > 0 {
			return failf(ExitRollout, "%d of %s not healthy; ask: truce why KEY", n, units.Count(len(rows), "service"))
		}
		return nil
	})
}

func (l *live) ecsStatus(ctx context.Context, declared stacks.Service, row *ServiceStatus) error {
	client, err := l.ecs()
	if err != nil {
		return err
	}
	service, err := client.Service(ctx, refOf(declared))
	if err != nil || service == nil {
		return err
	}
	row.Running, row.Wanted = int(service.RunningCount), int(service.DesiredCount)
	primary := rollout.Primary(service)
	switch _, parked := liveecs.ParkedCount(service); {
	case parked:
		row.State = "parked"
	case primary.RolloutState == types.DeploymentRolloutStateFailed:
		row.State = "failed"
	case rollout.Settled(service):
		row.State, row.Healthy = "steady", true
	case primary.RolloutState == types.DeploymentRolloutStateInProgress || len(service.Deployments) > 1:
		row.State, row.Healthy = "rolling", row.Running >= row.Wanted && primary.FailedTasks == 0
	default:
		row.State = "degraded"
	}
	if service.TaskDefinition == nil {
		return nil
	}
	definition, err := client.Definition(ctx, *service.TaskDefinition)
	if err != nil {
		return err
	}
	row.Revision = rollout.RevisionName(*service.TaskDefinition)
	row.Image = strings.Join(props.Each[[]string](definition.ContainerDefinitions, func(c types.ContainerDefinition) string { return rollout.ShortImage(aws.ToString(c.Image)) }), ", ")
	return nil
}

func (l *live) swarmStatus(ctx context.Context, declared stacks.Service, row *ServiceStatus) error {
	client, err := l.swarm()
	if err != nil {
		return err
	}
	observed, err := client.Observe(ctx, declared.Name)
	if err != nil || observed.Service == nil {
		return err
	}
	row.Running, row.Wanted, row.Healthy = rollout.SwarmCounts(observed)
	row.Image = imageOf(observed.Service.Spec)
	switch props.Or(observed.Service.UpdateStatus, swarm.UpdateStatus{}).State {
	case swarm.UpdateStatePaused, swarm.UpdateStateRollbackPaused:
		row.State, row.Healthy = "paused", false
	case swarm.UpdateStateUpdating, swarm.UpdateStateRollbackStarted:
		row.State = "rolling"
	case swarm.UpdateStateRollbackCompleted:
		row.State = "rolled back"
	default:
		if row.State = "degraded"; row.Healthy {
			row.State = "steady"
		}
	}
	return nil
}

func imageOf(spec swarm.ServiceSpec) string {
	return rollout.ShortImage(cmp.Or(spec.TaskTemplate.ContainerSpec, &swarm.ContainerSpec{}).Image)
}
