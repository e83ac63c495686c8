package lease

import (
	"cmp"
	"time"

	"owenwork/internal/protocol"
)

const (
	// DefaultInterval is the time between heartbeats, unless the lease is short.
	DefaultInterval = time.Minute
	// briskInterval is for a hub on this machine, where a beat costs nothing and a person waits.
	briskInterval = time.Second

	// contactWindow is how long first contact is tried. By then a hub has offered the order again.
	contactWindow = 3 * time.Minute
	// assumedTTL is the default of owenloop's engine, whose hub does not state its own.
	assumedTTL = 2 * time.Hour
)

// A schedule decides when to contact the hub and when to give up. Its times are
// wall-clock readings, because the monotonic clock stops while a machine sleeps.
type schedule struct {
	interval time.Duration
	// ttl is the silence that ends the lease, and expires the end of the step's maxLease. Either may be zero.
	ttl     time.Duration
	expires time.Time

	heard    time.Time // when the hub last said that the lease is held
	tried    time.Time // when the last attempt ended
	pause    time.Duration
	failures int
}

// granted takes the terms of a lease that the hub says is held.
func (s schedule) granted(terms protocol.Lease, now time.Time) schedule {
	if terms.Lasting {
		s.ttl, s.interval = 0, min(s.interval, briskInterval)
	} else {
		s.ttl = cmp.Or(time.Duration(terms.TTLMs)*time.Millisecond, assumedTTL)
		s.interval = min(s.interval, s.ttl/3)
	}
	if terms.ExpiresInMs > 0 {
		s.expires = now.Add(time.Duration(terms.ExpiresInMs) * time.Millisecond)
	}
	return s.renewed(now)
}

func (s schedule) renewed(now time.Time) schedule {
	s.heard, s.tried, s.pause, s.failures = now, now, s.interval, 0
	return s
}

// failed notes an attempt that got no verdict. It returns [ErrUnreachable] once the lease must have lapsed.
func (s schedule) failed(now time.Time, retryAfter time.Duration, luck float64) (schedule, error) {
	s.tried = now
	s.failures++
	s.pause = max(backoff(s.failures, s.interval, luck), retryAfter)
	if s.ttl == 0 {
		return s, nil
	}
	left := s.ttl - now.Sub(s.heard)
	if left <= 0 {
		return s, ErrUnreachable
	}
	s.pause = min(s.pause, left)
	return s, nil
}

// wait returns the time until the next attempt, which is not positive if it is due.
// It returns [ErrExpired] once the step's time is up.
func (s schedule) wait(now time.Time) (time.Duration, error) {
	wait := s.pause - now.Sub(s.tried)
	if now.Before(s.tried) {
		wait = 0 // the clock was set back, so there is no telling how long it has been
	}
	switch {
	case s.expires.IsZero():
		return wait, nil
	case now.Before(s.expires):
		return min(wait, s.expires.Sub(now)), nil
	}
	return 0, ErrExpired
}

// patience bounds one attempt, so that a hub which never answers does not use up the lease in one go.
func (s schedule) patience() time.Duration {
	return max(cmp.Or(s.ttl, assumedTTL)/3, time.Second)
}
