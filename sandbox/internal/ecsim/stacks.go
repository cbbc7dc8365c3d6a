package ecsim

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
)

// stackDeclaration is what a CloudFormation stack last said of a service.
type stackDeclaration struct {
	Name, TaskDefinition string
	DesiredCount         int32
}

// SyncStack takes over the services and task definitions among the resources that moto's CloudFormation
// made, and deletes the services that the stack no longer has.
func (e *ECS) SyncStack(ctx context.Context, region Region, stack string, physicalIDs []string) error {
	for _, kind := range []struct {
		prefix string
		adopt  func(arn string) error
	}{
		{"task-definition/", func(arn string) error { return e.adoptDefinition(ctx, region, arn) }},
		{"service/", func(arn string) error { return e.adoptService(ctx, region, stack, arn) }},
	} {
		for _, arn := range physicalIDs {
			if !strings.HasPrefix(arn, region.arn(kind.prefix)) {
				continue
			}
			if err := kind.adopt(arn); err != nil {
				return fmt.Errorf("take over %s: %w", arn, err)
			}
		}
	}

	e.mu.Lock()
	defer e.mu.Unlock()
	for arn, s := range e.Services {
		if s.Region == region && s.Stack != nil && s.Stack.Name == stack && !slices.Contains(physicalIDs, arn) {
			s.drain()
		}
	}
	return nil
}

func (e *ECS) adoptDefinition(ctx context.Context, region Region, arn string) error {
	stored, err := e.store.DescribeTaskDefinition(ctx, &ecs.DescribeTaskDefinitionInput{TaskDefinition: &arn}, region.option)
	if err != nil {
		return err
	}
	d := withDefaults(*stored.TaskDefinition)
	if err := validateDefinition(d); err != nil {
		return err
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.Definitions[arn] == nil {
		e.Definitions[arn] = &definition{TaskDefinition: d}
	}
	return nil
}

func (e *ECS) adoptService(ctx context.Context, region Region, stack, arn string) error {
	cluster := new(strings.Split(arn, "/")[1])
	found, err := e.store.DescribeServices(ctx, &ecs.DescribeServicesInput{Cluster: cluster, Services: []string{arn}}, region.option)
	if err != nil {
		return err
	}
	if len(found.Services) == 0 || found.Services[0].TaskDefinition == nil {
		return errNoService
	}
	stored := found.Services[0]
	declared := stackDeclaration{Name: stack, TaskDefinition: *stored.TaskDefinition, DesiredCount: stored.DesiredCount}

	e.mu.Lock()
	defer e.mu.Unlock()
	d := e.findDefinition(region, declared.TaskDefinition)
	if d == nil {
		return refused("TaskDefinition not found.")
	}
	s := e.Services[arn]
	if s == nil || *s.Status != active {
		in := &ecs.CreateServiceInput{Cluster: cluster, ServiceName: stored.ServiceName}
		s = &service{Region: region, Service: newSettings(region, in, &types.Cluster{ClusterArn: stored.ClusterArn})}
		e.Services[arn] = s
	}
	// Like CloudFormation, leave the service alone unless its declaration changed.
	if s.Stack != nil && *s.Stack == declared {
		return nil
	}
	s.Stack, s.DesiredCount = &declared, declared.DesiredCount
	if s.TaskDefinition == nil || *s.TaskDefinition != *d.TaskDefinitionArn {
		s.TaskDefinition = d.TaskDefinitionArn
		s.deploy()
	}
	return nil
}
