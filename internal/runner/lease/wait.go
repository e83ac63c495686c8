package lease

import (
	"context"
	"math/rand/v2"
	"time"

	"owenwork/internal/protocol"
)

const (
	firstBackoff = 250 * time.Millisecond
	maxBackoff   = 30 * time.Second
)

// Grace returns a context that ends a while after ctx does, for a call to
// the hub that would strand an order if it were cut short.
func Grace(ctx context.Context, grace time.Duration) (context.Context, func()) {
	late, cancel := context.WithCancel(context.WithoutCancel(ctx))
	disarm := context.AfterFunc(ctx, func() { time.AfterFunc(grace, cancel) })
	return late, func() {
		disarm()
		cancel()
	}
}

// Sleep waits for d, and reports false if ctx ended first.
func Sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}

// Pause returns how long to leave a hub alone after err, its nth failure in a row.
// That is at most limit, unless the hub asked for more.
func Pause(n int, limit time.Duration, err error) time.Duration {
	return max(backoff(n, limit, rand.Float64()), protocol.RetryAfter(err))
}

// backoff returns the pause after the nth failure in a row: doubling up to limit,
// less up to a fifth of it, as luck in [0, 1) decides.
func backoff(n int, limit time.Duration, luck float64) time.Duration {
	pause := min(firstBackoff<<min(n-1, 16), maxBackoff, limit)
	return pause - time.Duration(float64(pause)*luck/5)
}
