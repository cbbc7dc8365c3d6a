package rollout

import (
	"context"
	"fmt"
	"time"
)

const (
	heartbeat = 15 * time.Second
	// Long enough for a Swarm to elect a new leader.
	unreadableFor = 20 * time.Second
)

// Slow is the cause of a timeout at which nothing had failed.
const Slow Kind = "slow"

// Watch observes one service until there is a verdict.
type Watch struct {
	Observe                  func(context.Context) (Verdict, error)
	Show                     func(line string)
	Delay, Interval, Timeout time.Duration
}

// Run returns the final verdict. An error means that there is none: ctx ended, or live state could not be read.
func (w Watch) Run(ctx context.Context) (Verdict, error) {
	deadline, cancel := context.WithTimeout(ctx, w.Delay+w.Timeout)
	defer cancel()
	if w.Delay > 0 {
		w.Show(fmt.Sprintf("waiting %s before the first check", w.Delay))
	}
	var last Verdict
	var unread error
	shown := progressLog{show: w.Show, began: time.Now()}
	lastRead := time.Now().Add(w.Delay)
	for pause := w.Delay; Sleep(deadline, pause); pause = w.Interval {
		verdict, err := w.Observe(deadline)
		if unread = err; err != nil {
			if time.Since(lastRead) >= unreadableFor && deadline.Err() == nil {
				return Verdict{}, err
			}
			continue
		}
		lastRead, last = time.Now(), verdict
		shown.update(verdict, time.Now())
		if verdict.Outcome != Waiting {
			return verdict, nil
		}
	}
	if ctx.Err() != nil {
		return Verdict{}, context.Cause(ctx)
	}
	if last.Outcome == "" && unread != nil {
		return Verdict{}, unread
	}
	last.Outcome = TimedOut
	if last.Cause == nil {
		last.Cause = &Cause{Kind: Slow, Summary: "nothing failed, but the rollout was not finished: " + last.Progress,
			Next: "raise $.converge.timeout if the service is only slow to start"}
	}
	return last, nil
}

// Sleep waits, and reports false if ctx ended first.
func Sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}

// progressLog prints what changed, and a sign of life when nothing does.
type progressLog struct {
	show            func(string)
	progress        string
	cause           Kind
	began, lastLine time.Time
}

func (d *progressLog) update(v Verdict, now time.Time) {
	for _, event := range v.Events {
		d.show(event)
	}
	if v.Outcome == Healthy {
		return
	}
	if v.Cause != nil && v.Cause.Kind != d.cause {
		d.cause = v.Cause.Kind
		d.show("cause: " + v.Cause.Summary)
	}
	switch {
	case v.Progress != d.progress:
		d.show(v.Progress)
	case now.Sub(d.lastLine) >= heartbeat:
		d.show(fmt.Sprintf("%s (%s)", v.Progress, now.Sub(d.began).Round(time.Second)))
	default:
		return
	}
	d.progress, d.lastLine = v.Progress, now
}
