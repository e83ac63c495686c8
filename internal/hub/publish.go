package hub

import (
	"cmp"
	"context"

	"owenwork/internal/hub/store"
	"owenwork/internal/protocol"
	"owenwork/internal/workflow"
)

// Publish stores a workflow file as the newest version of its name.
func (h *Hub) Publish(ctx context.Context, _ Principal, req protocol.PublishRequest) (*protocol.PublishResponse, error) {
	var unavailable error
	def, err := workflow.ParseWith("workflow.yaml", []byte(req.YAML), req.Files, func(name string) *workflow.Def {
		var version store.Version
		unavailable = cmp.Or(unavailable, h.store.View(ctx, func(tx *store.Tx) error {
			version, _ = tx.Latest(name)
			return nil
		}))
		return version.Def
	})
	if unavailable != nil {
		return nil, explain(unavailable)
	} else if err != nil {
		return &protocol.PublishResponse{Reply: replyf("the workflow is not valid"), Error: err.Error()}, nil //nolint:nilerr // the protocol reports it as ok: false
	}
	response := &protocol.PublishResponse{OK: true, Name: def.Name, Hash: def.Hash()}
	err = h.store.Update(ctx, func(tx *store.Tx) error {
		version, changed := tx.Publish(def)
		response.Reply = replyf("%s is at version %d", def.Name, version.Number)
		response.Version, response.Unchanged = version.Number, !changed
		return nil
	})
	return response, explain(err)
}

// Workflows lists what has been published.
func (h *Hub) Workflows(ctx context.Context, _ Principal, _ struct{}) (*protocol.WorkflowsResponse, error) {
	list := []protocol.Published{}
	err := h.store.View(ctx, func(tx *store.Tx) error {
		for _, name := range tx.Names() {
			if v, ok := tx.Latest(name); ok {
				list = append(list, protocol.Published{Name: name, Version: v.Number, Hash: v.Hash(), Title: v.Title, Steps: len(v.Steps)})
			}
		}
		return nil
	})
	return &protocol.WorkflowsResponse{Reply: replyf("%d workflow(s)", len(list)), Workflows: list}, explain(err)
}

func published(tx *store.Tx, name string) (store.Version, error) {
	version, ok := tx.Latest(name)
	if !ok {
		return version, notFound("no workflow named %q has been pushed%s", name, suggest(name, tx.Names()))
	}
	return version, nil
}
