package hub

import (
	"context"
	"slices"
	"time"

	"owenwork/internal/engine"
	"owenwork/internal/hub/store"
	"owenwork/internal/protocol"
)

// owenloop's runner does not wait in a claim. It polls: Wake, then the inbox, then a sweep of each instance listed.

// sweep claims all that one instance offers, as owenloop's runner expects.
func (h *Hub) sweep(ctx context.Context, c *claim) (*protocol.WhatsNextResponse, error) {
	return update(ctx, h, c.Workflow, func(tx *store.Tx, f *store.Flow) (*protocol.WhatsNextResponse, error) {
		if _, err := served(tx, c.by, f.ID); err != nil {
			return nil, err
		}
		c.Workflow = f.ID
		h.expire(tx, f)
		serves := func(firing engine.Firing) bool {
			step := f.Def().Step(firing.Step)
			return c.serves(f, step) && claimable(f, step, firing, tx.Now)
		}
		for _, run := range f.Tick(serves, newRunID, tx.Now).Claimed {
			h.grant(tx, f, c, run)
		}
		return &protocol.WhatsNextResponse{
			Reply: replyf("%d order(s)", len(c.orders)), Workflow: f.ID, Def: f.Def().Name, Orders: c.orders,
		}, nil
	})
}

// inboxSize bounds the work of one listing. Instances with offers come first,
// so those left out are listed as these are served.
const inboxSize = 200

// inbox lists the unfinished instances that have a step for the caller.
func (h *Hub) inbox(ctx context.Context, c *claim) (*protocol.WhatsNextResponse, error) {
	rows := []protocol.InboxRow{}
	err := h.store.View(ctx, func(tx *store.Tx) error {
		var ids []string
		for _, queue := range tx.ReadyQueuesFor(c.by.Scope, c.by.Name) {
			if c.servesQueue(queue) {
				for _, offer := range tx.Offers(c.by.Scope, queue, inboxSize) {
					ids = append(ids, offer.Flow)
				}
			}
		}
		seen := map[string]bool{}
		for _, id := range append(ids, tx.Unfinished(inboxSize)...) {
			if seen[id] || len(rows) == inboxSize {
				continue
			}
			seen[id] = true
			f, err := tx.Flow(id)
			if err != nil {
				return err
			}
			if row, ok := inboxRow(f, c, tx.Now); ok {
				rows = append(rows, row)
			}
		}
		return nil
	})
	return &protocol.WhatsNextResponse{Reply: replyf("%d instance(s)", len(rows)), Instances: rows}, explain(err)
}

// inboxRow counts as eligible only what the caller could claim now.
func inboxRow(f *store.Flow, c *claim, now time.Time) (row protocol.InboxRow, served bool) {
	row = protocol.InboxRow{Workflow: f.ID, Def: f.Def().Name, Eligible: new(0), OwedSeededInputs: []string{}}
	for _, step := range f.Def().Steps {
		if _, fires := f.Next(step); !fires && f.Owes(step) && !f.Ready(step, "") {
			row.Blocked++
		}
		if !c.serves(f, step) {
			continue
		}
		served = true
		room := step.Parallel - f.Open(step)
		for firing := range f.Unleased(step) {
			if room <= 0 {
				break
			}
			if claimable(f, step, firing, now) {
				*row.Eligible, room = *row.Eligible+1, room-1
			}
		}
	}
	for _, input := range f.Def().Inputs {
		if f.Artifact(input.Name).State.Debt() {
			row.OwedSeededInputs = append(row.OwedSeededInputs, input.Name)
		}
	}
	return row, served
}

// Wake says whether the caller could claim something now. The cursor is only a
// rising hint, so nothing depends on the order of commits; -1 stands for none.
func (h *Hub) Wake(ctx context.Context, p Principal, cursor int64) (*protocol.WakeResponse, error) {
	response := &protocol.WakeResponse{Reply: replyf("no change")}
	err := h.store.View(ctx, func(tx *store.Tx) error {
		c := claim{by: p}
		response.Cursor = max(cursor, tx.Now.UnixMilli())
		if cursor < 0 || slices.ContainsFunc(tx.ReadyQueuesFor(p.Scope, p.Name), c.servesQueue) {
			response.Reply, response.Changed = replyf("changed"), true
		}
		return nil
	})
	return response, explain(err)
}
