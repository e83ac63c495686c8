package hub

import (
	"context"
	"slices"
	"time"
	"unicode/utf8"

	"owenwork/internal/hub/store"
	"owenwork/internal/protocol"
)

const (
	onlineFor   = 3 * time.Minute
	rememberFor = 7 * 24 * time.Hour
)

// Presence records that a proxy is there. It has no effect on who is served.
func (h *Hub) Presence(ctx context.Context, p Principal, req protocol.PresenceRequest) (*protocol.PresenceResponse, error) {
	if n := utf8.RuneCountInString(req.Name); n < 1 || n > 200 {
		return nil, badRequest("name must have 1 to 200 characters")
	}
	if len(req.ServePools) == 0 {
		req.ServePools = p.Pools
	} else if req.ServePools = slices.DeleteFunc(req.ServePools, func(pool string) bool { return !allows(p.Pools, pool) }); len(req.ServePools) == 0 {
		return nil, forbidden("this token is in none of those pools; it has %v", p.Pools)
	}
	now := h.store.Now()
	response := &protocol.PresenceResponse{Reply: replyf("seen"), OK: true, Name: req.Name, LastSeen: protocol.At(now)}
	return response, explain(h.store.Update(ctx, func(tx *store.Tx) error {
		tx.Seen(store.Presence{PresenceRequest: req, Principal: p.Name, SeenAt: now}, now.Add(-rememberFor))
		return nil
	}))
}

// Conductors lists proxies: all of them to an operator, and its own to an agent.
func (h *Hub) Conductors(ctx context.Context, p Principal, _ struct{}) (*protocol.ConductorsResponse, error) {
	list := []protocol.Conductor{}
	err := h.store.View(ctx, func(tx *store.Tx) error {
		for _, seen := range tx.Presences(tx.Now.Add(-rememberFor)) {
			if p.Role >= Operator || seen.Principal == p.Name {
				list = append(list, conductor(seen, tx.Now))
			}
		}
		return nil
	})
	return &protocol.ConductorsResponse{Reply: replyf("%d conductor(s)", len(list)), Conductors: list}, explain(err)
}

// unserved returns the pools in which f has a step ready and no proxy online.
func unserved(tx *store.Tx, f *store.Flow, steps []protocol.StepStatus) []string {
	if f.Scope != "" || !f.Busy() {
		return nil
	}
	attended := func(pool string) bool { return tx.Attended(pool, f.Root().Runner, tx.Now.Add(-onlineFor)) }
	var unserved []string
	for _, status := range steps {
		if status.State != protocol.StepReady {
			continue
		}
		if !slices.ContainsFunc(status.Pools, attended) {
			unserved = append(unserved, status.Pools...)
		}
	}
	slices.Sort(unserved)
	return slices.Compact(unserved)
}
