package containers

import (
	"context"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/moby/moby/client"
)

// quickInterval replaces a health check's interval while its verdict is open, so that rollouts take seconds.
const quickInterval = 300 * time.Millisecond

// turnsUnhealthy calls passed when the container first counts as healthy, and returns true once it has
// used up its retries. It returns false if the container or the context ends, or there is nothing to check.
func (c *container) turnsUnhealthy(ctx context.Context, settle time.Duration, passed func()) bool {
	check, began := c.HealthCheck, time.Now()
	var failures int32
	var everPassed bool
	for delay := settle; pause(ctx, delay); {
		healthy := check == nil || c.probe(ctx)
		if state := c.state(ctx); state == nil || !state.Running {
			return false
		}
		if healthy && !everPassed {
			everPassed = true
			passed()
		}
		switch {
		case check == nil:
			return false
		case healthy:
			failures, delay = 0, seconds(check.Interval)
		case everPassed || time.Since(began) >= seconds(check.StartPeriod):
			failures++
			if failures >= *check.Retries {
				return true
			}
			fallthrough
		default:
			delay = quickInterval
		}
	}
	return false
}

func seconds(count *int32) time.Duration { return time.Duration(aws.ToInt32(count)) * time.Second }

// probe runs the health check once.
func (c *container) probe(ctx context.Context) bool {
	command := c.HealthCheck.Command
	switch {
	case len(command) < 2:
		return true
	case command[0] == "CMD-SHELL":
		command = []string{"/bin/sh", "-c", strings.Join(command[1:], " ")}
	case command[0] == "CMD":
		command = command[1:]
	}
	ctx, cancel := context.WithTimeout(ctx, seconds(c.HealthCheck.Timeout))
	defer cancel()
	exec, err := c.docker.ExecCreate(ctx, c.id, client.ExecCreateOptions{Cmd: command})
	if err != nil {
		return false
	}
	if _, err := c.docker.ExecStart(ctx, exec.ID, client.ExecStartOptions{Detach: true}); err != nil {
		return false
	}
	for pause(ctx, 50*time.Millisecond) {
		if result, err := c.docker.ExecInspect(ctx, exec.ID, client.ExecInspectOptions{}); err != nil || !result.Running {
			return err == nil && result.ExitCode == 0
		}
	}
	return false
}
