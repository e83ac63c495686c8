// Package lease holds one order at a hub: first contact, heartbeats, and the ways that a lease ends.
package lease

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"time"

	"owenwork/internal/protocol"
)

// glance is the longest that we go without reading the wall clock. Timers do not
// count the time that a machine sleeps, so this is how soon a sleep is noticed.
const glance = 2 * time.Second

// Config says which lease to hold and how.
type Config struct {
	Claim
	// Interval is the longest time between heartbeats. Zero means [DefaultInterval].
	Interval time.Duration
	Log      *slog.Logger
	// Now, if set, replaces the wall clock.
	Now func() time.Time
}

// A Lease is a claim that the hub has said is held.
type Lease struct {
	// Order is nil if the hub has no packet for the run.
	Order *protocol.Order
	// Logs says that the hub takes the run's log.
	Logs bool

	cfg      Config
	schedule schedule
}

// Acquire makes first contact. Unless ctx ends first, its error is an [End].
func Acquire(ctx context.Context, cfg Config) (*Lease, error) {
	l := &Lease{cfg: cfg}
	l.schedule = schedule{interval: cmp.Or(cfg.Interval, DefaultInterval), ttl: contactWindow, heard: l.now()}
	if cfg.Roaming {
		l.schedule.interval = min(l.schedule.interval, briskInterval)
	}
	for {
		resp, err := cfg.probe(ctx)
		if err == nil {
			l.Order, l.Logs, l.schedule = resp.Order, resp.Lease.Logs, l.schedule.granted(resp.Lease, l.now())
			return l, nil
		}
		if err := l.failed(ctx, err); err != nil {
			return nil, err
		}
		if err := l.sleep(ctx); err != nil {
			return nil, err
		}
	}
}

// Hold renews the lease in the background until stop is called. The context that
// it returns ends with ctx, or with an [End] as its cause when the lease does.
func (l *Lease) Hold(ctx context.Context) (held context.Context, stop func()) {
	held, end := context.WithCancelCause(ctx)
	done := make(chan struct{})
	// Most orders are over before their first beat, and never need the goroutine.
	wait, _ := l.schedule.wait(l.now())
	timer := time.AfterFunc(min(wait, glance), func() {
		defer close(done)
		end(l.keep(held))
	})
	return held, func() {
		end(nil)
		if !timer.Stop() {
			<-done
		}
	}
}

func (l *Lease) keep(ctx context.Context) error {
	for {
		if err := l.sleep(ctx); err != nil {
			return err
		}
		attempt, cancel := context.WithTimeout(ctx, l.schedule.patience())
		err := l.cfg.beat(attempt)
		cancel()
		if err == nil {
			l.schedule = l.schedule.renewed(l.now())
		} else if err := l.failed(ctx, err); err != nil {
			return err
		}
	}
}

// failed schedules another attempt, or returns why there will be none.
func (l *Lease) failed(ctx context.Context, failure error) (err error) {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if Ended(failure) {
		return failure
	}
	if l.schedule, err = l.schedule.failed(l.now(), protocol.RetryAfter(failure), rand.Float64()); err != nil {
		return fmt.Errorf("%w (%w)", err, failure)
	}
	// One line an outage: it may last for days.
	if l.schedule.failures == 1 {
		l.cfg.Log.Warn("the hub is not answering; trying again", "error", failure)
	}
	return nil
}

// sleep returns nil when the next attempt is due.
func (l *Lease) sleep(ctx context.Context) error {
	for {
		wait, err := l.schedule.wait(l.now())
		if wait <= 0 {
			return err
		}
		if !Sleep(ctx, min(wait, glance)) {
			return context.Cause(ctx)
		}
	}
}

func (l *Lease) now() time.Time {
	if l.cfg.Now != nil {
		return l.cfg.Now()
	}
	return time.Now().Round(0) // without the monotonic reading
}
