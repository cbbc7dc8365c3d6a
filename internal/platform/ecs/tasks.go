package ecs

import (
	"context"
	"fmt"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"github.com/truce-iac/truce/internal/list"
	"github.com/truce-iac/truce/internal/rollout"
)

// listTasks returns the ARNs of the service's tasks that are meant to run, or to stop.
func (s *Service) listTasks(ctx context.Context, status types.DesiredStatus) ([]string, error) {
	return s.Client.listTasks(ctx, ecs.ListTasksInput{Cluster: &s.at.Cluster, ServiceName: &s.at.Name, DesiredStatus: status})
}

func (s *Service) describeTasks(ctx context.Context, arns []string) ([]types.Task, error) {
	return s.Client.describeTasks(ctx, s.at.Cluster, arns)
}

func (c *Client) listTasks(ctx context.Context, filter ecs.ListTasksInput) (arns []string, err error) {
	pages := ecs.NewListTasksPaginator(c.API, &filter)
	for pages.HasMorePages() {
		if err := c.taskReads.Wait(ctx); err != nil {
			return nil, err
		}
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, err
		}
		arns = append(arns, page.TaskArns...)
	}
	return arns, nil
}

func (c *Client) describeTasks(ctx context.Context, cluster string, arns []string) (tasks []types.Task, err error) {
	for chunk := range slices.Chunk(arns, tasksPerCall) {
		if err := c.taskReads.Wait(ctx); err != nil {
			return nil, err
		}
		out, err := c.API.DescribeTasks(ctx, &ecs.DescribeTasksInput{Cluster: &cluster, Tasks: chunk})
		if err != nil {
			return nil, err
		}
		tasks = append(tasks, out.Tasks...)
	}
	return tasks, nil
}

func (s *Service) tasks(ctx context.Context, status types.DesiredStatus) (tasks []types.Task, err error) {
	arns, err := s.listTasks(ctx, status)
	if err == nil {
		tasks, err = s.describeTasks(ctx, arns)
	}
	if err != nil {
		return nil, fmt.Errorf("reading the tasks of %s: %w", s.at.Name, err)
	}
	return tasks, nil
}

func (s *Service) runningTasks(ctx context.Context) ([]types.Task, error) {
	tasks, err := s.tasks(ctx, types.DesiredStatusRunning)
	return list.Filter(tasks, func(t types.Task) bool { return aws.ToString(t.LastStatus) == "RUNNING" }), err
}

// containerNamed returns an empty container if the task has none of the name.
func containerNamed(task types.Task, name string) types.Container {
	if at := slices.IndexFunc(task.Containers, func(c types.Container) bool { return aws.ToString(c.Name) == name }); at >= 0 {
		return task.Containers[at]
	}
	return types.Container{}
}

// countTasks takes a health that cannot be read for one that is not known to be good. That count is only for display.
func (s *Service) countTasks(ctx context.Context) rollout.Tasks {
	service := s.last.Service
	if service == nil {
		return rollout.Tasks{}
	}
	primary := Primary(service)
	running := int(primary.RunningCount)
	count := rollout.Tasks{Old: max(0, int(service.RunningCount)-running), New: running + int(primary.PendingCount), Wanted: int(service.DesiredCount), Healthy: running}
	if running > 0 && !Settled(service) {
		ctx, cancel := context.WithTimeout(ctx, rollout.EvidenceTimeout)
		defer cancel()
		count.Healthy = max(0, min(s.passingChecks(ctx, primary), running-s.unreadyTargets(ctx, service)))
	}
	return count
}

// passingChecks counts a deployment's running tasks whose container health checks, if they have any, have passed.
func (s *Service) passingChecks(ctx context.Context, d types.Deployment) int {
	definition, err := s.definition(ctx, aws.ToString(d.TaskDefinition))
	if err != nil {
		return 0
	}
	if !slices.ContainsFunc(definition.ContainerDefinitions, func(c types.ContainerDefinition) bool { return c.HealthCheck != nil && aws.ToBool(c.Essential) }) {
		return int(d.RunningCount)
	}
	tasks, _ := s.runningTasks(ctx)
	return len(list.Filter(tasks, func(t types.Task) bool {
		return aws.ToString(t.StartedBy) == aws.ToString(d.Id) && t.HealthStatus == types.HealthStatusHealthy
	}))
}

func (s *Service) unreadyTargets(ctx context.Context, service *types.Service) (most int) {
	for _, balancer := range list.Filter(service.LoadBalancers, func(b types.LoadBalancer) bool { return b.TargetGroupArn != nil }) {
		out, err := s.Client.BalancerAPI().DescribeTargetHealth(ctx, &elb.DescribeTargetHealthInput{TargetGroupArn: balancer.TargetGroupArn})
		if err != nil {
			return int(service.RunningCount)
		}
		most = max(most, len(list.Filter(out.TargetHealthDescriptions, func(t elbtypes.TargetHealthDescription) bool {
			return t.TargetHealth != nil && (t.TargetHealth.State == elbtypes.TargetHealthStateEnumInitial || t.TargetHealth.State == elbtypes.TargetHealthStateEnumUnhealthy)
		})))
	}
	return most
}
