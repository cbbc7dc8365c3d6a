package ecs

import (
	"context"
	"errors"
	"fmt"
	"path"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatchlogs"
	logtypes "github.com/aws/aws-sdk-go-v2/service/cloudwatchlogs/types"
	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"

	"github.com/truce-iac/truce/internal/mask"
	"github.com/truce-iac/truce/internal/platform"
	"github.com/truce-iac/truce/internal/rollout"
)

const (
	// stopReason tells each follower of a run that one of them has stopped it.
	stopReason = "Stopped by Truce: the job timed out, or its command was interrupted"
	// longestStop allows for the most that a container's stopTimeout can be, and for the network interface.
	longestStop = 4 * time.Minute
	// logLag is how long the last lines may take to reach CloudWatch after a task has stopped.
	logLag = 2 * time.Second
)

// jobRun follows one task of a job.
type jobRun struct {
	*jobTask
	task     types.Task
	facts    platform.RunFacts
	lastSeen time.Time
	patience time.Duration
	// nextLine is CloudWatch's token for what Output has not read.
	nextLine *string
}

func (t *jobTask) runOf(task types.Task, own bool) *jobRun {
	version, timeout := starterOf(task)
	facts := platform.RunFacts{Where: "task " + path.Base(aws.ToString(task.TaskArn)), Own: own, Version: version}
	if own {
		facts.Deadline = time.Now().Add(t.job.Timeout)
	} else if version != "" {
		facts.Deadline = aws.ToTime(task.CreatedAt).Add(timeout)
	}
	return &jobRun{jobTask: t, task: task, facts: facts, lastSeen: time.Now()}
}

func (r *jobRun) About() platform.RunFacts { return r.facts }

func (r *jobRun) Patience() time.Duration { return r.patience }

func (r *jobRun) Observe(ctx context.Context) (rollout.Verdict, error) {
	tasks, err := r.Client.describeTasks(ctx, r.Cluster, []string{aws.ToString(r.task.TaskArn)})
	switch {
	case err != nil:
		return rollout.Verdict{}, err
	case len(tasks) > 0:
		r.task, r.lastSeen = tasks[0], time.Now()
	case time.Since(r.lastSeen) > appearanceTime:
		return rollout.Verdict{}, fmt.Errorf("ECS does not list %s", r.facts.Where)
	}
	v, patience := judgeRun(r.task, &r.definition.TaskDefinition)
	r.patience = patience
	return v, nil
}

// judgeRun takes the job's container to be the first. Exit code 0 is not enough, since a command that is stopped
// may well exit so.
func judgeRun(task types.Task, definition *types.TaskDefinition) (v rollout.Verdict, patience time.Duration) {
	v.Outcome, v.Progress = rollout.Waiting, "the task is "+strings.ToLower(aws.ToString(task.LastStatus))
	if isGoing(task) {
		return v, 0
	}
	main := containerNamed(task, aws.ToString(definition.ContainerDefinitions[0].Name))
	byItself := task.StopCode == types.TaskStopCodeEssentialContainerExited
	found := explainTask(task, definition)
	v.Outcome, v.Cause = rollout.Failing, &found.Cause
	switch reason := aws.ToString(task.StoppedReason); {
	case byItself && main.ExitCode != nil && *main.ExitCode == 0:
		v.Outcome, v.Cause = rollout.Healthy, nil
	case reason == stopReason:
		v.Outcome, v.Cause = rollout.TimedOut, &rollout.Cause{Kind: rollout.Slow}
	case task.StopCode == types.TaskStopCodeUserInitiated:
		v.Cause = &rollout.Cause{Kind: "stopped", Summary: "someone stopped its task", Evidence: reason, Task: found.Task, Next: "find out why, and run it again"}
	case main.ExitCode == nil && task.StartedAt == nil:
		v.Outcome, patience = rollout.Unschedulable, found.patienceOfJob()
	case !byItself:
		v.Cause.ExitCode = nil
	case found.Kind == "exit":
		v.Cause.Next = "read the log, and mend the image or $.command"
	}
	return v, patience
}

// stream returns where the job's container logs. It has no name before the container has started.
func (r *jobRun) stream() (source logSource, name string, err error) {
	source, ok := logSourceOf(r.definition.ContainerDefinitions[0])
	if !ok {
		return source, "", errors.New("the container does not log to CloudWatch")
	}
	return source, source.streamOf(r.task), nil
}

func (r *jobRun) Output(ctx context.Context, secrets *mask.Secrets, last bool) (lines []platform.LogLine, err error) {
	learnSecrets(secrets, &r.definition)
	source, stream, err := r.stream()
	if stream == "" || last && !rollout.Sleep(ctx, logLag) {
		return nil, err
	}
	for api := r.Client.LogsAPI(source.region); ; {
		page, err := api.GetLogEvents(ctx, &cloudwatchlogs.GetLogEventsInput{LogGroupName: &source.group, LogStreamName: &stream, StartFromHead: new(true), NextToken: r.nextLine})
		if err != nil {
			return lines, logError(err)
		}
		for _, event := range page.Events {
			lines = append(lines, platform.LogLine{
				Time: time.UnixMilli(aws.ToInt64(event.Timestamp)).UTC(), Task: shortID(path.Base(aws.ToString(r.task.TaskArn))), Container: source.container,
				Text: strings.TrimRight(aws.ToString(event.Message), "\r\n"),
			})
		}
		// Any page may be empty; the stream has ended only when the token stays the same.
		if page.NextForwardToken == nil || *page.NextForwardToken == aws.ToString(r.nextLine) {
			return lines, nil
		}
		r.nextLine = page.NextForwardToken
	}
}

// logError takes a stream that does not exist for one with no lines.
func logError(err error) error {
	if _, absent := errors.AsType[*logtypes.ResourceNotFoundException](err); absent || err == nil {
		return nil
	}
	return errors.New("logs:GetLogEvents: " + brief(err))
}

func (r *jobRun) LastLog(ctx context.Context, secrets *mask.Secrets) (string, error) {
	learnSecrets(secrets, &r.definition)
	source, stream, err := r.stream()
	if stream == "" {
		return "", err
	}
	text, err := tail(ctx, r.Client.LogsAPI(source.region), source.group, stream)
	return secrets.Log(text), logError(err)
}

func (r *jobRun) Stop(ctx context.Context) error {
	if !isGoing(r.task) {
		return nil
	}
	if _, err := r.Client.API.StopTask(ctx, &ecs.StopTaskInput{Cluster: &r.Cluster, Task: r.task.TaskArn, Reason: new(stopReason)}); err != nil {
		return fmt.Errorf("ecs:StopTask: %w", err)
	}
	watch := rollout.Watch{Observe: r.Observe, Interval: pollInterval, Timeout: longestStop, Show: func(line string) { platform.Progress(ctx, line) }}
	if _, err := watch.Run(ctx); err != nil || !isGoing(r.task) {
		return err
	}
	return fmt.Errorf("ECS has not stopped it within %s", longestStop)
}

// Clear has nothing to do, since ECS forgets a stopped task by itself.
func (*jobRun) Clear(context.Context) error { return nil }
