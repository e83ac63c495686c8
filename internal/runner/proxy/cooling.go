package proxy

import (
	"maps"
	"sync"
	"time"

	"owenwork/internal/protocol"
)

const (
	// othersDelay is how long a conductor has to itself the orders that we handed back.
	othersDelay = 30 * time.Second
	// forgetFailures is the quiet time after which a step starts with a clean slate.
	forgetFailures = 10 * time.Minute
)

// failureDelays are the pauses after a step's first, second and later failures in a row.
var failureDelays = [...]time.Duration{2 * time.Second, 8 * time.Second, 30 * time.Second, time.Minute, 90 * time.Second}

// A firing is what stays the same when an order is offered again under a new run id.
type firing struct{ workflow, step, key string }

// cooling keeps a polling proxy from claiming the same orders over and over, as it
// would if left to itself: each one that it hands back is a change that wakes it.
type cooling struct {
	mu       sync.Mutex
	failures map[firing]streak
	rests    map[string]rest // by instance
}

type streak struct {
	count int
	until time.Time
}

// A rest is a time in which an instance's first so many orders are of no use to us.
type rest struct {
	orders int
	until  time.Time
}

func newCooling() *cooling {
	return &cooling{failures: map[firing]streak{}, rests: map[string]rest{}}
}

// ended notes how a child did with an order.
func (c *cooling) ended(f firing, delivered bool, now time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if delivered {
		delete(c.failures, f)
		return
	}
	count := c.failures[f].count
	c.failures[f] = streak{count + 1, now.Add(failureDelays[min(count, len(failureDelays)-1)])}
}

// retryAt returns when a firing may be tried again.
func (c *cooling) retryAt(f firing) time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.failures[f].until
}

func (c *cooling) rest(workflow string, orders int, until time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.rests[workflow] = rest{orders, until}
}

func (c *cooling) resting(workflow string, now time.Time) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.rests[workflow].until.After(now)
}

// worthAsking reports whether an instance may have an order that we would run.
func (c *cooling) worthAsking(row protocol.InboxRow, now time.Time) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	useless := 0
	if r := c.rests[row.Workflow]; r.until.After(now) {
		useless = r.orders
	}
	if row.Eligible == nil {
		return useless == 0
	}
	return *row.Eligible > useless
}

// next returns when the first rest ends, or the zero time.
func (c *cooling) next() (first time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, r := range c.rests {
		if first.IsZero() || r.until.Before(first) {
			first = r.until
		}
	}
	return first
}

// expire forgets what is over, and reports whether that includes a rest.
func (c *cooling) expire(now time.Time) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	before := len(c.rests)
	maps.DeleteFunc(c.rests, func(_ string, r rest) bool { return !r.until.After(now) })
	maps.DeleteFunc(c.failures, func(_ firing, s streak) bool { return now.Sub(s.until) > forgetFailures })
	return len(c.rests) < before
}
