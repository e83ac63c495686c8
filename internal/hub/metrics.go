package hub

import (
	"context"

	"owenwork/internal/hub/store"
)

// maxNeeds bounds what counting the needs can cost.
const maxNeeds = 100_000

// A Load is what waits in the whole store.
type Load struct {
	Pools map[string]store.Backlog
	// Needs counts the steps and inputs that wait for a person.
	Needs int
}

// Load reads what waits, for runners and for people.
func (h *Hub) Load(ctx context.Context) (load Load, err error) {
	err = h.store.View(ctx, func(tx *store.Tx) error {
		load = Load{tx.Backlogs(), tx.CountNeeds(maxNeeds)}
		return nil
	})
	return load, explain(err)
}

// Observe is [store.Store.Observe].
func (h *Hub) Observe(fn func(store.Activity)) { h.store.Observe(fn) }

// Healthy returns an error unless the store answers.
func (h *Hub) Healthy(ctx context.Context) error {
	return explain(h.store.View(ctx, func(tx *store.Tx) error {
		tx.Newest(1)
		return nil
	}))
}
