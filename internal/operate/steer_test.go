package operate

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/truce-iac/truce/internal/history"
	"github.com/truce-iac/truce/internal/mask"
	"github.com/truce-iac/truce/internal/platform"
	"github.com/truce-iac/truce/internal/rollout"
)

// overtaken is a service whose restart gives way to another rollout, during which the job is interrupted.
type overtaken struct {
	unreleased
	interrupt context.CancelFunc
}

func (overtaken) Status(context.Context) (platform.Status, error)          { return platform.Status{}, nil }
func (overtaken) Restart(context.Context) error                            { return nil }
func (overtaken) Verify(context.Context) error                             { return nil }
func (overtaken) Explain(context.Context, *rollout.Verdict, *mask.Secrets) {}

func (overtaken) Written(context.Context) (history.Entry, error) {
	return history.Entry{}, errors.New("there is no history")
}

func (s overtaken) Watch(written bool) rollout.Watch {
	if !written {
		s.interrupt()
	}
	return rollout.Watch{Observe: func(ctx context.Context) (rollout.Verdict, error) {
		return rollout.Verdict{Outcome: rollout.Superseded}, ctx.Err()
	}}
}

func TestAnInterruptedRestartHasNoVerdict(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	ignore := func(string) {}
	o := &Operation{Kind: &platform.Kind{Timeout: rollout.LongestTurn}, Live: overtaken{interrupt: interrupt}, Tell: ignore, Warn: ignore}
	report, err := o.Restart(ctx)
	require.ErrorIs(t, err, context.Canceled)
	assert.Nil(t, report)
}
