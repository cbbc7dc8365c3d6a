package liveecs

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"

	"github.com/truce-iac/truce/internal/rollout"
)

const (
	tasksStaleAfter = 2 * time.Second
	defaultTimeout  = 10 * time.Minute
)

// Observer reads one service again and again. Stopped tasks cannot be listed in batches, so it
// lists them only while a rollout is under way, and describes each one once.
type Observer struct {
	Client *Client
	Ref    Ref
	// Always lists stopped tasks even for a service that looks settled.
	Always bool

	stopped  map[string]types.Task
	listedAt time.Time
	listedOn string
}

// Observe takes the next reading.
func (o *Observer) Observe(ctx context.Context) (rollout.ECSObservation, error) {
	service, err := o.Client.Service(ctx, o.Ref)
	if err != nil || service == nil {
		return rollout.ECSObservation{At: time.Now()}, err
	}
	if !rollout.Settled(service) {
		o.Always = true
	}
	activity := fmt.Sprint(service.RunningCount, service.PendingCount, len(service.Events), len(service.Deployments), rollout.Primary(service).FailedTasks)
	if o.Always && service.DesiredCount+int32(len(service.Events)) > 0 && (activity != o.listedOn || time.Since(o.listedAt) >= tasksStaleAfter) {
		if err := o.readStopped(ctx); err != nil {
			return rollout.ECSObservation{}, fmt.Errorf("reading the stopped tasks of %s: %w", o.Ref.Name, err)
		}
		o.listedAt, o.listedOn = time.Now(), activity
	}
	stopped := make([]types.Task, 0, len(o.stopped))
	for _, arn := range slices.Sorted(maps.Keys(o.stopped)) {
		stopped = append(stopped, o.stopped[arn])
	}
	return rollout.ECSObservation{At: time.Now(), Service: service, Stopped: stopped}, nil
}

func (o *Observer) readStopped(ctx context.Context) error {
	c := o.Client
	var unsettled []string
	pages := ecs.NewListTasksPaginator(c.API, &ecs.ListTasksInput{Cluster: &o.Ref.Cluster, ServiceName: &o.Ref.Name, DesiredStatus: types.DesiredStatusStopped})
	for pages.HasMorePages() {
		if err := c.taskReads.Wait(ctx); err != nil {
			return err
		}
		page, err := pages.NextPage(ctx)
		if err != nil {
			return err
		}
		// A task that is still stopping gains its exit codes later.
		unsettled = append(unsettled, slices.DeleteFunc(page.TaskArns, func(arn string) bool { return aws.ToString(o.stopped[arn].LastStatus) == "STOPPED" })...)
	}
	if o.stopped == nil {
		o.stopped = map[string]types.Task{}
	}
	for arns := range slices.Chunk(unsettled, tasksPerCall) {
		if err := c.taskReads.Wait(ctx); err != nil {
			return err
		}
		out, err := c.API.DescribeTasks(ctx, &ecs.DescribeTasksInput{Cluster: &o.Ref.Cluster, Tasks: arns})
		if err != nil {
			return err
		}
		for _, task := range out.Tasks {
			o.stopped[aws.ToString(task.TaskArn)] = task
		}
	}
	return nil
}

// Watch returns a watch that feeds a judge, and leaves each reading in last. A zero timeout is 10 minutes.
func (c *Client) Watch(ref Ref, judge *rollout.ECSJudge, timeout time.Duration, last *rollout.ECSObservation) rollout.Watch {
	observer := Observer{Client: c, Ref: ref}
	return rollout.Watch{Interval: PollInterval, Timeout: cmp.Or(timeout, defaultTimeout), Observe: func(ctx context.Context) (rollout.Verdict, error) {
		now, err := observer.Observe(ctx)
		if err != nil {
			return rollout.Verdict{}, err
		}
		if *last = now; judge.Task == nil && len(now.Stopped) > 0 {
			// Only the wording of a cause depends on this.
			if definition, err := c.Definition(ctx, cmp.Or(judge.Revision, aws.ToString(now.Service.TaskDefinition))); err == nil {
				judge.Task = &definition.TaskDefinition
			}
		}
		return judge.Judge(now), nil
	}}
}
