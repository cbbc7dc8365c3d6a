package fake

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	scaling "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	ssmtypes "github.com/aws/aws-sdk-go-v2/service/ssm/types"

	"github.com/truce-iac/truce/internal/list"
)

// group is an Auto Scaling group whose instances serve, and join any cluster, at once.
type group struct{ scaling.AutoScalingGroup }

func (g *group) template() *scaling.LaunchTemplateSpecification {
	if g.MixedInstancesPolicy != nil {
		return g.MixedInstancesPolicy.LaunchTemplate.LaunchTemplateSpecification
	}
	return g.LaunchTemplate
}

func (g *group) isCurrent(i scaling.Instance) bool {
	return *i.LaunchTemplate.Version == *g.template().Version
}

func (g *group) view(c *Cloud) *View {
	version, _ := strconv.Atoi(*g.template().Version)
	running := len(list.Filter(g.Instances, g.isCurrent))
	return &View{
		Name: *g.AutoScalingGroupName, Image: c.templates[*g.template().LaunchTemplateId][version-1],
		Replicas: int(*g.DesiredCapacity), Running: running, Outgoing: len(g.Instances) - running,
	}
}

func (g *group) edit(_ *Cloud, to View) { g.DesiredCapacity = new(int32(to.Replicas)) }

func (g *group) tick(c *Cloud) {
	g.Instances = slices.Clone(g.Instances[:min(len(g.Instances), int(*g.DesiredCapacity))])
	for len(g.Instances) < int(*g.DesiredCapacity) {
		g.Instances = append(g.Instances, scaling.Instance{
			InstanceId: new(c.newID("i-")), LifecycleState: scaling.LifecycleStateInService, HealthStatus: aws.String("Healthy"), LaunchTemplate: g.template(),
		})
	}
}

func (g *group) set(in inputs, desired int32) {
	g.MinSize, g.MaxSize = new(int32(in.number("minSize"))), new(int32(in.number("maxSize")))
	g.DesiredCapacity = new(min(max(desired, *g.MinSize), *g.MaxSize))
	g.LaunchTemplate = &scaling.LaunchTemplateSpecification{LaunchTemplateId: new(in.text("launchTemplate.id")), Version: new(in.text("launchTemplate.version"))}
	if mixed := in.at("mixedInstancesPolicy.launchTemplate.launchTemplateSpecification"); !mixed.IsNull() {
		g.LaunchTemplate, g.MixedInstancesPolicy = nil, &scaling.MixedInstancesPolicy{LaunchTemplate: &scaling.LaunchTemplate{
			LaunchTemplateSpecification: &scaling.LaunchTemplateSpecification{LaunchTemplateId: new(mixed.text("launchTemplateId")), Version: new(mixed.text("version"))},
		}}
	}
}

var groupProvider = provider{
	replacedBy: []string{"name"},
	create: func(j job, r *record) error {
		in := inputsOf(r.Inputs)
		return j.call("CreateAutoScalingGroup", func() error {
			r.ID = in.text("name")
			g := &group{scaling.AutoScalingGroup{AutoScalingGroupName: new(r.ID), CreatedTime: new(j.stamp())}}
			g.set(in, int32(in.number("desiredCapacity")))
			j.write(Provider, r.ID, func() { j.services[r.ID] = g })
			return nil
		})
	},
	update: func(j job, old, r *record) error {
		in := inputsOf(r.Inputs)
		return j.call("UpdateAutoScalingGroup", func() error {
			g := j.services[r.ID].(*group)
			desired := *g.DesiredCapacity
			if wanted := in.number("desiredCapacity"); wanted != inputsOf(old.Inputs).number("desiredCapacity") {
				desired = int32(wanted)
			}
			j.write(Provider, r.ID, func() { g.set(in, desired) })
			return nil
		})
	},
	remove: func(j job, r *record) error {
		j.locked(func() { j.write(Provider, r.ID, func() { j.services[r.ID].edit(j.Cloud, View{}) }) })
		return j.call("DeleteAutoScalingGroup", func() error {
			j.write(Provider, r.ID, func() { delete(j.services, r.ID) })
			return nil
		})
	},
	read: func(c *Cloud, r *record) (map[string]any, bool) {
		if view := c.viewOf(r.ID); view != nil {
			return map[string]any{"desiredCapacity": view.Replicas}, true
		}
		return nil, false
	},
}

