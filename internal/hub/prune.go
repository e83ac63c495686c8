package hub

import (
	"context"
	"time"

	"owenwork/internal/hub/store"
	"owenwork/internal/protocol"
)

// pruneBatch bounds how long pruning keeps other requests waiting.
const pruneBatch = 50

// Prune deletes some of the finished instances that have gone unchanged for a time, with those that they called.
func (h *Hub) Prune(ctx context.Context, _ Principal, req protocol.PruneRequest) (*protocol.PruneResponse, error) {
	if req.OlderThanMs <= 0 {
		return nil, badRequest("older_than_ms must be above zero")
	}
	transact := h.store.Update
	if req.DryRun {
		transact = h.store.View
	}
	response := new(protocol.PruneResponse)
	err := transact(ctx, func(tx *store.Tx) error {
		ids, next := tx.Expired(time.UnixMilli(tx.Now.UnixMilli()-req.OlderThanMs), req.Cursor, pruneBatch)
		for _, id := range ids {
			if req.DryRun || tx.Delete(id) {
				response.Pruned++
			}
		}
		if len(ids) == pruneBatch {
			response.Cursor = next
		}
		return nil
	})
	response.Reply = replyf("%d instance(s)", response.Pruned)
	return response, explain(err)
}
