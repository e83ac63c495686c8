package hub

import (
	"context"
	"errors"
	"sync"
	"time"

	"owenwork/internal/hub/store"
	"owenwork/internal/protocol"
)

// A contact is a sign of life from a run's worker.
type contact struct {
	at     time.Time
	holder *protocol.Holder
}

// holderAfter returns who holds run after the contact: the latest tag, except
// that a session never replaces an exec, whose command must survive a drain.
func (c contact) holderAfter(run *store.Run) *protocol.Holder {
	if c.holder == nil || run.Holder != nil && run.Holder.Kind == protocol.HolderExec && c.holder.Kind != protocol.HolderExec {
		return run.Holder
	}
	return c.holder
}

// urgent reports whether the contact must be durable before it is answered:
// it lets an irreversible step or the spending of a share begin, or changes what a drain would release.
func (c contact) urgent(f *store.Flow, run *store.Run) bool {
	after := store.Run{Run: run.Run, Holder: c.holderAfter(run)}
	return after.Session() != run.Session() ||
		!run.Contacted && (f.Def().Step(run.Step).Irreversible() || !run.Meter.Share.IsZero())
}

func (c contact) record(f *store.Flow, run *store.Run) {
	if run.Live() {
		must(f.Heartbeat(run.ID, c.at))
		run.Contacted, run.Holder = true, c.holderAfter(run)
		f.Touch(run)
	}
}

// contacts holds those that have been answered but not yet stored. Losing them
// costs nothing: the next heartbeat comes long before the lease would lapse.
type contacts struct {
	mu      sync.Mutex
	pending map[protocol.RunRef]pendingContact
}

type pendingContact struct {
	contact
	since time.Time
}

func (cs *contacts) note(f *store.Flow, run *store.Run, c contact) {
	if f.Scope != "" && run.Contacted {
		return // a lease that cannot lapse needs no record of heartbeats
	}
	cs.mu.Lock()
	defer cs.mu.Unlock()
	if cs.pending == nil {
		cs.pending = map[protocol.RunRef]pendingContact{}
	}
	ref := protocol.RunRef{Workflow: f.ID, Run: run.ID}
	since := c.at
	if earlier, ok := cs.pending[ref]; ok {
		since, c.holder = earlier.since, c.holderAfter(&store.Run{Holder: earlier.holder})
	}
	cs.pending[ref] = pendingContact{c, since}
}

// apply records a run's pending contact, if it has one.
func (cs *contacts) apply(f *store.Flow, run *store.Run) {
	if c, ok := cs.take(protocol.RunRef{Workflow: f.ID, Run: run.ID}); ok {
		c.record(f, run)
	}
}

func (cs *contacts) take(ref protocol.RunRef) (contact, bool) {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	c, ok := cs.pending[ref]
	delete(cs.pending, ref)
	return c.contact, ok
}

// putBack undoes a take, unless a later contact has come.
func (cs *contacts) putBack(ref protocol.RunRef, c contact) {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	if _, ok := cs.pending[ref]; !ok {
		cs.pending[ref] = pendingContact{c, c.at}
	}
}

func (cs *contacts) pendingSince(t time.Time) []protocol.RunRef {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	var refs []protocol.RunRef
	for ref, c := range cs.pending {
		if !c.since.After(t) {
			refs = append(refs, ref)
		}
	}
	return refs
}

// saveContacts stores the contacts that have been pending since t or earlier.
func (h *Hub) saveContacts(ctx context.Context, t time.Time) error {
	refs := h.contacts.pendingSince(t)
	if len(refs) == 0 {
		return nil
	}
	flows := make([]string, len(refs))
	for i, ref := range refs {
		flows[i] = ref.Workflow
	}
	return h.store.UpdateFree(ctx, func(tx *store.Tx) error {
		for _, ref := range refs {
			if tx.Locked(ref.Workflow) {
				continue
			}
			if c, ok := h.contacts.take(ref); ok {
				// It may have been pruned, or lost in a failover. Any other failure is the transaction's.
				if f, err := tx.Flow(ref.Workflow); err == nil && f.Run(ref.Run) != nil {
					c.record(f, f.Run(ref.Run))
				}
				// A full disk must not cost a runner the lease that it was told it had renewed.
				tx.After(func(err error) {
					if errors.Is(err, store.ErrUnavailable) {
						h.contacts.putBack(ref, c)
					}
				})
			}
		}
		return nil
	}, flows...)
}