var templateProvider = provider{
	replacedBy: []string{"name"},
	create: func(j job, r *record) error {
		j.locked(func() { r.ID = j.newID("lt-") })
		return addTemplateVersion(j, nil, r)
	},
	update: addTemplateVersion,
}

func addTemplateVersion(j job, _, r *record) error {
	return j.call("CreateLaunchTemplateVersion", func() error {
		j.templates[r.ID] = append(j.templates[r.ID], inputsOf(r.Inputs).text("imageId"))
		r.computed = map[string]any{"latestVersion": len(j.templates[r.ID])}
		return nil
	})
}

func (c *Cloud) answerFleets(input any) (any, error) {
	var groups []scaling.AutoScalingGroup
	var ids []string
	for _, s := range c.services {
		if g, ok := s.(*group); ok {
			groups = append(groups, g.AutoScalingGroup)
			ids = append(ids, list.Map[[]string](g.Instances, func(i scaling.Instance) string { return *i.InstanceId })...)
		}
	}
	switch in := input.(type) {
	case *autoscaling.DescribeAutoScalingGroupsInput:
		return &autoscaling.DescribeAutoScalingGroupsOutput{AutoScalingGroups: list.Filter(groups, func(g scaling.AutoScalingGroup) bool {
			return slices.Contains(in.AutoScalingGroupNames, *g.AutoScalingGroupName)
		})}, nil
	case *autoscaling.StartInstanceRefreshInput:
		g := c.services[*in.AutoScalingGroupName].(*group)
		c.write(Truce, *in.AutoScalingGroupName, func() { g.Instances = list.Filter(g.Instances, g.isCurrent) })
		return &autoscaling.StartInstanceRefreshOutput{InstanceRefreshId: new(c.newID("refresh"))}, nil
	case *autoscaling.DescribeInstanceRefreshesInput:
		return &autoscaling.DescribeInstanceRefreshesOutput{}, nil
	case *autoscaling.DescribeScalingActivitiesInput:
		return &autoscaling.DescribeScalingActivitiesOutput{}, nil
	case *ec2.DescribeInstancesInput:
		return &ec2.DescribeInstancesOutput{Reservations: []ec2types.Reservation{{Instances: list.Map[[]ec2types.Instance](ids, func(id string) ec2types.Instance {
			return ec2types.Instance{InstanceId: &id, PrivateIpAddress: aws.String("192.0.2.1"), State: &ec2types.InstanceState{Name: ec2types.InstanceStateNameRunning}}
		})}}}, nil
	case *ec2.DescribeImagesInput:
		return &ec2.DescribeImagesOutput{Images: []ec2types.Image{{RootDeviceName: aws.String("/dev/xvda")}}}, nil
	case *ssm.GetParameterInput:
		return &ssm.GetParameterOutput{Parameter: &ssmtypes.Parameter{Value: aws.String("ami-0123456789abcdef0")}}, nil
	case *ecs.ListContainerInstancesInput:
		return &ecs.ListContainerInstancesOutput{ContainerInstanceArns: ids}, nil
	case *ecs.DescribeContainerInstancesInput:
		return &ecs.DescribeContainerInstancesOutput{ContainerInstances: list.Map[[]types.ContainerInstance](ids, func(id string) types.ContainerInstance {
			return types.ContainerInstance{Ec2InstanceId: &id, AgentConnected: true, Status: aws.String("ACTIVE")}
		})}, nil
	}
	return nil, fmt.Errorf("trucetest does not answer %T", input)
}
