package ecs

import (
	"context"
	"strconv"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatchlogs"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatchlogs/types"
	ecstypes "github.com/aws/aws-sdk-go-v2/service/ecs/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// pagedStream holds a log's pages, newest first.
type pagedStream [][]string

func (s pagedStream) GetLogEvents(_ context.Context, in *cloudwatchlogs.GetLogEventsInput, _ ...func(*cloudwatchlogs.Options)) (*cloudwatchlogs.GetLogEventsOutput, error) {
	at, _ := strconv.Atoi(aws.ToString(in.NextToken))
	if at == len(s) {
		return &cloudwatchlogs.GetLogEventsOutput{NextBackwardToken: aws.String(strconv.Itoa(at))}, nil
	}
	page := &cloudwatchlogs.GetLogEventsOutput{NextBackwardToken: aws.String(strconv.Itoa(at + 1))}
	for _, line := range s[at] {
		page.Events = append(page.Events, types.OutputLogEvent{Message: &line})
	}
	return page, nil
}

func TestTailReadsPastShortAndEmptyPages(t *testing.T) {
	for want, stream := range map[string]pagedStream{
		"":              {},
		"1\n2\n3":       {{}, {"3"}, {}, {"1", "2"}},
		"1\n2\n3\n4\n5": {{"4", "5"}, {"1", "2", "3"}, {"never read"}},
	} {
		text, err := tail(t.Context(), stream, "group", "stream")
		require.NoError(t, err)
		assert.Equal(t, want, text)
	}
}

func TestAStreamIsNamedAsTheAwslogsDriverDoes(t *testing.T) {
	task := ecstypes.Task{TaskArn: new("arn:aws:ecs:us-east-1:123456789012:task/main/0f1e"), Containers: []ecstypes.Container{{Name: new("app"), RuntimeId: new("c0ffee")}}}
	assert.Equal(t, "shop/app/0f1e", logSource{prefix: "shop", container: "app"}.streamOf(task))
	assert.Equal(t, "c0ffee", logSource{container: "app"}.streamOf(task))
}
