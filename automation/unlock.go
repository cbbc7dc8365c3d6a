package automation

import (
	"context"
	"errors"
	"slices"

	"github.com/truce-iac/truce/internal/engine"
	"github.com/truce-iac/truce/internal/units"
	"github.com/truce-iac/truce/internal/update"
)

// Unlock removes a stack's locks. It cannot tell a dead holder from a live one, so confirm is shown
// them first; nil means yes.
func (d *Driver) Unlock(ctx context.Context, stack string, confirm func(*Result) bool) (*Result, error) {
	return d.withBackend(ctx, stack, func(b *backend) error {
		if err := b.connect(ctx); err != nil {
			return err
		}
		if err := b.stack.MendSidecars(); err != nil {
			return err
		}
		err := b.stack.ProbeLock(ctx)
		if err == nil {
			b.notef("the stack is not locked")
			_, err := b.listPending(ctx)
			return err
		}
		locked, ok := errors.AsType[*engine.LockedError](err)
		if !ok {
			return err
		}
		b.result.Locks = locked.Locks
		if err := b.ask(confirm); err != nil {
			return err
		}
		if err := b.refuseNewLocks(ctx, locked.Locks); err != nil {
			return err
		}
		if _, err := b.stack.Command(ctx, nil, "cancel", "--yes"); err != nil {
			return err
		}
		b.notef("removed %s", units.Count(len(locked.Locks), "lock"))
		_, err = b.listPending(ctx)
		return err
	})
}

// refuseNewLocks spares the lock of a job that began while the question was open.
func (b *backend) refuseNewLocks(ctx context.Context, shown []engine.Lock) error {
	err := b.stack.ProbeLock(ctx)
	now, locked := errors.AsType[*engine.LockedError](err)
	if !locked {
		return err
	}
	for _, lock := range now.Locks {
		if !slices.ContainsFunc(shown, func(old engine.Lock) bool { return old.Holder == lock.Holder && old.Since.Equal(lock.Since) }) {
			b.result.Locks = now.Locks
			return err
		}
	}
	return nil
}

func (b *backend) listPending(ctx context.Context) (engine.State, error) {
	state, err := b.stack.State(ctx)
	b.result.Pending = update.Pending(state)
	return state, err
}
