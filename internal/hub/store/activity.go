package store

import (
	"time"

	"owenwork/internal/budget"
)

// An Activity is what a committed change did to one run.
type Activity struct {
	// Def names the run's workflow.
	Def     string
	Claimed bool
	// Ended, if it is set, is how the run ended, as [Run.Ending] says, after it Took so long.
	Ended string
	Took  time.Duration
	// Spent is what it has reported on top of its earlier total.
	Spent budget.Amount
}

// observed is how far a run had come when it was last stored.
type observed struct {
	claimed, ended bool
	used           budget.Amount
}

func (r *Run) progress() observed { return observed{true, !r.Live(), r.Meter.Used} }

// Lapsed is the ending of a run whose lease ran out.
const Lapsed = "lapsed"

// Ending returns a run's outcome, or else "running" or [Lapsed].
func (r *Run) Ending() string {
	switch {
	case r.Live():
		return "running"
	case r.Outcome == "":
		return Lapsed
	}
	return string(r.Outcome)
}

// Observe has fn told of what this process does to runs from now on. It must not block, or use the store.
func (s *Store) Observe(fn func(Activity)) { s.observer.Store(&fn) }

func (tx *Tx) observe(f *Flow, run *Run) {
	before, fn := run.observed, tx.store.observer.Load()
	if run.observed = run.progress(); fn == nil || run.observed == before {
		return
	}
	activity := Activity{Def: f.Def().Name, Claimed: !before.claimed, Spent: run.Meter.Used.Minus(before.used)}
	if !run.Live() && !before.ended {
		activity.Ended, activity.Took = run.Ending(), run.EndedAt.Sub(run.ClaimedAt)
	}
	tx.After(func(err error) {
		if err == nil {
			(*fn)(activity)
		}
	})
}

// A Backlog is what can be claimed from a pool.
type Backlog struct {
	// Orders counts steps, and the elements of maps.
	Orders int
	// Age is how long the oldest has been on offer.
	Age time.Duration
}

// maxSizedMaps bounds how many flows [Tx.Backlogs] reads. Any further map counts as one order.
const maxSizedMaps = 500

// Backlogs returns those of the pools that have one, leaving out what only an `up` serves.
func (tx *Tx) Backlogs() map[string]Backlog {
	pools := map[string]Backlog{}
	var key string
	var steps int
	var oldest int64
	tx.scan(`SELECT queue, count(*), min(ready_at) FROM offers WHERE scope = '' AND ready_at <= $1 GROUP BY queue`,
		[]any{tx.Now.UnixMilli()}, []any{&key, &steps, &oldest}, func() {
			pool := parseQueue(key).Pool
			pools[pool] = Backlog{pools[pool].Orders + steps, max(pools[pool].Age, tx.Now.Sub(time.UnixMilli(oldest)))}
		})

	type queued struct{ flow, step, queue string }
	var maps []queued
	var m queued
	tx.scan(`SELECT (SELECT id FROM instances WHERE seq = instance), step, queue FROM offers
		WHERE scope = '' AND ready_at <= $1 AND several LIMIT $2 + 0`,
		[]any{tx.Now.UnixMilli(), maxSizedMaps}, []any{&m.flow, &m.step, &m.queue}, func() { maps = append(maps, m) })
	for _, m := range maps {
		if f, err := tx.Flow(m.flow); err == nil && f.Offers(m.step) {
			pool := parseQueue(m.queue).Pool
			pools[pool] = Backlog{pools[pool].Orders + max(f.Claimable(f.Def().Step(m.step), tx.Now)-1, 0), pools[pool].Age}
		}
	}
	return pools
}
