package simulation

import (
	"cmp"
	"flag"
	"fmt"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
)

var (
	histories = flag.Int("histories", 150, "how many histories to play")
	firstSeed = flag.Uint64("seed", 1, "the seed of the first history")
)

// play runs a history on a clock of its own, and returns its first foul, if any, and its trace.
func play(t *testing.T, h history) (foul string, trace []string) {
	synctest.Test(t, func(*testing.T) {
		w := newWorld(h)
		if err := w.up(nil); err != nil {
			w.referee.foul("the first update failed: %v", err)
		}
		for _, s := range h.steps {
			w.play(s)
		}
		w.finish()
		foul, trace = cmp.Or(w.referee.fouls...), w.trace
	})
	return foul, trace
}

func TestThePromisesHoldInEveryHistory(t *testing.T) {
	workers := uint64(runtime.GOMAXPROCS(0))
	for worker := range workers {
		t.Run(fmt.Sprint("worker ", worker), func(t *testing.T) {
			t.Parallel()
			for seed := *firstSeed + worker; seed < *firstSeed+uint64(*histories); seed += workers {
				first, trace := play(t, generate(seed))
				if first == "" {
					continue
				}
				shrunk := generate(seed).shrink(func(h history) bool {
					foul, smaller := play(t, h)
					if foul != "" {
						first, trace = foul, smaller
					}
					return foul != ""
				})
				t.Fatalf("%s\nreplay with: -seed %d -histories 1\nshrunk history, %s\ntrace:\n%s", first, seed, shrunk, strings.Join(trace, "\n"))
			}
		})
	}
}
