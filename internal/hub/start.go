package hub

import (
	"context"
	"encoding/json"
	"maps"
	"slices"

	"owenwork/internal/hub/store"
	"owenwork/internal/protocol"
	"owenwork/internal/workflow"
)

// Start starts an instance of the newest version of a workflow.
func (h *Hub) Start(ctx context.Context, p Principal, req protocol.StartRequest) (*protocol.StartResponse, error) {
	if req.Modifier != "" {
		return nil, badRequest("this hub cannot start a workflow with a modifier")
	}
	if err := req.Budget.Check(); err != nil {
		return nil, badRequest("budget: %v", err)
	}
	for name, value := range req.Provide {
		var err error
		if req.Provide[name], err = object(name, value); err != nil {
			return nil, err
		}
	}
	start := store.Start{ID: protocol.NewID("wf_"), Provide: req.Provide, Header: store.Header{Title: clip(req.Title, 200), Budget: req.Budget}}
	if req.RequestID != "" {
		start.Tag = "start:" + p.Name + "/" + req.RequestID
	}
	var response *protocol.StartResponse
	err := h.store.UpdateExpecting(ctx, store.Expect{Tag: start.Tag}, func(tx *store.Tx) error {
		version, err := published(tx, req.Name)
		if err != nil {
			return err
		}
		start.Def = version.Def
		var f *store.Flow
		if id := tx.Tagged(start.Tag, false); id != "" {
			f, err = tx.Flow(id)
		} else {
			f, err = h.start(tx, start)
		}
		if err != nil {
			return err
		}
		response = &protocol.StartResponse{Reply: replyf("started %s", f.ID), Workflow: f.ID, Def: f.Def().Name, Status: status(tx, f)}
		return nil
	})
	return response, explain(err)
}

func (h *Hub) start(tx *store.Tx, start store.Start) (*store.Flow, error) {
	if err := CheckInputs(start.Def, start.Provide); err != nil {
		return nil, err
	}
	f, err := tx.Start(start)
	if err == nil {
		h.reconcile(tx, f)
	}
	return f, err
}

// CheckInputs refuses a value for an input that def lacks, or that its schema refuses.
func CheckInputs(def *workflow.Def, values map[string]json.RawMessage) error {
	for _, name := range slices.Sorted(maps.Keys(values)) {
		input := def.Input(name)
		if input == nil {
			names := make([]string, len(def.Inputs))
			for i, input := range def.Inputs {
				names[i] = input.Name
			}
			return badRequest("%s has no input %q%s", def.Name, name, suggest(name, names))
		}
		if err := input.Schema.Validate(values[name]); err != nil {
			return badRequest("the value for %q does not fit its schema: %v", name, err)
		}
	}
	return nil
}

func object(path string, value json.RawMessage) (json.RawMessage, error) {
	value, err := protocol.Object(value)
	if err != nil {
		return nil, badRequest("the value for %q cannot be used: %v", path, err)
	}
	return value, nil
}
