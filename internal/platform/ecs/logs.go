package ecs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatchlogs"
	logtypes "github.com/aws/aws-sdk-go-v2/service/cloudwatchlogs/types"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"

	"github.com/truce-iac/truce/internal/mask"
	"github.com/truce-iac/truce/internal/platform"
	"github.com/truce-iac/truce/internal/rollout"
)

const (
	streamsPerCall = 100
	// lateLines is how long after its time a line may reach CloudWatch and still be followed.
	lateLines = 30 * time.Second
	// logPoll keeps a few followers inside the quota of FilterLogEvents.
	logPoll      = 2 * time.Second
	mostFailures = 5
)

// logSource is where one container of a service writes.
type logSource struct{ region, group, prefix, container string }

// logSourceOf reports false for a container that does not log to CloudWatch.
func logSourceOf(c types.ContainerDefinition) (logSource, bool) {
	logs := cmp.Or(c.LogConfiguration, &types.LogConfiguration{})
	source := logSource{logs.Options["awslogs-region"], logs.Options["awslogs-group"], logs.Options["awslogs-stream-prefix"], aws.ToString(c.Name)}
	return source, logs.LogDriver == types.LogDriverAwslogs
}

// streamOf is empty for a task that has no stream yet. Without a prefix, a stream is named after the Docker container.
func (s logSource) streamOf(task types.Task) string {
	if s.prefix == "" || task.TaskArn == nil {
		return aws.ToString(containerNamed(task, s.container).RuntimeId)
	}
	return s.streamPrefix() + path.Base(*task.TaskArn)
}

// logReader reads one service's log, and passes on no line twice.
type logReader struct {
	service *Service
	query   platform.LogQuery
	secrets *mask.Secrets
	// streams maps each source's known streams to their tasks.
	streams map[logSource]map[string]string
	// elsewhere holds, by container, a log driver that cannot be read here.
	elsewhere map[string]string
	// seen holds the times of the events that a later read can return again.
	seen map[string]time.Time
}

// Logs implements platform.Operator.
func (s *Service) Logs(ctx context.Context, query platform.LogQuery, secrets *mask.Secrets, emit func([]platform.LogLine)) (warnings []string, err error) {
	r := &logReader{service: s, query: query, secrets: secrets, streams: map[logSource]map[string]string{}, elsewhere: map[string]string{}, seen: map[string]time.Time{}}
	if _, err := s.runningDefinition(ctx); err != nil {
		return nil, err
	}
	if err := r.findSources(ctx); err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(r.elsewhere)) {
		warnings = append(warnings, fmt.Sprintf("container %s has %s, and only awslogs can be read", name, r.elsewhere[name]))
	}
	if len(r.streams) == 0 {
		return nil, fmt.Errorf("%s writes no log to CloudWatch: %s; let Truce make its log group, or look where it writes", s.at.Name, strings.Join(warnings, "; "))
	}
	r.learnFormerSecrets(ctx)
	began := time.Now()
	if err := r.read(ctx, query.Since, emit); err != nil || !query.Follow {
		return warnings, err
	}
	// Following may never end.
	for _, warning := range warnings {
		platform.Progress(ctx, warning)
	}
	return nil, r.follow(ctx, began, emit)
}

func (r *logReader) follow(ctx context.Context, last time.Time, emit func([]platform.LogLine)) error {
	for failures := 0; rollout.Sleep(ctx, logPoll); {
		began, since := time.Now(), slices.MaxFunc([]time.Time{r.query.Since, last.Add(-lateLines)}, time.Time.Compare)
		maps.DeleteFunc(r.seen, func(_ string, at time.Time) bool { return at.Before(since.Add(-time.Second)) })
		now, err := r.service.Read(ctx, r.service.at)
		if err == nil && now == nil {
			return fmt.Errorf("someone deleted the service %s", r.service.at.Name)
		}
		if err == nil {
			err = r.findSources(ctx)
		}
		if err == nil {
			err = r.read(ctx, since, emit)
		}
		if err == nil {
			failures, last = 0, began
			continue
		}
		if failures++; failures == mostFailures {
			return err
		}
		platform.Progress(ctx, "trying again: "+err.Error())
	}
	return context.Cause(ctx)
}

