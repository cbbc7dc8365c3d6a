package operate

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/truce-iac/truce/internal/display"
	"github.com/truce-iac/truce/internal/history"
	"github.com/truce-iac/truce/internal/image"
	"github.com/truce-iac/truce/internal/platform"
	"github.com/truce-iac/truce/internal/rollout"
)

// Release makes an edit to what runs, watches it, and goes back from a failure as the terms say. The report is nil
// if they say not to watch.
func (o *Operation) Release(ctx context.Context, edit platform.Edit) (*rollout.Report, error) {
	var wrote bool
	carried := func() bool { return o.carries(ctx, edit) }
	err := o.retry(func() (err error) {
		if err := o.awaitTurn(ctx, carried); err != nil {
			return err
		}
		o.recorder().Review(ctx, o.Live, o.now)
		wrote, err = o.Live.Release(ctx, edit)
		o.noteWrite(wrote, err)
		if err != nil || !wrote {
			return err
		}
		return o.verify(ctx)
	})
	if err != nil {
		return nil, err
	}

	recorder := &Recorder{}
	if wrote {
		recorder = o.record(ctx, history.Release, edit.Env[""])
	}
	if o.Terms.Detach {
		// Nobody will come back to a service that this release has taken out of parking.
		return nil, o.Live.Conclude(ctx, &rollout.Report{Outcome: rollout.Healthy}, platform.Leave)
	}
	// A rollout of this very edit that was under way already is that of a job which died, or of its twin.
	own := wrote || o.now.Rolling
	report, err := o.followRelease(ctx, edit, wrote)
	if err != nil {
		return nil, err
	}
	if (own || !report.Failed()) && report.Outcome != rollout.Removed && report.Outcome != rollout.Superseded {
		err = o.Live.Conclude(ctx, &report, cmp.Or(o.Terms.OnFailure, platform.GoBack))
	}
	recorder.Store(ctx, &report)
	return &report, err
}

func (o *Operation) followRelease(ctx context.Context, edit platform.Edit, wrote bool) (rollout.Report, error) {
	began := time.Now()
	report, err := o.judge(ctx, o.watchOf(wrote), o.targetOf(edit))
	if err == nil && report.Outcome == rollout.Superseded {
		report, err = o.followSuccessors(ctx, edit, report)
		report.Seconds = time.Since(began).Round(100 * time.Millisecond).Seconds()
	}
	return report, err
}

// followSuccessors follows a verdict that someone else's write has cut short. An update of the stack carries a
// release over, or puts it back, and the verdict is then that of whatever has the edit.
func (o *Operation) followSuccessors(ctx context.Context, edit platform.Edit, report rollout.Report) (rollout.Report, error) {
	for range mostAttempts {
		carried, err := o.awaitEdit(ctx, edit, reactionTime)
		if err != nil || !carried {
			return report, err
		}
		o.Tell("someone else's rollout has the same release; following that")
		watched := o.now
		if report, err = o.judge(ctx, o.watchOf(false), report.Target); err != nil {
			return report, err
		}
		if err := o.read(ctx); err != nil {
			return report, err
		}
		if o.now.Version == watched.Version && o.now.Settings == watched.Settings {
			return report, nil
		}
		if !report.Failed() {
			report.Outcome, report.Cause = rollout.Superseded, &rollout.Cause{Kind: "superseded", Summary: "someone else has since changed the service", Next: "look at: truce history"}
		}
	}
	return report, nil
}

// awaitEdit reads the service until it has an edit, for a limited time.
func (o *Operation) awaitEdit(ctx context.Context, edit platform.Edit, patience time.Duration) (bool, error) {
	for deadline := time.Now().Add(patience); ; {
		err := o.reread(ctx)
		if errors.Is(err, ErrGone) {
			return false, nil
		}
		if carried := err == nil && o.carries(ctx, edit); carried || err != nil || time.Now().After(deadline) {
			return carried, err
		}
		if !rollout.Sleep(ctx, poll) {
			return false, ctx.Err()
		}
	}
}

// carries reports that the last reading has all of an edit.
func (o *Operation) carries(ctx context.Context, edit platform.Edit) bool {
	containers, err := o.Live.Containers(ctx)
	return err == nil && !slices.ContainsFunc(containers, func(c platform.Container) bool {
		for name, value := range edit.Env[c.Name] {
			if live, set := c.Env[name]; !set || live != value {
				return true
			}
		}
		return edit.Images[c.Name] != "" && !image.Satisfies(c.Image, edit.Images[c.Name])
	})
}

func (o *Operation) targetOf(edit platform.Edit) string {
	images := slices.Compact(slices.Sorted(maps.Values(edit.Images)))
	return cmp.Or(display.ShortImage(strings.Join(images, ", ")), o.At.Name+" with its new variables")
}
