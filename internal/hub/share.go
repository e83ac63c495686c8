package hub

import (
	"context"

	"owenwork/internal/hub/store"
	"owenwork/internal/protocol"
)

// RaiseShare lets a live run that has used up its share go on, if the budget has more.
func (h *Hub) RaiseShare(ctx context.Context, p Principal, req protocol.UsageRequest) (*protocol.ShareResponse, error) {
	if err := req.Used.Check(); err != nil {
		return nil, badRequest("used: %v", err)
	}
	return updateRun(ctx, h, p, req.RunRef, func(tx *store.Tx, f *store.Flow, run *store.Run) (*protocol.ShareResponse, error) {
		if !run.Live() {
			return nil, leaseEnded(run)
		}
		contact{at: tx.Now}.record(f, run)
		f.Report(run, req.Used, false)
		run.Meter.Share = account(f).Raise(run.Meter)
		return &protocol.ShareResponse{Reply: replyf("the run may spend %v", run.Meter.Share), Share: run.Meter.Share}, nil
	})
}
