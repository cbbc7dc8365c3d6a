package operate

import (
	"context"
	"errors"
	"fmt"

	"github.com/truce-iac/truce/internal/history"
	"github.com/truce-iac/truce/internal/platform"
	"github.com/truce-iac/truce/internal/rollout"
)

// Restart replaces every task with one of the same version, and watches that. If the new tasks fail, the old ones
// are kept where the platform can do that.
func (o *Operation) Restart(ctx context.Context) (*rollout.Report, error) {
	var target string
	err := o.retry(func() (err error) {
		if err := o.awaitTurn(ctx, func() bool { return false }); err != nil {
			return err
		}
		if target, err = o.versionName(ctx); err != nil {
			return err
		}
		err = o.Live.Restart(ctx)
		o.noteWrite(true, err)
		return err
	})
	if err == nil {
		err = o.verify(ctx)
	}
	if err != nil {
		return nil, err
	}
	recorder := o.record(ctx, history.Restart, nil)
	report, err := o.judge(ctx, o.watchOf(true), target)
	if err != nil {
		return nil, err
	}
	switch {
	case report.Outcome == rollout.Superseded:
		if report, err = o.followSuccessors(ctx, platform.Edit{}, report); err != nil {
			return nil, err
		}
	case report.Failed() && report.Outcome != rollout.Removed && o.Terms.OnFailure != platform.Leave:
		err = o.Live.Conclude(ctx, &report, platform.GoBack)
	}
	recorder.Store(ctx, &report)
	return &report, err
}

// Scale sets the count, and watches until that many tasks run.
func (o *Operation) Scale(ctx context.Context, count int) (*rollout.Report, error) {
	var target string
	err := o.retry(func() (err error) {
		// Where the count is part of a version, a write in mid-rollout would use up the one to go back to.
		if err := o.awaitTurn(ctx, func() bool { return !o.Kind.VersionsCount || !o.now.RollsBack }); err != nil {
			return err
		}
		if target, err = o.versionName(ctx); err != nil {
			return err
		}
		// Fewer tasks recall less, and this keeps what they know. The scaling matters more than that.
		_ = o.Live.Record(ctx)
		err = o.Live.Scale(ctx, count)
		o.noteWrite(true, err)
		return err
	})
	if err != nil {
		return nil, err
	}
	watch := o.watchOf(false)
	observe := watch.Observe
	watch.Observe = func(ctx context.Context) (rollout.Verdict, error) {
		verdict, err := observe(ctx)
		if err != nil || verdict.Outcome != rollout.Healthy {
			return verdict, err
		}
		switch tasks := watch.Count(ctx); {
		case tasks.Wanted != count:
			o.Warn(fmt.Sprintf("someone has set the count to %d since", tasks.Wanted))
		case tasks.Old+tasks.New > count:
			verdict.Outcome, verdict.Progress = rollout.Waiting, fmt.Sprintf("%d running, %d wanted; waiting for the rest to stop", tasks.Old+tasks.New, count)
		}
		return verdict, nil
	}
	report, err := o.judge(ctx, watch, target)
	if err != nil {
		return nil, err
	}
	return &report, nil
}

// GoBack starts a rollback that was prepared from the last reading, and watches it.
func (o *Operation) GoBack(ctx context.Context, way *platform.Rollback) (*rollout.Report, error) {
	if err := way.Start(ctx); err != nil {
		return nil, err
	}
	err := o.verify(ctx)
	_, gaveWay := errors.AsType[*platform.Overwritten](err)
	if o.Wrote = !gaveWay; err != nil {
		return nil, err
	}
	recorder := o.record(ctx, history.Rollback, nil)
	watch := o.watchOf(true)
	watch.Delay = 0
	report, err := o.judge(ctx, watch, way.To)
	if err != nil {
		return nil, err
	}
	recorder.Store(ctx, &report)
	return &report, nil
}

func (o *Operation) versionName(ctx context.Context) (string, error) {
	status, err := o.Live.Status(ctx)
	return status.Target, err
}
