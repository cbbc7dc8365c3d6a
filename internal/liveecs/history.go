package liveecs

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	cfntypes "github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"

	"github.com/truce-iac/truce/internal/rollout"
)

// PreviousGood returns the newest revision, other than the service's own, that rolled out well, or "".
func (c *Client) PreviousGood(ctx context.Context, ref Ref, service *types.Service) (string, error) {
	current := aws.ToString(service.TaskDefinition)
	if good := rollout.GoodRevision(service); good != "" && good != current {
		return good, nil
	}
	// ECS lists deployments newest first, and keeps them for 90 days.
	input := &ecs.ListServiceDeploymentsInput{Cluster: &ref.Cluster, Service: &ref.Name, Status: []types.ServiceDeploymentStatus{types.ServiceDeploymentStatusSuccessful}}
	for {
		page, err := c.API.ListServiceDeployments(ctx, input)
		if err != nil {
			return "", fmt.Errorf("reading the deployments of %s: %w", ref.Name, err)
		}
		for _, deployment := range page.ServiceDeployments {
			out, err := c.API.DescribeServiceRevisions(ctx, &ecs.DescribeServiceRevisionsInput{ServiceRevisionArns: []string{aws.ToString(deployment.TargetServiceRevisionArn)}})
			if err != nil {
				return "", fmt.Errorf("reading the deployments of %s: %w", ref.Name, err)
			}
			for _, revision := range out.ServiceRevisions {
				if arn := aws.ToString(revision.TaskDefinition); arn != current && rollout.RevisionName(arn) != tagOf(service, brokenTag) {
					return arn, nil
				}
			}
		}
		if input.NextToken = page.NextToken; aws.ToString(input.NextToken) == "" {
			return "", nil
		}
	}
}

// InCloudFormation lists the ECS services of a stack and of its nested stacks. cluster is for
// services whose ARN is of the old form, which names none.
func (c *Client) InCloudFormation(ctx context.Context, stack, cluster string) ([]Ref, error) {
	api := cloudformation.NewFromConfig(c.AWS.Config, func(o *cloudformation.Options) { o.BaseEndpoint = c.AWS.Endpoint(o.BaseEndpoint, "cloudformation") })
	var refs []Ref
	for pages := cloudformation.NewListStackResourcesPaginator(api, &cloudformation.ListStackResourcesInput{StackName: &stack}); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, fmt.Errorf("reading CloudFormation stack %s: %w", stack, err)
		}
		for _, member := range page.StackResourceSummaries {
			id := aws.ToString(member.PhysicalResourceId)
			if id == "" || member.ResourceStatus == cfntypes.ResourceStatusDeleteComplete {
				continue
			}
			switch parts := strings.Split(id, "/"); aws.ToString(member.ResourceType) {
			case "AWS::CloudFormation::Stack":
				nested, err := c.InCloudFormation(ctx, id, cluster)
				if err != nil {
					return nil, err
				}
				refs = append(refs, nested...)
			case "AWS::ECS::Service":
				ref := Ref{Cluster: cmp.Or(cluster, "default"), Name: parts[len(parts)-1]}
				if len(parts) == 3 {
					ref.Cluster = parts[1]
				}
				refs = append(refs, ref)
			}
		}
	}
	return refs, nil
}
