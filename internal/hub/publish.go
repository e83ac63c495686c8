package hub

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"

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

func outputPaths(step *workflow.Step) []string {
	paths := make([]string, len(step.Produces))
	for i, output := range step.Produces {
		paths[i] = output.Name
	}
	return paths
}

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
