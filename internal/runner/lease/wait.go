package lease

import (
	"context"
	"time"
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
