// Package awslogs plays Docker's awslogs driver, writing to moto's CloudWatch Logs.
package awslogs

import (
	"cmp"
	"context"
	"errors"
	"time"

	logs "github.com/aws/aws-sdk-go-v2/service/cloudwatchlogs"
	logtypes "github.com/aws/aws-sdk-go-v2/service/cloudwatchlogs/types"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"

	"github.com/truce-iac/truce/sandbox/internal/ecsim"
)

// ErrNoGroup says that the log group does not exist and may not be created.
var ErrNoGroup = errors.New("no such log group")

// Driver opens log streams.
type Driver struct {
	Client *logs.Client
}

// Stream receives one container's output.
type Stream struct {
	client      *logs.Client
	region      string
	group, name string
}

// Open creates the stream that a container's options name. It returns nil if the container does not use awslogs.
func (d Driver) Open(ctx context.Context, launch ecsim.Launch, c types.ContainerDefinition) (*Stream, error) {
	if c.LogConfiguration == nil || c.LogConfiguration.LogDriver != types.LogDriverAwslogs {
		return nil, nil
	}
	options := c.LogConfiguration.Options
	s := &Stream{
		client: d.Client,
		region: cmp.Or(options["awslogs-region"], string(launch.Region)),
		group:  options["awslogs-group"],
		// With no prefix, a stream is named after the container's runtime id.
		name: launch.TaskID + "-" + *c.Name,
	}
	if prefix := options["awslogs-stream-prefix"]; prefix != "" {
		s.name = prefix + "/" + *c.Name + "/" + launch.TaskID
	}

	if options["awslogs-create-group"] == "true" {
		_, err := d.Client.CreateLogGroup(ctx, &logs.CreateLogGroupInput{LogGroupName: &s.group}, s.inRegion)
		if err != nil && !errors.As(err, new(*logtypes.ResourceAlreadyExistsException)) {
			return nil, err
		}
	}
	_, err := d.Client.CreateLogStream(ctx, &logs.CreateLogStreamInput{LogGroupName: &s.group, LogStreamName: &s.name}, s.inRegion)
	if errors.As(err, new(*logtypes.ResourceNotFoundException)) {
		return nil, ErrNoGroup
	}
	return s, err
}

// Write opens a container's stream and puts lines in it.
func (d Driver) Write(ctx context.Context, launch ecsim.Launch, c types.ContainerDefinition, lines []string) error {
	s, err := d.Open(ctx, launch, c)
	if s == nil || err != nil {
		return err
	}
	return s.Put(ctx, lines)
}

// Put appends lines to the stream.
func (s *Stream) Put(ctx context.Context, lines []string) error {
	in := &logs.PutLogEventsInput{LogGroupName: &s.group, LogStreamName: &s.name}
	for _, line := range lines {
		if line != "" {
			in.LogEvents = append(in.LogEvents, logtypes.InputLogEvent{Message: &line, Timestamp: new(time.Now().UnixMilli())})
		}
	}
	if len(in.LogEvents) == 0 {
		return nil
	}
	_, err := s.client.PutLogEvents(ctx, in, s.inRegion)
	return err
}

func (s *Stream) inRegion(options *logs.Options) { options.Region = s.region }
