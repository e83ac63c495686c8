package hub

import (
	"context"
	"errors"
	"strings"

	"owenwork/internal/hub/store"
)

// view runs fn on the flow that id, or a unique prefix of it, names.
func view[R any](ctx context.Context, h *Hub, id string, fn func(*store.Tx, *store.Flow) (R, error)) (result R, err error) {
	err = h.store.View(ctx, func(tx *store.Tx) error {
		f, err := find(tx, id)
		if err == nil {
			result, err = fn(tx, f)
		}
		return err
	}, id)
	return result, explain(err)
}

// update is like [view], but makes fn's changes and their consequences durable.
func update[R any](ctx context.Context, h *Hub, id string, fn func(*store.Tx, *store.Flow) (R, error)) (result R, err error) {
	err = h.store.Update(ctx, func(tx *store.Tx) error {
		f, err := find(tx, id)
		if err == nil {
			err = checkSeen(ctx, f, tx.Now)
		}
		if err == nil {
			result, err = fn(tx, f)
			h.reconcile(tx, f)
		}
		return err
	}, id)
	return result, explain(err)
}

func find(tx *store.Tx, id string) (*store.Flow, error) {
	if id == "" {
		return nil, badRequest("workflow is required: the id of an instance")
	}
	f, err := tx.Flow(id)
	if !errors.Is(err, store.ErrNotFound) {
		return f, err
	}
	switch ids := tx.WithPrefix("wf_" + strings.TrimPrefix(id, "wf_")); len(ids) {
	case 0:
		return nil, notFound("there is no instance %q; `owenwork flow list` shows the ids", id)
	case 1:
		return tx.Flow(ids[0])
	default:
		return nil, badRequest("%q could be %s or %s; give more of the id", id, ids[0], ids[1])
	}
}
