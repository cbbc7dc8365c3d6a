package update

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/pulumi/pulumi/sdk/v3/go/common/apitype"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"

	"github.com/truce-iac/truce/internal/engine"
	"github.com/truce-iac/truce/internal/list"
	"github.com/truce-iac/truce/internal/protocol"
)

// quickRuns is how often the engine may run on a part of the stack, before it is given the whole.
const quickRuns = 2

// quickPreview gives the engine only the entries that a rehearsal does not find settled. It returns no operation
// unless the result is what a full preview would give.
func (r *Reviewer) quickPreview(ctx context.Context, review *Review) (*Operation, error) {
	likely, all := r.likelySettled(review.State)
	if len(likely) == 0 {
		return nil, nil
	}
	var err error
	if review.openConfig, err = r.OpenConfig(ctx); err != nil {
		return nil, err
	}
	// The guess is mostly right, so the engine starts on the rest at once.
	var early *earlyRun
	if !all {
		early = r.startEarly(ctx, review, likely)
		defer early.abandon()
	}
	rehearsed, err := r.rehearse(ctx, review, likely)
	if err != nil {
		// The engine says what is wrong, in the words that it always uses.
		return nil, context.Cause(ctx)
	}
	settled := rehearsed.settled
	if all && len(settled) == len(likely) && !rehearsed.declaresMore {
		return rehearsed.alone(review.State), nil
	}
	for range quickRuns {
		var op *Operation
		if early != nil && len(settled) == len(likely) {
			op, err = early.wait()
		} else {
			early.abandon()
			r.Journal.Tell("", "reading more of it through the providers")
			op, err = r.runWithout(ctx, review, settled)
		}
		if err != nil && !isFinal(ctx, err) || err == nil && !op.Complete {
			break
		}
		standing := settled.unshakenBy(op.Transcript)
		if err != nil || len(standing) == len(settled) {
			return rehearsed.joined(op, settled, review.State), err
		}
		settled = standing
	}
	return nil, nil
}

// isFinal reports an error that a full preview would only repeat.
func isFinal(ctx context.Context, err error) bool {
	return !isOutOfReach(ctx, err) || errors.Is(err, engine.ErrStalled)
}

// runWithout previews all but some entries. The program does not even declare the services among those.
func (r *Reviewer) runWithout(ctx context.Context, review *Review, settled entries) (*Operation, error) {
	request, instructions := engine.Request{Kind: engine.Preview, Overlap: true}, review.instructions()
	instructions.Omitted = settled.places()
	undeclared := map[resource.URN]bool{}
	for _, stored := range settled.resources() {
		request.Excludes = append(request.Excludes, string(stored.URN))
		undeclared[stored.URN] = isComponent(stored.URN) || isComponent(stored.Parent)
	}
	request.Abridged = r.abridge(ctx, review, undeclared)
	return r.run(ctx, request, instructions, nil)
}

// abridge takes out of state what the program will not declare, and the ECS services that have been deleted.
func (r *Reviewer) abridge(ctx context.Context, review *Review, undeclared map[resource.URN]bool) *engine.Abridgement {
	gone := review.reader.GoneServices(ctx, list.Filter(review.State.Resources, func(stored apitype.ResourceV3) bool { return !undeclared[stored.URN] }))
	for _, urn := range gone {
		if !slices.Contains(review.toldGone, urn) {
			review.toldGone = append(review.toldGone, urn)
			r.Journal.Tell(urn.Name(), "its ECS service has been deleted")
		}
	}
	if len(gone)+len(undeclared) == 0 {
		return nil
	}
	return &engine.Abridgement{State: review.State, Undeclared: undeclared, Gone: gone}
}

// earlyRun is a runWithout that goes on beside the rehearsal.
type earlyRun struct {
	cancel context.CancelFunc
	done   chan struct{}
	op     *Operation
	err    error
}

func (r *Reviewer) startEarly(ctx context.Context, review *Review, likely entries) *earlyRun {
	ctx, cancel := context.WithCancel(ctx)
	run := &earlyRun{cancel: cancel, done: make(chan struct{})}
	go func() {
		defer close(run.done)
		run.op, run.err = r.runWithout(ctx, review, likely)
	}()
	return run
}

func (run *earlyRun) wait() (*Operation, error) {
	<-run.done
	return run.op, run.err
}

func (run *earlyRun) abandon() {
	if run != nil {
		run.cancel()
		<-run.done
	}
}

// alone is the preview of a stack in which all is settled.
func (r *rehearsed) alone(state engine.State) *Operation {
	op := &Operation{Transcript: &engine.Transcript{Complete: true}, plans: map[resource.URN]*protocol.Plan{}}
	op.Steps = list.Map[[]*engine.Step](list.Filter(state.Resources, isRoot), engine.Unchanged)
	op.notes = list.Filter(r.notes, func(note protocol.Note) bool { return note.URN == "" })
	return r.joined(op, r.settled, state)
}

// joined adds to an operation the steps, plans and notes of the settled entries.
func (r *rehearsed) joined(op *Operation, settled entries, state engine.State) *Operation {
	op.bystanders = r.bystanders(settled, state)
	isSettled := map[resource.URN]bool{}
	for _, stored := range settled.resources() {
		isSettled[stored.URN] = true
	}
	op.Steps = slices.DeleteFunc(op.Steps, func(step *engine.Step) bool { return isSettled[step.URN] })
	op.Steps = append(op.Steps, list.Map[[]*engine.Step](settled.resources(), engine.Unchanged)...)
	// A service that the engine's run has declared after all has spoken there.
	omitted := maps.Clone(r.plans)
	maps.DeleteFunc(omitted, func(urn resource.URN, _ *protocol.Plan) bool { return !isSettled[urn] || op.plans[urn] != nil })
	op.notes = append(op.notes, list.Filter(r.notes, func(note protocol.Note) bool { return omitted[note.URN] != nil })...)
	maps.Copy(op.plans, omitted)
	return op
}
