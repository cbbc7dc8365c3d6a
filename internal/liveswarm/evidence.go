package liveswarm

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/moby/moby/api/pkg/stdcopy"
	"github.com/moby/moby/api/types/swarm"
	"github.com/moby/moby/client"

	"github.com/truce-iac/truce/internal/mask"
	"github.com/truce-iac/truce/internal/rollout"
)

const mostLogBytes = 1 << 20

// AddEvidence puts the failed task's last log lines in a report. Logs that cannot be read thin the
// report and change nothing else. Credentials in the task's variables are added to secrets.
func (c *Client) AddEvidence(ctx context.Context, report *rollout.Report, secrets *mask.Secrets) {
	if report.Cause == nil || report.Cause.ExitCode == nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, rollout.EvidenceTimeout)
	defer cancel()
	var text string
	task, err := c.API.TaskInspect(ctx, report.Cause.Task, client.TaskInspectOptions{})
	if err == nil {
		report.Details = append(report.Details, c.containerFacts(ctx, task.Task)...)
		text, err = c.taskLog(ctx, task.Task, secrets)
	}
	if err != nil {
		report.Details = append(report.Details, "the task's log could not be read: "+err.Error())
		return
	}
	report.Logs = rollout.LastLines(secrets.Text(text))
}

// containerFacts says what a task's status leaves out. Only the node that ran the container knows.
func (c *Client) containerFacts(ctx context.Context, task swarm.Task) []string {
	found, err := c.API.ContainerInspect(ctx, task.Status.ContainerStatus.ContainerID, client.ContainerInspectOptions{})
	if err != nil || found.Container.State == nil {
		return nil
	}
	state := found.Container.State
	if state.OOMKilled {
		return []string{"the kernel killed it for running out of memory"}
	}
	if health := state.Health; health != nil && health.FailingStreak > 0 {
		return []string{fmt.Sprintf("its health check failed %d times in a row", health.FailingStreak)}
	}
	return nil
}

func (c *Client) taskLog(ctx context.Context, task swarm.Task, secrets *mask.Secrets) (string, error) {
	for _, variable := range task.Spec.ContainerSpec.Env {
		if name, value, _ := strings.Cut(variable, "="); mask.LooksSecret(name, value) {
			secrets.Add(value)
		}
	}
	stream, err := c.API.TaskLogs(ctx, task.ID, client.TaskLogsOptions{ShowStdout: true, ShowStderr: true, Tail: strconv.Itoa(rollout.LogLines)})
	if err != nil {
		return "", err
	}
	defer func() { _ = stream.Close() }()
	var text bytes.Buffer
	if limited := io.LimitReader(stream, mostLogBytes); task.Spec.ContainerSpec.TTY {
		_, err = io.Copy(&text, limited)
	} else {
		_, err = stdcopy.StdCopy(&text, &text, limited)
	}
	if text.Len() > 0 {
		return text.String(), nil
	}
	return "", err
}
