package store

import (
	"sync/atomic"
	"time"
)

// A clock tells the database's time, so that hubs agree on when a lease ends.
type clock struct {
	skew  atomic.Int64
	fixed bool
}

func (c *clock) now() time.Time {
	return time.UnixMilli(time.Now().Add(time.Duration(c.skew.Load())).UnixMilli()).UTC()
}

// set takes the time that the database told at some moment between asked and
// heard. It moves the clock only as far as that proves it wrong, so a slow answer does no harm.
func (c *clock) set(asked, told, heard time.Time) {
	if !c.fixed {
		c.skew.Store(min(max(c.skew.Load(), int64(told.Sub(heard))), int64(told.Sub(asked))))
	}
}
