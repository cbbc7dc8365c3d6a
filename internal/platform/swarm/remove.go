package swarm

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	cerrdefs "github.com/containerd/errdefs"
	"github.com/moby/moby/api/types/swarm"
	"github.com/moby/moby/client"

	"github.com/truce-iac/truce/internal/list"
	"github.com/truce-iac/truce/internal/platform"
	"github.com/truce-iac/truce/internal/rollout"
)

const (
	// stopMargin is how long a task may take to stop, beyond its grace period.
	stopMargin = 30 * time.Second
	// longestRelease is how long tasks that are on their way out may hold a network.
	longestRelease = 2 * time.Minute
	listingLag     = 10 * time.Second
)

// RemoveService deletes a service, and waits for its tasks to stop, so that their ports and volumes are free.
func (c *Client) RemoveService(ctx context.Context, id string) error {
	err := c.remove(ctx, anyService, id, func(ctx context.Context) (any, error) {
		return c.API.ServiceRemove(ctx, id, client.ServiceRemoveOptions{})
	})
	if err != nil {
		return fmt.Errorf("deleting the service: %w", err)
	}
	return c.AwaitStop(ctx, "its tasks", func(task swarm.Task) bool { return task.ServiceID == id })
}

// RemoveObject deletes a network, a secret or a config.
func (c *Client) RemoveObject(ctx context.Context, kind ObjectKind, id string) error {
	var refusal error
	_, err := await(ctx, longestRelease, "tasks to leave the "+string(kind), func() (bool, error) {
		refusal = c.remove(ctx, kind, id, func(ctx context.Context) (any, error) {
			switch kind {
			case Secret:
				return c.API.SecretRemove(ctx, id, client.SecretRemoveOptions{})
			case Config:
				return c.API.ConfigRemove(ctx, id, client.ConfigRemoveOptions{})
			}
			return c.API.NetworkRemove(ctx, id, client.NetworkRemoveOptions{})
		})
		return refusal == nil || !strings.Contains(refusal.Error(), "in use by task"), nil
	})
	if err := cmp.Or(err, refusal); err != nil {
		return fmt.Errorf("deleting the %s: %w", kind, err)
	}
	// A node keeps its own copy of a network, and the name, until the last container has left.
	_, err = await(ctx, stopMargin, "the "+string(kind)+" to go", func() (bool, error) {
		found, err := c.Object(ctx, kind, id)
		return found == nil, err
	})
	return err
}

// remove takes "not found" for success, so a deletion whose answer was lost can be made again.
func (c *Client) remove(ctx context.Context, kind ObjectKind, id string, send func(context.Context) (any, error)) error {
	_, err := patiently(ctx, send)
	if unanswered(err) {
		_, err = patiently(ctx, send)
	}
	if cerrdefs.IsNotFound(err) {
		return c.confirmGone(ctx, kind, id, err)
	}
	return err
}

// confirmGone believes a "not found" only if the listing agrees. A proxy before the daemon can give one for any path.
func (c *Client) confirmGone(ctx context.Context, kind ObjectKind, id string, notFound error) error {
	// A node lists its own copy of a network for a moment after the Swarm has deleted it.
	gone, err := await(ctx, listingLag, "the "+string(kind)+" to go", func() (bool, error) {
		found, err := c.Object(ctx, kind, id)
		return found == nil || found.ID != id, err
	})
	if err == nil && !gone {
		return fmt.Errorf("the Swarm at %s lists %s %s, and yet answers: %w", c.Daemon.Host, kind, id, notFound)
	}
	return err
}

// AwaitStop waits for some tasks to stop. One that outlasts its grace period is on a node that does not answer,
// and is no reason to fail.
func (c *Client) AwaitStop(ctx context.Context, what string, chosen func(swarm.Task) bool) error {
	running := func() ([]swarm.Task, error) {
		tasks, err := c.Tasks(ctx)
		return list.Filter(tasks, func(t swarm.Task) bool { return chosen(t) && IsAlive(t) }), err
	}
	tasks, err := running()
	if len(tasks) == 0 {
		return err
	}
	var grace time.Duration
	for _, task := range tasks {
		grace = max(grace, stopGrace(task.Spec))
	}
	_, err = await(ctx, grace+stopMargin, what+" to stop", func() (bool, error) {
		tasks, err := running()
		return len(tasks) == 0, err
	})
	return err
}

// IsAlive reports a task that has, or is about to have, a container.
func IsAlive(task swarm.Task) bool {
	return slices.Contains([]swarm.TaskState{
		swarm.TaskStateAssigned, swarm.TaskStateAccepted, swarm.TaskStatePreparing, swarm.TaskStateReady, swarm.TaskStateStarting, swarm.TaskStateRunning,
	}, task.Status.State)
}

// await polls until done says so, and reports whether it did in time.
func await(ctx context.Context, limit time.Duration, what string, done func() (bool, error)) (bool, error) {
	const quiet, reminder = time.Second, 15 * time.Second
	deadline, tellAt := time.Now().Add(limit), time.Now().Add(quiet)
	for {
		if ok, err := done(); ok || err != nil || !time.Now().Before(deadline) {
			return ok, err
		}
		if time.Now().After(tellAt) {
			platform.Progress(ctx, fmt.Sprintf("waiting up to %s for %s", time.Until(deadline).Round(time.Second), what))
			tellAt = time.Now().Add(reminder)
		}
		if !rollout.Sleep(ctx, pollInterval) {
			return false, context.Cause(ctx)
		}
	}
}
