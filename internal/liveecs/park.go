package liveecs

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	scaling "github.com/aws/aws-sdk-go-v2/service/applicationautoscaling"
	scalingtypes "github.com/aws/aws-sdk-go-v2/service/applicationautoscaling/types"
	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"

	"github.com/truce-iac/truce/internal/rollout"
)

// Tags on a service that record what parking took away, so that any machine can give it back.
const (
	TagPrefix        = "truce:"
	parkedCountTag   = TagPrefix + "parked-count"
	parkedScalingTag = TagPrefix + "parked-scaling"
	parkedCauseTag   = TagPrefix + "parked-cause"
	// A broken rollout completes once it wants no tasks, and ECS's history then calls it a success.
	brokenTag = TagPrefix + "broken-revision"
)

func tagOf(service *types.Service, key string) string {
	if service != nil {
		for _, tag := range service.Tags {
			if aws.ToString(tag.Key) == key {
				return aws.ToString(tag.Value)
			}
		}
	}
	return ""
}

// ParkedCount returns the count that a parked service had.
func ParkedCount(service *types.Service) (count int32, parked bool) {
	number, err := strconv.ParseInt(tagOf(service, parkedCountTag), 10, 32)
	return int32(number), err == nil
}

// ParkedCause returns the diagnosis that was kept when a service was parked.
func ParkedCause(service *types.Service) string { return tagOf(service, parkedCauseTag) }

// Park records a service's count and scaling state, suspends its scaling and sets its count to 0.
// The record is written first and a count of 0 never overwrites it, so Park can be repeated or interrupted.
func (c *Client) Park(ctx context.Context, ref Ref, service *types.Service, cause string) error {
	if service.SchedulingStrategy == types.SchedulingStrategyDaemon {
		return fmt.Errorf("%s is a daemon service, which has no count to set to 0", ref.Name)
	}
	target, err := c.scalingTarget(ctx, ref)
	if err != nil {
		return err
	}
	if _, parked := ParkedCount(service); !parked || service.DesiredCount > 0 {
		record := map[string]string{
			parkedCountTag: fmt.Sprint(service.DesiredCount), parkedCauseTag: tagText(cause),
			parkedScalingTag: cmp.Or(tagOf(service, parkedScalingTag), activeScaling(target)),
		}
		if !rollout.Settled(service) {
			record[brokenTag] = rollout.RevisionName(aws.ToString(service.TaskDefinition))
		}
		if err := c.setTags(ctx, service, record); err != nil {
			return err
		}
	}
	if target != nil {
		if err := c.setScaling(ctx, ref, ""); err != nil {
			return err
		}
	}
	return c.Update(ctx, ref, ecs.UpdateServiceInput{DesiredCount: aws.Int32(0)})
}

// Unpark resumes the scaling that Park suspended and removes the record. The caller restores the count first.
func (c *Client) Unpark(ctx context.Context, ref Ref, service *types.Service) error {
	if active := tagOf(service, parkedScalingTag); active != noScaling {
		target, err := c.scalingTarget(ctx, ref)
		if err == nil && target != nil {
			err = c.setScaling(ctx, ref, active)
		}
		if err != nil {
			return err
		}
	}
	_, err := c.API.UntagResource(ctx, &ecs.UntagResourceInput{ResourceArn: service.ServiceArn, TagKeys: []string{parkedCountTag, parkedScalingTag, parkedCauseTag}})
	if err != nil {
		return fmt.Errorf("removing the parking record of %s: %w", ref.Name, err)
	}
	return nil
}

func (c *Client) setTags(ctx context.Context, service *types.Service, tags map[string]string) error {
	input := &ecs.TagResourceInput{ResourceArn: service.ServiceArn}
	for key, value := range tags {
		input.Tags = append(input.Tags, types.Tag{Key: &key, Value: &value})
	}
	if _, err := c.API.TagResource(ctx, input); err != nil {
		return fmt.Errorf("tagging ECS service %s: %w", aws.ToString(service.ServiceName), err)
	}
	return nil
}

// tagText keeps what a tag's value may hold.
func tagText(text string) string {
	text = strings.Map(func(r rune) rune {
		if r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' || r >= '0' && r <= '9' || strings.ContainsRune(" +-=._:/@", r) {
			return r
		}
		return -1
	}, text)
	return text[:min(len(text), 255)]
}

const noScaling = "none"

// activeScaling names the kinds of scaling that are not suspended.
func activeScaling(target *scalingtypes.ScalableTarget) string {
	if target == nil {
		return noScaling
	}
	state := target.SuspendedState
	if state == nil {
		state = &scalingtypes.SuspendedState{}
	}
	var active []string
	for name, suspended := range map[string]*bool{"in": state.DynamicScalingInSuspended, "out": state.DynamicScalingOutSuspended, "scheduled": state.ScheduledScalingSuspended} {
		if !aws.ToBool(suspended) {
			active = append(active, name)
		}
	}
	if len(active) == 0 {
		return noScaling
	}
	slices.Sort(active)
	return strings.Join(active, " ")
}

func (c *Client) scalingAPI() *scaling.Client {
	return scaling.NewFromConfig(c.AWS.Config, func(o *scaling.Options) {
		o.BaseEndpoint = c.AWS.Endpoint(o.BaseEndpoint, "appautoscaling", "applicationautoscaling")
	})
}

// ScalingID is the service's name in Application Auto Scaling.
func (r Ref) ScalingID() string { return "service/" + r.ClusterName() + "/" + r.Name }

// Autoscaled reports whether Application Auto Scaling steers a service's count.
func (c *Client) Autoscaled(ctx context.Context, ref Ref) (bool, error) {
	target, err := c.scalingTarget(ctx, ref)
	return target != nil, err
}

func (c *Client) scalingTarget(ctx context.Context, ref Ref) (*scalingtypes.ScalableTarget, error) {
	pages := scaling.NewDescribeScalableTargetsPaginator(c.scalingAPI(), &scaling.DescribeScalableTargetsInput{
		ServiceNamespace: scalingtypes.ServiceNamespaceEcs, ResourceIds: []string{ref.ScalingID()},
	})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, fmt.Errorf("reading the autoscaling of %s: %w", ref.Name, err)
		}
		if len(page.ScalableTargets) > 0 {
			return &page.ScalableTargets[0], nil
		}
	}
	return nil, nil
}

// setScaling leaves out the capacity bounds: giving them would make AWS move the count inside them.
func (c *Client) setScaling(ctx context.Context, ref Ref, active string) error {
	suspended := func(kind string) *bool { return aws.Bool(!slices.Contains(strings.Fields(active), kind)) }
	_, err := c.scalingAPI().RegisterScalableTarget(ctx, &scaling.RegisterScalableTargetInput{
		ServiceNamespace: scalingtypes.ServiceNamespaceEcs, ResourceId: aws.String(ref.ScalingID()),
		ScalableDimension: scalingtypes.ScalableDimensionECSServiceDesiredCount,
		SuspendedState: &scalingtypes.SuspendedState{
			DynamicScalingInSuspended: suspended("in"), DynamicScalingOutSuspended: suspended("out"), ScheduledScalingSuspended: suspended("scheduled"),
		},
	})
	if err != nil {
		return fmt.Errorf("setting the autoscaling of %s: %w", ref.Name, err)
	}
	return nil
}
