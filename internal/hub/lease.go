package hub

import (
	"cmp"
	"context"
	"strconv"
	"time"

	"owenwork/internal/engine"
	"owenwork/internal/hub/store"
	"owenwork/internal/protocol"
)

// ownRun returns one of p's runs.
func ownRun(f *store.Flow, p Principal, id string) (*store.Run, error) {
	run := f.Run(id)
	switch {
	case run == nil:
		return nil, notFound("the instance %s has no run %q", f.ID, id)
	case run.Principal != p.Name || f.Scope != p.Scope:
		return nil, forbidden("the run %s was claimed with another token", id)
	}
	return run, nil
}

// updateRun is [update] for one of p's runs, with its latest heartbeat applied.
func updateRun[R any](ctx context.Context, h *Hub, p Principal, ref protocol.RunRef, fn func(*store.Tx, *store.Flow, *store.Run) (R, error)) (R, error) {
	return update(ctx, h, ref.Workflow, func(tx *store.Tx, f *store.Flow) (result R, err error) {
		run, err := ownRun(f, p, ref.Run)
		if err != nil {
			return result, err
		}
		h.contacts.apply(f, run)
		return fn(tx, f, run)
	})
}

func leaseEnded(run *store.Run) error {
	return conflict("the lease of %s has ended: %s", run.ID, cmp.Or(run.Note, "the run is closed"))
}

// GetOrder returns a run's order and renews its lease. For an ended run it says how it ended.
func (h *Hub) GetOrder(ctx context.Context, p Principal, req protocol.ContactRequest) (*protocol.GetOrderResponse, error) {
	return renew(ctx, h, p, req, func(now time.Time, f *store.Flow, run *store.Run) (*protocol.GetOrderResponse, error) {
		response := &protocol.GetOrderResponse{RunRef: protocol.RunRef{Workflow: f.ID, Run: run.ID}}
		if !run.Live() {
			response.Text = leaseEnded(run).Error()
			if run.Outcome != "" {
				response.Lease.Outcome = strconv.AppendQuote(nil, string(run.Outcome))
			}
			return response, nil
		}
		ttl, life := f.Limits(run.Run)
		response.Text, response.Order = "order for the step "+run.Step, packet(f, run.Run)
		response.Lease = protocol.Lease{
			Claimed: true, ClaimedAt: protocol.At(run.ClaimedAt), HeartbeatAt: protocol.At(now),
			TTLMs: ttl.Milliseconds(), Lasting: ttl == 0, Logs: true,
		}
		if life > 0 {
			response.Lease.ExpiresInMs = max(run.ClaimedAt.Add(life).Sub(now).Milliseconds(), 1)
		}
		return response, nil
	})
}

// Heartbeat renews a lease.
func (h *Hub) Heartbeat(ctx context.Context, p Principal, req protocol.ContactRequest) (*protocol.Reply, error) {
	return renew(ctx, h, p, req, func(_ time.Time, _ *store.Flow, run *store.Run) (*protocol.Reply, error) {
		if !run.Live() {
			return nil, leaseEnded(run)
		}
		return &protocol.Reply{Text: "lease renewed"}, nil
	})
}

// renew records contact with a run and then calls answer. Most contacts are
// only noted, and stored a moment later; see [contact.urgent] for the others.
func renew[R any](ctx context.Context, h *Hub, p Principal, req protocol.ContactRequest, answer func(time.Time, *store.Flow, *store.Run) (R, error)) (R, error) {
	urgent := false
	result, err := view(ctx, h, req.Workflow, func(tx *store.Tx, f *store.Flow) (result R, err error) {
		run, err := ownRun(f, p, req.Run)
		if err != nil {
			return result, err
		}
		if c := (contact{tx.Now, req.Holder}); run.Live() {
			if urgent = c.urgent(f, run); urgent {
				return result, nil
			}
			h.contacts.note(f, run, c)
		}
		return answer(tx.Now, f, run)
	})
	if !urgent || err != nil {
		return result, err
	}
	return updateRun(ctx, h, p, req.RunRef, func(tx *store.Tx, f *store.Flow, run *store.Run) (R, error) {
		// An effect must not begin on inputs that have moved since the claim: its result would be refused.
		if run.Live() && !run.Contacted && f.Def().Step(run.Step).Irreversible() {
			if why := f.Stale(run.Run); why != "" {
				end(f, run, engine.Released, "it was not begun, because "+why, tx.Now)
			}
		}
		contact{tx.Now, req.Holder}.record(f, run)
		return answer(tx.Now, f, run)
	})
}

// Release hands one run back.
func (h *Hub) Release(ctx context.Context, p Principal, req protocol.ReleaseRequest) (*protocol.ReleaseResponse, error) {
	if req.Workflow == "" || req.Run == "" || req.Session != "" {
		return nil, badRequest("release takes either workflow and run, or session")
	}
	ref := protocol.RunRef{Workflow: req.Workflow, Run: req.Run}
	return updateRun(ctx, h, p, ref, func(tx *store.Tx, f *store.Flow, run *store.Run) (*protocol.ReleaseResponse, error) {
		if !run.Live() {
			return &protocol.ReleaseResponse{Reply: replyf("not held"), Reason: "not-held"}, nil
		}
		release(f, run, req.Cause, clip(req.Reason, 1024), tx.Now)
		return &protocol.ReleaseResponse{Reply: replyf("released"), Released: true, Workflow: f.ID, Run: run.ID}, nil
	})
}

func release(f *store.Flow, run *store.Run, cause protocol.Cause, reason string, now time.Time) {
	note := "it was handed back"
	if reason != "" {
		note += ": " + reason
	}
	end(f, run, engine.Released, note, now)
	if cause == protocol.Crashed || run.Contacted && cause != protocol.Interrupted {
		blame(f, run, note, store.Setback{Kind: store.Lost})
	}
}

// end closes a live run.
func end(f *store.Flow, run *store.Run, outcome engine.Outcome, note string, now time.Time) {
	run.Note = note
	must(f.Close(run.ID, outcome, now))
}

// Drain hands back the caller's runs that a session holds.
func (h *Hub) Drain(ctx context.Context, p Principal, session string) (*protocol.DrainResponse, error) {
	released := []protocol.RunRef{}
	err := h.store.Update(ctx, func(tx *store.Tx) error {
		for _, id := range tx.HeldBy(session) {
			f, err := tx.Flow(id)
			if err != nil {
				return err
			}
			for _, lease := range f.Leases() {
				if run, err := ownRun(f, p, lease.ID); err == nil && run.Session() == session {
					release(f, run, protocol.Interrupted, "its session was drained", tx.Now)
					released = append(released, protocol.RunRef{Workflow: id, Run: run.ID})
				}
			}
			h.reconcile(tx, f)
		}
		return nil
	})
	return &protocol.DrainResponse{Reply: replyf("%d released", len(released)), Released: released}, explain(err)
}
