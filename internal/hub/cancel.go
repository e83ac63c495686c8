package hub

import (
	"context"
	"slices"

	"owenwork/internal/engine"
	"owenwork/internal/hub/store"
	"owenwork/internal/protocol"
)

// Cancel ends an instance and its children for good. Their runners stop at the
// next heartbeat, and only the steps that have an onCancel are offered again.
func (h *Hub) Cancel(ctx context.Context, _ Principal, req protocol.CancelRequest) (*protocol.CancelResponse, error) {
	return update(ctx, h, req.Workflow, func(tx *store.Tx, f *store.Flow) (*protocol.CancelResponse, error) {
		switch {
		case f.Parent != "":
			return nil, conflict("%s was called by another instance; cancel %s, or skip the step that calls it", f.ID, f.Root().ID)
		case f.Cancelled() || f.Done():
			state := status(tx, f).State
			return &protocol.CancelResponse{Reply: replyf("%s is already %s", f.ID, state), Status: state}, nil
		}
		response := &protocol.CancelResponse{Reply: replyf("cancelled %s", f.ID), Cancelled: true, ClosedRuns: []string{}}
		for _, m := range f.Family() {
			response.ClosedRuns = append(response.ClosedRuns, h.cancel(tx, m, clip(req.Reason, 1024))...)
		}
		return response, nil
	})
}

// cancelIfUncalled ends a child whose caller has dropped the call, or was cancelled.
// A caller's clean-up can make a call due, and so start a child after the cancel.
func (h *Hub) cancelIfUncalled(tx *store.Tx, f *store.Flow) {
	switch caller := f.Caller(); {
	case caller == nil:
	case caller.Callee(f.Call) != f:
		f.Call = ""
		h.cancel(tx, f, "its caller no longer calls it")
	case caller.Cancelled():
		h.cancel(tx, f, caller.CancelReason)
	}
}

// cancel ends one flow, and returns the ids of the runs that it closed.
func (h *Hub) cancel(tx *store.Tx, f *store.Flow, reason string) (closed []string) {
	if f.Cancelled() {
		return nil
	}
	f.CancelledAt, f.CancelReason = tx.Now, reason
	for _, lease := range f.Leases() {
		run := f.Run(lease.ID)
		h.contacts.apply(f, run)
		end(f, run, engine.NoWork, "the instance was cancelled", tx.Now)
		closed = append(closed, run.ID)
	}
	tx.WithdrawAll(f)

	// A clean-up runs on the inputs that it lists, under a definition in which it consumes no others.
	cleanups := map[string][]string{}
	notGreen := func(path string) bool { return f.Artifact(path) == nil || f.Artifact(path).State != engine.Green }
	for _, step := range f.Def().Steps {
		dormant := !step.Handler && !step.Maps() && len(f.Outputs(step, "")) == 0 // it is below a handler
		if step.OnCancel != nil && (f.Owes(step) || dormant) && !slices.ContainsFunc(step.OnCancel.Consumes, notGreen) {
			cleanups[step.Name] = step.OnCancel.Consumes
		}
	}
	if len(cleanups) > 0 {
		def := f.Def().WithConsumes(cleanups)
		tx.Keep(def)
		f.Adopt(def, tx.Now)
	}
	return closed
}
