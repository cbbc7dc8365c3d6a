package fleet

import (
	"context"
	"fmt"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	"github.com/aws/aws-sdk-go-v2/service/ecs"
	ecstypes "github.com/aws/aws-sdk-go-v2/service/ecs/types"
)

const newestActivities = 20

// Observation is what a Judge needs to know of a fleet.
type Observation struct {
	// Fleet is nil if the group is gone.
	Fleet *Fleet
	// Refresh is the newest instance refresh, if there is one.
	Refresh *types.InstanceRefresh
	// Activities are newest first, and are read only while the fleet is not as wanted.
	Activities []types.Activity
	// Unregistered lists the serving instances whose ECS agent has not joined the cluster.
	Unregistered []string
}

// Refreshing reports an instance refresh that has not ended.
func (o Observation) Refreshing() bool {
	return o.Refresh != nil && !slices.Contains([]types.InstanceRefreshStatus{
		types.InstanceRefreshStatusSuccessful, types.InstanceRefreshStatusFailed, types.InstanceRefreshStatusCancelled,
		types.InstanceRefreshStatusRollbackSuccessful, types.InstanceRefreshStatusRollbackFailed,
	}, o.Refresh.Status)
}

// Observe reads a group. cluster is the ECS cluster that its instances join, or "".
func (c *Client) Observe(ctx context.Context, name, cluster string) (o Observation, err error) {
	// Read first, so that the members are never older than the end of a refresh.
	refreshes, refreshErr := c.scaling.DescribeInstanceRefreshes(ctx, &autoscaling.DescribeInstanceRefreshesInput{AutoScalingGroupName: &name, MaxRecords: aws.Int32(1)})
	o.Fleet, err = c.Fleet(ctx, name)
	if err != nil || o.Fleet == nil {
		return o, err
	}
	if refreshErr != nil {
		return o, fmt.Errorf("reading the instance refreshes of %s: %w", name, refreshErr)
	}
	if len(refreshes.InstanceRefreshes) > 0 {
		o.Refresh = &refreshes.InstanceRefreshes[0]
	}
	if !o.Fleet.Complete() || o.Fleet.Outdated() > 0 || o.Refreshing() {
		o.Activities, err = c.Activities(ctx, name)
		if err != nil {
			return o, err
		}
	}
	if serving := IDs(o.Fleet.Serving()); cluster != "" && len(serving) > 0 {
		o.Unregistered, err = c.unregistered(ctx, cluster, serving)
	}
	return o, err
}

// Activities returns a group's latest scaling activities, newest first.
func (c *Client) Activities(ctx context.Context, name string) ([]types.Activity, error) {
	out, err := c.scaling.DescribeScalingActivities(ctx, &autoscaling.DescribeScalingActivitiesInput{AutoScalingGroupName: &name, MaxRecords: aws.Int32(newestActivities)})
	if err != nil {
		return nil, fmt.Errorf("reading the scaling activities of %s: %w", name, err)
	}
	return out.Activities, nil
}

func (c *Client) unregistered(ctx context.Context, cluster string, ids []string) ([]string, error) {
	joined := map[string]bool{}
	for pages := ecs.NewListContainerInstancesPaginator(c.ecs, &ecs.ListContainerInstancesInput{Cluster: &cluster, MaxResults: aws.Int32(100)}); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, fmt.Errorf("listing the instances of cluster %s: %w", cluster, err)
		}
		if len(page.ContainerInstanceArns) == 0 {
			continue
		}
		out, err := c.ecs.DescribeContainerInstances(ctx, &ecs.DescribeContainerInstancesInput{Cluster: &cluster, ContainerInstances: page.ContainerInstanceArns})
		if err != nil {
			return nil, fmt.Errorf("reading the instances of cluster %s: %w", cluster, err)
		}
		for _, instance := range out.ContainerInstances {
			if status := ecstypes.ContainerInstanceStatus(aws.ToString(instance.Status)); instance.AgentConnected &&
				(status == ecstypes.ContainerInstanceStatusActive || status == ecstypes.ContainerInstanceStatusDraining) {
				joined[aws.ToString(instance.Ec2InstanceId)] = true
			}
		}
	}
	return slices.DeleteFunc(ids, func(id string) bool { return joined[id] }), nil
}

// Roll is the pace of an instance refresh.
type Roll struct{ MinHealthy, MaxHealthy, WarmupSeconds int32 }

// StartRefresh begins to replace the outdated members, and returns the refresh's ID. It returns "" if
// another refresh is under way.
func (c *Client) StartRefresh(ctx context.Context, name string, roll Roll) (string, error) {
	out, err := c.scaling.StartInstanceRefresh(ctx, &autoscaling.StartInstanceRefreshInput{
		AutoScalingGroupName: &name,
		Preferences: &types.RefreshPreferences{
			MinHealthyPercentage: &roll.MinHealthy, MaxHealthyPercentage: &roll.MaxHealthy, InstanceWarmup: &roll.WarmupSeconds, SkipMatching: aws.Bool(true),
			// Someone set these aside on purpose. The default waits an hour for them and then fails.
			ScaleInProtectedInstances: types.ScaleInProtectedInstancesIgnore, StandbyInstances: types.StandbyInstancesIgnore,
		},
	})
	if hasCode(err, "InstanceRefreshInProgress") {
		return "", nil
	} else if err != nil {
		return "", fmt.Errorf("starting an instance refresh of %s: %w", name, err)
	}
	return aws.ToString(out.InstanceRefreshId), nil
}
