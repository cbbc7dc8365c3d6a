package ecs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatchlogs"
	logtypes "github.com/aws/aws-sdk-go-v2/service/cloudwatchlogs/types"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	"github.com/aws/smithy-go"

	"github.com/truce-iac/truce/internal/list"
	"github.com/truce-iac/truce/internal/mask"
	"github.com/truce-iac/truce/internal/rollout"
)

// Explain implements platform.Service. Credentials in the failed task's variables are added to secrets.
func (s *Service) Explain(ctx context.Context, v *rollout.Verdict, secrets *mask.Secrets) {
	if s.last.Service == nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, rollout.EvidenceTimeout)
	defer cancel()
	if v.Outcome == rollout.Healthy || v.Outcome == rollout.Parked {
		v.Details = append(v.Details, s.readStopped(ctx)...)
	}
	if earlier := explain(badStops(s.last.Stopped), nil, cmp.Or(s.judge, &Judge{}).Task); earlier != nil && (v.Cause == nil || v.Outcome == rollout.Parked) {
		v.Cause = &earlier.Cause
	}
	if v.Cause == nil {
		return
	}
	// The summary may be ECS's own words, and parking stores it in a tag.
	defer func() { v.Cause.Summary = secrets.Text(v.Cause.Summary) }()
	if v.Outcome != rollout.Healthy {
		for _, balancer := range s.last.Service.LoadBalancers {
			v.Details = append(v.Details, s.Client.targetTrouble(ctx, balancer.TargetGroupArn)...)
			if advanced := balancer.AdvancedConfiguration; advanced != nil {
				v.Details = append(v.Details, s.Client.targetTrouble(ctx, advanced.AlternateTargetGroupArn)...)
			}
		}
	}
	if endedByECS := v.Outcome == rollout.RolledBack || v.Outcome == rollout.Failing; endedByECS && v.Cause.Task == "" {
		s.explainVerdictOfECS(ctx, v)
	}
	at := slices.IndexFunc(s.last.Stopped, func(t types.Task) bool { return aws.ToString(t.TaskArn) == v.Cause.Task })
	if at < 0 || s.last.Stopped[at].StopCode == types.TaskStopCodeTaskFailedToStart && v.Cause.ExitCode == nil {
		return
	}
	text, err := s.Client.taskLog(ctx, s.last.Stopped[at], v.Cause.Container, secrets)
	if err != nil {
		v.Details = append(v.Details, "the task's log could not be read (logs:GetLogEvents): "+brief(err))
	}
	v.Logs = rollout.LastLines(secrets.Log(text))
}

// readStopped adds the stopped tasks to the last observation, or returns a line that says why it could not.
func (s *Service) readStopped(ctx context.Context) []string {
	tasks := observer{service: s}
	if err := tasks.readStopped(ctx); err != nil {
		return []string{"the stopped tasks could not be read (ecs:ListTasks, ecs:DescribeTasks): " + brief(err)}
	}
	s.last.Stopped = tasks.stoppedTasks()
	return nil
}

func (c *Client) targetTrouble(ctx context.Context, group *string) []string {
	if group == nil {
		return nil
	}
	out, err := c.BalancerAPI().DescribeTargetHealth(ctx, &elb.DescribeTargetHealthInput{TargetGroupArn: group})
	if err != nil {
		return []string{"target health could not be read (elasticloadbalancing:DescribeTargetHealth): " + brief(err)}
	}
	var lines []string
	for _, target := range out.TargetHealthDescriptions {
		health := cmp.Or(target.TargetHealth, &elbtypes.TargetHealth{})
		if health.State == elbtypes.TargetHealthStateEnumUnhealthy || health.State == elbtypes.TargetHealthStateEnumUnused {
			lines = append(lines, fmt.Sprintf("a target in %s is %s: %s", path.Base(path.Dir(*group)), health.State, cmp.Or(aws.ToString(health.Description), string(health.Reason))))
		}
	}
	slices.Sort(lines)
	return slices.Compact(lines)
}

func (c *Client) taskLog(ctx context.Context, task types.Task, container string, secrets *mask.Secrets) (string, error) {
	definition, err := c.Definition(ctx, aws.ToString(task.TaskDefinitionArn))
	if err != nil {
		return "", err
	}
	learnSecrets(secrets, definition)
	source, ok := logSourceOf(definitionOf(&definition.TaskDefinition, container))
	if !ok || source.streamOf(task) == "" {
		return "", nil
	}
	return tail(ctx, c.LogsAPI(source.region), source.group, source.streamOf(task))
}

// learnSecrets takes the credentials in a revision's variables and command lines.
func learnSecrets(secrets *mask.Secrets, definition *Definition) {
	for _, declared := range definition.ContainerDefinitions {
		for _, variable := range declared.Environment {
			secrets.Learn(aws.ToString(variable.Name), aws.ToString(variable.Value))
		}
		secrets.LearnArguments(slices.Concat(declared.EntryPoint, declared.Command))
	}
}

// tail reads a stream backwards, which the SDK's paginator cannot. Any page may be short or empty; the
// stream has ended only when the token stays the same.
func tail(ctx context.Context, api cloudwatchlogs.GetLogEventsAPIClient, group, stream string) (string, error) {
	input := &cloudwatchlogs.GetLogEventsInput{LogGroupName: &group, LogStreamName: &stream, Limit: aws.Int32(rollout.LogLines)}
	var lines []string
	for len(lines) < rollout.LogLines {
		page, err := api.GetLogEvents(ctx, input)
		if err != nil {
			return strings.Join(lines, "\n"), err
		}
		lines = append(list.Map[[]string](page.Events, func(e logtypes.OutputLogEvent) string { return aws.ToString(e.Message) }), lines...)
		if next := aws.ToString(page.NextBackwardToken); next == "" || next == aws.ToString(input.NextToken) {
			break
		}
		input.NextToken = page.NextBackwardToken
	}
	return strings.Join(lines, "\n"), nil
}

func brief(err error) string {
	if refusal, ok := errors.AsType[smithy.APIError](err); ok {
		return refusal.ErrorCode()
	}
	return err.Error()
}
