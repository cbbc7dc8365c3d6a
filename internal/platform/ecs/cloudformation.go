package ecs

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	cfntypes "github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"github.com/truce-iac/truce/internal/platform"
)

// InCloudFormation lists the ECS services of a stack and of its nested stacks. cluster is for
// services whose ARN is of the old form, which names none.
func (c *Client) InCloudFormation(ctx context.Context, stack, cluster string) ([]platform.Address, error) {
	api := cloudformation.NewFromConfig(c.AWS.Config, func(o *cloudformation.Options) { o.BaseEndpoint = c.AWS.Endpoint(o.BaseEndpoint, "cloudformation") })
	var refs []platform.Address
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
				ref := platform.Address{Cluster: cmp.Or(cluster, "default"), Name: parts[len(parts)-1]}
				if len(parts) == 3 {
					ref.Cluster = parts[1]
				}
				refs = append(refs, ref)
			}
		}
	}
	return refs, nil
}
