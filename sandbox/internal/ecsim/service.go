package ecsim

import (
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
)

type service struct {
	types.Service
	Region      Region
	ClientToken string
	// Rollouts has the primary deployment first.
	Rollouts []*deployment
}

type deployment struct {
	types.Deployment
	Settings taskSettings
}

// deploy replaces the deployment at once: no task is run.
func (s *service) deploy(now time.Time) {
	id := fmt.Sprintf("ecs-svc/%019d", rand.Int64())
	s.Rollouts = []*deployment{{Settings: taskSettingsOf(s.Service), Deployment: types.Deployment{
		Id: &id, Status: new(primary), TaskDefinition: s.TaskDefinition, CreatedAt: &now, UpdatedAt: &now,
		LaunchType: s.LaunchType, NetworkConfiguration: s.NetworkConfiguration,
		RolloutState: types.DeploymentRolloutStateCompleted, RolloutStateReason: new("ECS deployment " + id + " completed."),
	}}}
}

func (s *service) drain() { s.Status, s.DesiredCount, s.Rollouts = new(inactive), 0, nil }

func (s *service) describe(withTags bool) types.Service {
	described := s.Service
	described.RunningCount, described.Events, described.Deployments = s.DesiredCount, []types.ServiceEvent{}, []types.Deployment{}
	for _, d := range s.Rollouts {
		counted := d.Deployment
		counted.DesiredCount, counted.RunningCount = s.DesiredCount, s.DesiredCount
		described.Deployments = append(described.Deployments, counted)
	}
	if !withTags {
		described.Tags = nil
	}
	return described
}
