package ecs

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"

	"github.com/truce-iac/truce/internal/list"
	"github.com/truce-iac/truce/internal/platform"
)

const tasksStaleAfter = 2 * time.Second

// observer reads one service again and again. Stopped tasks cannot be listed in batches, so it
// lists them only while a rollout is under way, and describes each one once.
type observer struct {
	client *Client
	ref    platform.Address
	// unsettled is set once a rollout has been seen under way.
	unsettled bool

	stopped  map[string]types.Task
	listedAt time.Time
	listedOn string
}

func (o *observer) observe(ctx context.Context) (Observation, error) {
	service, err := o.client.Service(ctx, o.ref)
	if err != nil || service == nil {
		return Observation{At: time.Now()}, err
	}
	if !Settled(service) {
		o.unsettled = true
	}
	activity := fmt.Sprint(service.RunningCount, service.PendingCount, len(service.Events), len(service.Deployments), Primary(service).FailedTasks)
	if o.unsettled && service.DesiredCount+int32(len(service.Events)) > 0 && (activity != o.listedOn || time.Since(o.listedAt) >= tasksStaleAfter) {
		if err := o.readStopped(ctx); err != nil {
			return Observation{}, fmt.Errorf("reading the stopped tasks of %s: %w", o.ref.Name, err)
		}
		o.listedAt, o.listedOn = time.Now(), activity
	}
	return Observation{At: time.Now(), Service: service, Stopped: o.stoppedTasks()}, nil
}

func (o *observer) stoppedTasks() []types.Task {
	return list.Map[[]types.Task](slices.Sorted(maps.Keys(o.stopped)), func(arn string) types.Task { return o.stopped[arn] })
}

func (o *observer) readStopped(ctx context.Context) error {
	c := o.client
	var unfinished []string
	pages := ecs.NewListTasksPaginator(c.API, &ecs.ListTasksInput{Cluster: &o.ref.Cluster, ServiceName: &o.ref.Name, DesiredStatus: types.DesiredStatusStopped})
	for pages.HasMorePages() {
		if err := c.taskReads.Wait(ctx); err != nil {
			return err
		}
		page, err := pages.NextPage(ctx)
		if err != nil {
			return err
		}
		// A task that is still stopping gains its exit codes later.
		unfinished = append(unfinished, slices.DeleteFunc(page.TaskArns, func(arn string) bool { return aws.ToString(o.stopped[arn].LastStatus) == "STOPPED" })...)
	}
	if o.stopped == nil {
		o.stopped = map[string]types.Task{}
	}
	for arns := range slices.Chunk(unfinished, tasksPerCall) {
		if err := c.taskReads.Wait(ctx); err != nil {
			return err
		}
		out, err := c.API.DescribeTasks(ctx, &ecs.DescribeTasksInput{Cluster: &o.ref.Cluster, Tasks: arns})
		if err != nil {
			return err
		}
		for _, task := range out.Tasks {
			o.stopped[aws.ToString(task.TaskArn)] = task
		}
	}
	return nil
}
