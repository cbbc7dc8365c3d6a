package update

import (
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/pulumi/pulumi/sdk/v3/go/common/apitype"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"

	"github.com/truce-iac/truce/internal/change"
	"github.com/truce-iac/truce/internal/engine"
	"github.com/truce-iac/truce/internal/exit"
	"github.com/truce-iac/truce/internal/list"
	"github.com/truce-iac/truce/internal/platform/kinds"
	"github.com/truce-iac/truce/internal/problem"
	"github.com/truce-iac/truce/internal/project"
	"github.com/truce-iac/truce/internal/property"
	"github.com/truce-iac/truce/internal/protocol"
	"github.com/truce-iac/truce/internal/rollout"
)

// show puts a change set in the outcome, with what earlier attempts have finished.
func (u *Update) show(set change.Set) {
	u.Set = slices.Clone(set)
	for i, now := range set {
		if !u.wrote || u.approved == nil || now.Op != apitype.OpCreate {
			continue
		}
		// The creation is the second half of what was reviewed.
		if reviewed := u.approved.Set.Find(now.URN); reviewed != nil && reviewed.Op == apitype.OpReplace {
			u.Set[i] = *reviewed
			u.Set[i].Kept = now.Kept
		}
	}
	for _, earlier := range u.done {
		switch now := u.Set.Find(earlier.URN); {
		case now == nil:
			u.Set = append(u.Set, earlier)
		case now.Op == apitype.OpSame:
			earlier.Kept = now.Kept
			*now = earlier
		}
	}
}

// conclude records what an update did, and decides between success, failure and another attempt.
func (u *Update) conclude(review *Review, op *Operation, err error) error {
	u.passOnWarnings(op)
	u.tried = true
	u.wrote = u.wrote || slices.ContainsFunc(op.Steps, func(step *engine.Step) bool {
		// A revision that is only registered changes nothing that runs.
		return step.Custom && step.Op != apitype.OpSame && step.URN.Type() != property.TaskDefinition
	})
	u.Rollouts = list.Filter(u.Rollouts, func(r rollout.Report) bool { return r.Job })
	moved := map[resource.URN]bool{}
	for _, note := range op.notes {
		if note.Rollout != nil {
			u.Rollouts = append(u.Rollouts, *note.Rollout)
		}
		if note.JobDone != "" {
			u.jobsDone[note.URN] = note.JobDone
		}
		if note.Moved != "" {
			moved[note.URN] = true
			u.Journal.Tell(note.URN.Name(), "changed outside since it was read ("+note.Moved+"); reading it again")
		}
	}
	slices.SortStableFunc(u.Rollouts, func(a, b rollout.Report) int { return strings.Compare(a.Service, b.Service) })
	u.markDone(op, moved, err == nil)
	u.Violations = refusals(op)
	failed := rollout.Failures(u.Rollouts)
	_, invalid := errors.AsType[problem.List](err)
	switch {
	case failed != "":
		for _, other := range op.Errors {
			if !rollout.ContainsAny(other.Text, protocol.FailedText, protocol.HeldBackText) {
				u.Journal.Warn(about(other.URN) + tidy(other.Text))
			}
		}
		return exit.Errorf(exit.Rollout, "%s", failed)
	case err != nil && len(u.Violations) > 0:
		return u.refuse()
	case err != nil && (len(moved) > 0 || kinds.IsTransient(err)):
		return errStartOver
	case invalid && u.wrote:
		return exit.Errorf(exit.Failure, "%v", err)
	case err != nil:
		return err
	}
	u.Outputs = op.Outputs
	return u.audit(review, op)
}

// warnOfOutages follows an update that has stopped partway.
func (u *Update) warnOfOutages() {
	for _, c := range u.Set {
		if c.Op == apitype.OpReplace && c.Outage && !c.Done {
			u.Journal.Warn(c.URN.Name() + ": its replacement did not finish, so it may be down; run truce up again, which keeps its owners' values")
		}
		if !c.Done && slices.ContainsFunc(c.Actions, func(a change.Action) bool { return strings.Contains(a.Text, stopsWhile) }) {
			u.Journal.Warn(c.URN.Name() + ": it may have been left stopped; truce up starts it again, with this edit or without it")
		}
	}
}

// markDone marks the changes whose steps were all made. An action is no step, so a change that has only
// actions is done once its service has a verdict, or the update has succeeded.
func (u *Update) markDone(op *Operation, moved map[resource.URN]bool, succeeded bool) {
	for _, g := range groupsOf(op) {
		c := u.Set.Find(g.urn)
		if c == nil || c.Op == apitype.OpSame || c.Done {
			continue
		}
		steps := list.Filter(g.steps(), func(step *engine.Step) bool { return step.Op != apitype.OpSame })
		judged := slices.ContainsFunc(op.notes, func(note protocol.Note) bool { return note.URN == g.urn && note.Rollout != nil })
		c.Done = g.main.URN != "" && !moved[g.urn] && !g.unapplied() && (len(steps) > 0 || judged || succeeded) &&
			!slices.ContainsFunc(steps, func(step *engine.Step) bool { return !step.Done })
	}
	u.done = list.Filter(u.Set, func(c change.Change) bool { return c.Done })
}

// audit holds the steps that were made against the rules and the review once more. A resource that is not Truce's
// cannot be stopped from overwriting what someone did after the preview, but that is not hidden.
func (u *Update) audit(review *Review, op *Operation) error {
	// No time is given, because a rule that has expired since the gate was not broken by the update.
	findings, _ := u.Policy.Check(project.ShortName(u.Stack), policySteps(op, nil), time.Time{})
	u.Violations = findings.Violations
	if len(u.Violations) > 0 {
		return exit.Errorf(exit.Failure, "live state moved after the preview, and the update broke a rule; tell the owner")
	}
	u.Violations = review.unreviewedSteps(op)
	if len(u.Violations) > 0 {
		return exit.Errorf(exit.Failure, "something moved after the preview, and the update wrote what was not reviewed")
	}
	return nil
}
