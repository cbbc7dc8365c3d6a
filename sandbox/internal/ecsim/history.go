package ecsim

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
)

// serviceDeployment is an entry in a service's history. Every deployment has one, however it ended:
// https://docs.aws.amazon.com/AmazonECS/latest/developerguide/service-deployment.html
type serviceDeployment struct {
	TaskDefinition string
	CreatedAt      time.Time
	Status         types.ServiceDeploymentStatus
}

// moveHistory gives the newest entry another status, if it has the given one.
func (s *service) moveHistory(from, to types.ServiceDeploymentStatus) {
	if last := len(s.History) - 1; last >= 0 && s.History[last].Status == from {
		s.History[last].Status = to
	}
}

// ListServiceDeploymentsInput is the SDK's, with times as they are on the wire.
type ListServiceDeploymentsInput struct {
	ecs.ListServiceDeploymentsInput
	CreatedAt struct{ After float64 }
}

// ListServiceDeployments lists a service's deployments, newest first.
func (e *ECS) ListServiceDeployments(_ context.Context, region Region, in *ListServiceDeploymentsInput) (*ecs.ListServiceDeploymentsOutput, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	s := e.Services[region.serviceARN(in.Cluster, *in.Service)]
	if s == nil {
		return nil, refused("Service not found.")
	}
	var revisions []string
	for i, d := range slices.Backward(s.History) {
		if float64(d.CreatedAt.UnixMicro())/1e6 > in.CreatedAt.After && (len(in.Status) == 0 || slices.Contains(in.Status, d.Status)) {
			revisions = append(revisions, strings.Replace(*s.ServiceArn, ":service/", ":service-revision/", 1)+"/"+strconv.Itoa(i))
		}
	}
	listed, next, err := page(revisions, in.NextToken, in.MaxResults, 20)
	out := &ecs.ListServiceDeploymentsOutput{NextToken: next}
	for _, arn := range listed {
		i, _ := strconv.Atoi(shortName(arn))
		out.ServiceDeployments = append(out.ServiceDeployments, types.ServiceDeploymentBrief{
			ServiceArn: s.ServiceArn, Status: s.History[i].Status, CreatedAt: new(s.History[i].CreatedAt), TargetServiceRevisionArn: &arn,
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
		if i, err := strconv.Atoi(shortName(arn)); err == nil && s != nil && i >= 0 && i < len(s.History) {
			out.ServiceRevisions = append(out.ServiceRevisions, types.ServiceRevision{ServiceRevisionArn: &arn, ServiceArn: s.ServiceArn, TaskDefinition: new(s.History[i].TaskDefinition)})
		} else {
			out.Failures = append(out.Failures, missing(arn))
		}
	}
	return out, nil
}
