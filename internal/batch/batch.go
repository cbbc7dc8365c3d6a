// Package batch joins concurrent single reads into few calls.
package batch

import (
	"context"
	"slices"
	"sync"
	"time"
)

// gatherFor is how long the first caller waits for company.
const gatherFor = 25 * time.Millisecond

// Loader never caches: every Get is answered by a call that began after it.
type Loader[K comparable, V any] struct {
	// Size is the most keys that one Fetch takes.
	Size int
	// Fetch must give each of its calls a deadline. A key that it leaves out gets V's zero value.
	Fetch func(ctx context.Context, keys []K) (map[K]V, error)

	mu   sync.Mutex
	open *call[K, V]
}

type call[K comparable, V any] struct {
	keys   []K
	done   chan struct{}
	values map[K]V
	err    error
}

// Get reads one key.
func (l *Loader[K, V]) Get(ctx context.Context, key K) (V, error) {
	c := l.join(ctx, key)
	select {
	case <-c.done:
		return c.values[key], c.err
	case <-ctx.Done():
		var zero V
		return zero, context.Cause(ctx)
	}
}

func (l *Loader[K, V]) join(ctx context.Context, key K) *call[K, V] {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.open == nil || len(l.open.keys) >= l.Size {
		c := &call[K, V]{done: make(chan struct{})}
		l.open = c
		// One caller giving up must not fail the others.
		time.AfterFunc(gatherFor, func() { l.run(context.WithoutCancel(ctx), c) })
	}
	if !slices.Contains(l.open.keys, key) {
		l.open.keys = append(l.open.keys, key)
	}
	return l.open
}

func (l *Loader[K, V]) run(ctx context.Context, c *call[K, V]) {
	l.mu.Lock()
	if l.open == c {
		l.open = nil
	}
	l.mu.Unlock()
	c.values, c.err = l.Fetch(ctx, c.keys)
	close(c.done)
}
