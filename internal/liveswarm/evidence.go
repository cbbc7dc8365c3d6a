package liveswarm

import (
	"bytes"
	"context"
	"io"
	"strconv"
	"strings"

	"github.com/moby/moby/api/pkg/stdcopy"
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
	text, err := c.taskLog(ctx, report.Cause.Task, secrets)
	if err != nil {
		report.Details = append(report.Details, "the task's log could not be read: "+err.Error())
		return
	}
	report.Logs = rollout.LastLines(secrets.Text(text))
}

func (c *Client) taskLog(ctx context.Context, id string, secrets *mask.Secrets) (string, error) {
	task, err := c.API.TaskInspect(ctx, id, client.TaskInspectOptions{})
	if err != nil {
		return "", err
	}
	for _, variable := range task.Task.Spec.ContainerSpec.Env {
		if name, value, _ := strings.Cut(variable, "="); mask.LooksSecret(name, value) {
			secrets.Add(value)
		}
	}
	stream, err := c.API.TaskLogs(ctx, id, client.TaskLogsOptions{ShowStdout: true, ShowStderr: true, Tail: strconv.Itoa(rollout.LogLines)})
	if err != nil {
		return "", err
	}
	defer func() { _ = stream.Close() }()
	var text bytes.Buffer
	if limited := io.LimitReader(stream, mostLogBytes); task.Task.Spec.ContainerSpec.TTY {
		_, err = io.Copy(&text, limited)
	} else {
		_, err = stdcopy.StdCopy(&text, &text, limited)
	}
	if text.Len() > 0 {
		return text.String(), nil
	}
	return "", err
}
