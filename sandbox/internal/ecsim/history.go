package ecsim

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
)

// ListServiceDeployments lists the deployments that completed, newest first. No others are kept.
func (e *ECS) ListServiceDeployments(_ context.Context, region Region, in *ecs.ListServiceDeploymentsInput) (*ecs.ListServiceDeploymentsOutput, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	s := e.Services[region.serviceARN(in.Cluster, *in.Service)]
	if s == nil {
		return nil, refused("Service not found.")
	}
	var revisions []string
	for i := range slices.Backward(s.Completed) {
		revisions = append(revisions, strings.Replace(*s.ServiceArn, ":service/", ":service-revision/", 1)+"/"+strconv.Itoa(i))
	}
	listed, next, err := page(revisions, in.NextToken, in.MaxResults, 20)
	out := &ecs.ListServiceDeploymentsOutput{NextToken: next}
	for _, arn := range listed {
		out.ServiceDeployments = append(out.ServiceDeployments, types.ServiceDeploymentBrief{
			ServiceArn: s.ServiceArn, Status: types.ServiceDeploymentStatusSuccessful, TargetServiceRevisionArn: &arn,
		})
	}
	return out, err
}

// DescribeServiceRevisions gives the task definition of each.
func (e *ECS) DescribeServiceRevisions(_ context.Context, _ Region, in *ecs.DescribeServiceRevisionsInput) (*ecs.DescribeServiceRevisionsOutput, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	out := &ecs.DescribeServiceRevisionsOutput{}
	for _, arn := range in.ServiceRevisionArns {
		s := e.Services[strings.Replace(strings.TrimSuffix(arn, "/"+shortName(arn)), ":service-revision/", ":service/", 1)]
		if i, err := strconv.Atoi(shortName(arn)); err == nil && s != nil && i >= 0 && i < len(s.Completed) {
			out.ServiceRevisions = append(out.ServiceRevisions, types.ServiceRevision{ServiceRevisionArn: &arn, ServiceArn: s.ServiceArn, TaskDefinition: new(s.Completed[i])})
		} else {
			out.Failures = append(out.Failures, missing(arn))
		}
	}
	return out, nil
}
