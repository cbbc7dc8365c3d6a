package automation

import (
	"cmp"
	"context"
	"errors"
	"reflect"

	"github.com/truce-iac/truce/internal/exit"
)

// Move makes the account, region and Swarm that are reached now a stack's home. What the stack has elsewhere stays
// there, and leaves its state; the next Up creates it anew. confirm is shown that first; nil means yes.
func (d *Driver) Move(ctx context.Context, stack string, confirm func(*Result) bool) (*Result, error) {
	return d.withBackend(ctx, stack, func(b *backend) error {
		if err := b.connect(ctx); err != nil {
			return err
		}
		state, err := b.listPending(ctx)
		if err != nil {
			return err
		}
		if len(state.PendingOperations) > 0 {
			// A running update has pending operations too.
			return cmp.Or(b.stack.ProbeLock(ctx), errors.New("operations are pending at the old place; settle them there with truce recover, or drop them with: pulumi refresh --clear-pending-creates"))
		}
		move, err := b.site.PlanMove(ctx, state)
		if move == nil {
			if err == nil {
				b.notef("%s lives here already", b.name)
			}
			return err
		}
		b.result.Notes = move.Notes
		if err := b.ask(confirm); err != nil {
			return err
		}
		if now, err := b.stack.State(ctx); err != nil || !reflect.DeepEqual(now.Resources, state.Resources) {
			return cmp.Or(err, exit.Errorf(ExitViolation, "the stack's state has changed meanwhile, so nothing was moved; run it again"))
		}
		if err := b.site.Apply(ctx, move); err != nil {
			return err
		}
		b.notef("moved; create it here with: truce up -s %s", b.name)
		return nil
	})
}
