package rollout

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestWatchShowsLifeAndKeepsTheLastEvidenceAtItsDeadline(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var shown []string
		cause := &Cause{Kind: "no-memory", Summary: "no memory"}
		verdict, err := Watch{
			Interval: time.Second, Timeout: 20 * time.Second, Show: func(line string) { shown = append(shown, line) },
			Observe: func(context.Context) (Verdict, error) {
				return Verdict{Outcome: Waiting, Progress: "0/1", Cause: cause}, nil
			},
		}.Run(t.Context())
		require.NoError(t, err)
		assert.Equal(t, TimedOut, verdict.Outcome)
		assert.Equal(t, cause, verdict.Cause)
		assert.Equal(t, []string{"cause: no memory", "0/1", "0/1 (15s)"}, shown)
	})
}

func TestWatchStopsWhenLiveStateStaysUnreadable(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for seconds, wantErr := range map[int]bool{15: false, 25: true} {
			calls := 0
			_, err := Watch{Interval: time.Second, Timeout: time.Hour, Show: func(string) {}, Observe: func(context.Context) (Verdict, error) {
				if calls++; calls <= seconds {
					return Verdict{}, errors.New("no leader")
				}
				return Verdict{Outcome: Healthy}, nil
			}}.Run(t.Context())
			assert.Equal(t, wantErr, err != nil, "unreadable for %d s", seconds)
		}
	})
}
