package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/truce-iac/truce/internal/change"
	"github.com/truce-iac/truce/internal/protocol"
	"github.com/truce-iac/truce/internal/rollout"
)

// failedRelease is an owner's release that has failed, and that the platform has not rolled back.
type failedRelease struct {
	owner string
	// serving means that tasks from before it still run.
	serving bool
	// report is set if this run saw it fail.
	report *rollout.Report
}

// awaitRelease lets an owner's release reach its verdict, so that the update builds on what then runs.
func (c *Component) awaitRelease() error {
	ctx, cancel := c.interruptible()
	defer cancel()
	timeout, longest := rollout.Limits(c.Spec.Converge.Timeout, min(c.Kind.Timeout, rollout.LongestTurn))
	began := time.Now()
	deadline, latest := began.Add(timeout), began.Add(longest)
	var last *rollout.Report
	var watchedTwice bool
	for c.Live != nil && !c.leftOut() && (c.Live.Rolling || c.Live.Failed) {
		owner, serving, err := c.deployment.Releaser()
		if last != nil && !last.Failed() && serving && !watchedTwice {
			// Older tasks still serve, so the same version may have been released again since the verdict.
			last, watchedTwice = nil, true
		}
		switch {
		case err != nil || owner == "", last != nil && !last.Failed():
			return err
		case c.Live.Failed, last != nil && c.staysFailed(last, serving):
			c.failed = &failedRelease{owner, serving, last}
			if last != nil {
				last.Details = append(last.Details, "this is a release by "+owner+", and Truce leaves it as it is")
			}
			return nil
		case c.Pulumi.DryRun():
			c.Plan.Act(change.Remark, "up first waits for the release by "+owner+" that is rolling out")
			return nil
		case c.Spec.Converge.Detach && c.Driver != nil && c.Driver.Reviewed[c.urn] == "":
			return nil
		case last != nil && !time.Now().Before(deadline):
			last.Details = append(last.Details, "this is a release by "+owner+"; Truce waited for it, and has written nothing to the service")
			return c.announce(*last)
		}
		c.tell(fmt.Sprintf("waiting up to %s for the release by %s", time.Until(deadline).Round(time.Second), owner))
		watched := c.Live
		result, err := c.watch(ctx, false, max(time.Until(deadline), time.Second), time.Until(latest))
		if err != nil {
			return err
		}
		deadline = deadline.Add(min(result.Extension, latest.Sub(deadline)))
		c.Live, err = c.Service.Read(ctx, c.Former)
		if err != nil {
			return err
		}
		// A verdict says nothing of a rollback or a newer release that has taken over since.
		last = &result.report
		if c.Live != nil && (c.Live.Version != watched.Version || !maps.Equal(c.Live.Env, watched.Env)) && time.Now().Before(deadline) {
			last = nil
		}
	}
	return nil
}

// metRelease reports a watch that an owner's release has cut short. That release is usually built on this update, or
// has put it back, so the driver starts over and finds out.
func (c *Component) metRelease(ctx context.Context, report rollout.Report) bool {
	if report.Outcome != rollout.Superseded || c.Driver == nil {
		return false
	}
	now, _ := c.Service.Read(ctx, c.Address)
	if now == nil {
		return false
	}
	c.Live = now
	owner, _, _ := c.deployment.Releaser()
	return owner != "" || now.Written
}

// staysFailed reports a verdict on a release that neither more time nor the platform will change.
func (c *Component) staysFailed(report *rollout.Report, serving bool) bool {
	switch report.Outcome {
	case rollout.Failing:
		return !c.Live.RollsBack
	case rollout.TimedOut:
		return !serving && report.Cause.Kind != rollout.Slow
	}
	return report.Outcome == rollout.Unschedulable
}

// ReleaseFailed reports that an owner's failed release stands, beside tasks from before it that still serve.
// Trying the rollout again would put those at risk.
func (c *Component) ReleaseFailed() bool { return c.failed != nil && c.failed.serving }

// RefuseToSpread stops a write that would roll an owner's failed release out further. In the driver's preview
// it only tells the gate.
func (c *Component) RefuseToSpread() error {
	if !c.ReleaseFailed() {
		return nil
	}
	refusal := protocol.Refusal{
		Message: "the release by " + c.failed.owner + " has failed and still stands; this edit would spread it to the tasks that still serve",
		Remedy:  fmt.Sprintf("go back with truce rollback %s, or have %s release a version that works; then apply the edit", c.Key, c.failed.owner),
	}
	if c.failed.report != nil && c.failed.report.Cause != nil {
		refusal.Message += " (" + c.failed.report.Cause.Summary + ")"
	}
	c.Note(protocol.Note{Refusal: &refusal})
	if c.Driver != nil && c.Pulumi.DryRun() {
		return nil
	}
	return errors.New(refusal.Message + "; " + refusal.Remedy)
}
