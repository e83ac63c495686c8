package hub

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"owenwork/internal/engine"
	"owenwork/internal/hub/store"
	"owenwork/internal/protocol"
)

const (
	// watchEvery is how soon a timer, or another process's write, is noticed.
	watchEvery = 100 * time.Millisecond
	dueBatch   = 100
)

// Watch runs the timers of the instances in scope until ctx ends, and then
// ends every wait for work. It lapses leases, and wakes parked claims for
// offers that time or another process has brought.
func (h *Hub) Watch(ctx context.Context, scope string, log *slog.Logger) {
	defer h.parked.close()
	var listening sync.WaitGroup
	defer listening.Wait()
	listening.Go(func() {
		h.store.Listen(ctx, func() {
			if h.parked.any() {
				h.nudge.send()
			}
		})
	})
	ticker := time.NewTicker(watchEvery)
	defer ticker.Stop()
	failing := false
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		case <-h.nudge:
		}
		err := h.look(ctx, scope)
		if err != nil && !failing && ctx.Err() == nil {
			log.Error("the hub's timers are failing, and will keep trying", "error", err)
		}
		failing = err != nil
	}
}

func (h *Hub) look(ctx context.Context, scope string) error {
	// A short run ends before its first contact is due to be stored, and so saves a write.
	if err := h.saveContacts(ctx, h.store.Now().Add(-watchEvery)); err != nil {
		return err
	}
	var due []string
	err := h.store.View(ctx, func(tx *store.Tx) error {
		due = tx.Due(scope, tx.Now, dueBatch)
		if h.parked.any() {
			for _, queue := range tx.ReadyQueues(scope) {
				h.parked.wake(queue)
			}
		}
		return nil
	})
	if err != nil || len(due) == 0 {
		return err
	}
	more := false
	err = h.store.UpdateFree(ctx, func(tx *store.Tx) error {
		free := slices.DeleteFunc(slices.Clone(due), tx.Locked)
		more = len(due) == dueBatch && len(free) > 0
		for _, id := range free {
			f, err := tx.Flow(id)
			if err != nil {
				return err
			}
			h.expire(tx, f)
			h.reconcile(tx, f)
		}
		return nil
	}, due...)
	if err == nil && more {
		h.nudge.send()
	}
	return err
}

// expire ends the leases of f that have lapsed, arms its idle triggers again, and sets its timer for the next lease.
func (h *Hub) expire(tx *store.Tx, f *store.Flow) {
	for _, lease := range f.Leases() {
		run := f.Run(lease.ID)
		h.contacts.apply(f, run)
		if !h.lapsed(f, run, tx.Now) {
			continue
		}
		// Silence while this hub or its database was down is not the runner's.
		if since := tx.UpSince(); run.ClaimedAt.Before(since) {
			must(f.Heartbeat(run.ID, since))
		}
		if !run.Contacted && f.Scope == "" && h.lapsed(f, run, tx.Now) {
			release(f, run, protocol.Interrupted, "nobody picked it up", tx.Now)
		}
	}
	for _, run := range f.Reap(false, tx.Now) {
		ttl, life := f.Limits(run)
		note := fmt.Sprintf("its runner was silent for %v", ttl)
		if run.Lapse == engine.MaxLease {
			note = fmt.Sprintf("it ran past its maxLease of %v", life)
		}
		blame(f, f.Run(run.ID), note, store.Setback{Kind: store.Lost})
	}
	if !f.Cancelled() && f.Active() {
		f.Poll(tx.Now)
	}
	h.watchLeases(f)
}

func (h *Hub) lapsed(f *store.Flow, run *store.Run, now time.Time) bool {
	deadline := h.deadline(f, run)
	return !deadline.IsZero() && now.After(deadline)
}

// deadline returns when a lease lapses if nothing more is heard, or the zero time for never.
func (h *Hub) deadline(f *store.Flow, run *store.Run) time.Time {
	deadline := f.Expiry(run.Run)
	if pickup := latest(run.ClaimedAt, run.HeartbeatAt).Add(h.pickup); !run.Contacted && f.Scope == "" && pickup.Before(deadline) {
		return pickup
	}
	return deadline
}

// watchLease brings the flow's timer forward if run needs that. Heartbeats
// leave the timer alone: it fires early, finds nothing, and is set again.
func (h *Hub) watchLease(f *store.Flow, run *store.Run) { wakeBy(f, h.deadline(f, run)) }

func watchIdle(f *store.Flow) {
	if !f.Cancelled() && f.Active() {
		wakeBy(f, f.NextPoll())
	}
}

func wakeBy(f *store.Flow, t time.Time) {
	if !t.IsZero() && (f.DueAt.IsZero() || t.Before(f.DueAt)) {
		f.DueAt = t
	}
}

func (h *Hub) watchLeases(f *store.Flow) {
	f.DueAt = time.Time{}
	for _, run := range f.Leases() {
		h.watchLease(f, f.Run(run.ID))
	}
}
