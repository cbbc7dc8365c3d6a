package front

import (
	"context"
	"encoding/base64"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"

	"github.com/truce-iac/truce/sandbox/internal/ecsim"
)

var agentCluster = regexp.MustCompile(`ECS_CLUSTER=([\w-]+)`)

// listAgents plays the ECS agent: the instances of a capacity provider's group are in the cluster that
// their user data names.
func (f *Front) listAgents(_ context.Context, region ecsim.Region, in *ecs.ListContainerInstancesInput) (*ecs.ListContainerInstancesOutput, error) {
	cluster, out := path.Base(aws.ToString(in.Cluster)), &ecs.ListContainerInstancesOutput{}
	for form := (url.Values{}); ; {
		var page scalingGroups
		if err := f.query(region, "autoscaling", "DescribeAutoScalingGroups", form, &page); err != nil {
			return nil, err
		}
		for _, group := range page.Groups {
			if slices.Contains(group.TagKeys, "AmazonECSManaged") && f.clusterOf(region, group) == cluster {
				for _, id := range group.Instances {
					out.ContainerInstanceArns = append(out.ContainerInstanceArns, "arn:aws:ecs:"+string(region)+":123456789012:container-instance/"+cluster+"/"+id)
				}
			}
		}
		form.Set("NextToken", page.NextToken)
		if page.NextToken == "" {
			break
		}
	}
	if len(out.ContainerInstanceArns) == 0 {
		return nil, ecsim.ErrNotHeld
	}
	return out, nil
}

func (f *Front) clusterOf(region ecsim.Region, group scalingGroup) string {
	var version struct {
		UserData string `xml:"launchTemplateVersionSet>item>launchTemplateData>userData"`
	}
	err := f.query(region, "ec2", "DescribeLaunchTemplateVersions", url.Values{"LaunchTemplateId": {group.Template}, "LaunchTemplateVersion.1": {group.Version}}, &version)
	script, _ := base64.StdEncoding.DecodeString(version.UserData)
	if match := agentCluster.FindSubmatch(script); err == nil && match != nil {
		return string(match[1])
	}
	return ""
}

func describeAgents(_ context.Context, _ ecsim.Region, in *ecs.DescribeContainerInstancesInput) (*ecs.DescribeContainerInstancesOutput, error) {
	out := &ecs.DescribeContainerInstancesOutput{}
	for _, arn := range in.ContainerInstances {
		id := path.Base(arn)
		if !strings.HasPrefix(id, "i-") {
			return nil, ecsim.ErrNotHeld
		}
		out.ContainerInstances = append(out.ContainerInstances, types.ContainerInstance{ContainerInstanceArn: &arn, Ec2InstanceId: &id, AgentConnected: true, Status: aws.String("ACTIVE")})
	}
	return out, nil
}