// findSources looks at the revision that the service is on, and at those of the tasks that ECS still lists.
func (r *logReader) findSources(ctx context.Context) error {
	running, runningErr := r.service.tasks(ctx, types.DesiredStatusRunning)
	stopped, stoppedErr := r.service.tasks(ctx, types.DesiredStatusStopped)
	if err := cmp.Or(runningErr, stoppedErr); err != nil {
		return err
	}
	for i, task := range slices.Concat([]types.Task{{TaskDefinitionArn: r.service.Before.TaskDefinition}}, running, stopped) {
		definition, err := r.service.definition(ctx, aws.ToString(task.TaskDefinitionArn))
		if err != nil {
			return err
		}
		learnSecrets(r.secrets, definition)
		for _, c := range definition.ContainerDefinitions {
			name, logs := aws.ToString(c.Name), cmp.Or(c.LogConfiguration, &types.LogConfiguration{})
			switch source, inCloudWatch := logSourceOf(c); {
			case r.query.Container != "" && r.query.Container != name:
			case inCloudWatch:
				r.addStream(source, task)
			case i == 0 && logs.LogDriver == "":
				r.elsewhere[name] = "no logConfiguration"
			case i == 0:
				r.elsewhere[name] = "the log driver " + string(logs.LogDriver)
			}
		}
	}
	return nil
}

func (r *logReader) addStream(source logSource, task types.Task) {
	if r.streams[source] == nil {
		r.streams[source] = map[string]string{}
	}
	if stream := source.streamOf(task); stream != "" {
		r.streams[source][stream] = path.Base(aws.ToString(task.TaskArn))
	}
}

// learnFormerSecrets is for the lines of tasks that ECS no longer lists. It does what the permissions allow.
func (r *logReader) learnFormerSecrets(ctx context.Context) {
	entries, _ := r.service.recall(ctx)
	for i, entry := range entries {
		if i+1 < len(entries) && entries[i+1].Time.Before(r.query.Since.Add(-time.Hour)) {
			continue
		}
		if definition, err := r.service.definition(ctx, entry.ID); err == nil {
			learnSecrets(r.secrets, definition)
		}
	}
}

func (s logSource) streamPrefix() string { return s.prefix + "/" + s.container + "/" }

// isOnlyOf reports streams that are named for a service. All of them are then its own, however long ago their
// tasks stopped. Any others may be shared, so only those of known tasks are read.
func (s logSource) isOnlyOf(service string) bool {
	return s.prefix != "" && slices.Contains([]string{path.Base(s.group), path.Base(s.prefix)}, service)
}

func (r *logReader) read(ctx context.Context, since time.Time, emit func([]platform.LogLine)) error {
	var lines []platform.LogLine
	fresh := map[string]time.Time{}
	for source, streams := range r.streams {
		for _, input := range r.inputsFor(source) {
			input.LogGroupName, input.StartTime = &source.group, new(since.UnixMilli())
			events, err := r.filter(ctx, source.region, &input)
			if err != nil {
				return err
			}
			for _, event := range events {
				stream, at := aws.ToString(event.LogStreamName), time.UnixMilli(aws.ToInt64(event.Timestamp)).UTC()
				if id := stream + aws.ToString(event.EventId); r.seen[id].IsZero() {
					fresh[id] = at
					task := cmp.Or(streams[stream], path.Base(stream))
					lines = append(lines, platform.LogLine{Time: at, Task: shortID(task), Container: source.container, Text: strings.TrimRight(aws.ToString(event.Message), "\r\n")})
				}
			}
		}
	}
	maps.Copy(r.seen, fresh)
	slices.SortStableFunc(lines, func(a, b platform.LogLine) int { return a.Time.Compare(b.Time) })
	emit(lines)
	return nil
}

func (r *logReader) inputsFor(source logSource) (inputs []cloudwatchlogs.FilterLogEventsInput) {
	if source.isOnlyOf(r.service.at.Name) {
		return []cloudwatchlogs.FilterLogEventsInput{{LogStreamNamePrefix: new(source.streamPrefix())}}
	}
	for streams := range slices.Chunk(slices.Sorted(maps.Keys(r.streams[source])), streamsPerCall) {
		inputs = append(inputs, cloudwatchlogs.FilterLogEventsInput{LogStreamNames: streams})
	}
	return inputs
}

func (r *logReader) filter(ctx context.Context, region string, input *cloudwatchlogs.FilterLogEventsInput) (events []logtypes.FilteredLogEvent, err error) {
	pages := cloudwatchlogs.NewFilterLogEventsPaginator(r.service.Client.LogsAPI(region), input)
	for read := 0; pages.HasMorePages(); read++ {
		if read > 0 {
			platform.Progress(ctx, fmt.Sprintf("reading %s: %d lines so far", *input.LogGroupName, len(events)))
		}
		page, err := pages.NextPage(ctx)
		if _, absent := errors.AsType[*logtypes.ResourceNotFoundException](err); absent {
			// No task has got as far as its first line.
			return events, nil
		}
		if err != nil {
			return nil, fmt.Errorf("reading the log group %s (logs:FilterLogEvents): %w", *input.LogGroupName, err)
		}
		events = append(events, page.Events...)
	}
	return events, nil
}

// shortID is enough of a task's ID to tell it from the service's others.
func shortID(id string) string { return id[:min(len(id), 12)] }
