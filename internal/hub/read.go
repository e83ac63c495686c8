package hub

import (
	"context"
	"encoding/json"

	"owenwork/internal/engine"
	"owenwork/internal/hub/store"
	"owenwork/internal/protocol"
)

// maxList bounds how many instances one request loads.
const maxList = 1000

// Status says where an instance stands.
func (h *Hub) Status(ctx context.Context, _ Principal, id string) (*protocol.Status, error) {
	return view(ctx, h, id, func(tx *store.Tx, f *store.Flow) (*protocol.Status, error) { return status(tx, f), nil })
}

// Artifacts returns the artifact at a path, or a step's, or with no path all of an instance's.
func (h *Hub) Artifacts(ctx context.Context, id, path string) (*protocol.ArtifactsResponse, error) {
	return view(ctx, h, id, func(_ *store.Tx, f *store.Flow) (*protocol.ArtifactsResponse, error) {
		var artifacts []*engine.Artifact
		var err error
		if path == "" {
			artifacts = f.Artifacts()
		} else if artifacts, err = named(f, path); err != nil {
			return nil, err
		}
		response := &protocol.ArtifactsResponse{Reply: replyf("%d artifact(s)", len(artifacts)), Workflow: f.ID}
		for _, a := range artifacts {
			response.Artifacts = append(response.Artifacts, describeArtifact(f, a))
		}
		return response, nil
	})
}

func describeArtifact(f *store.Flow, a *engine.Artifact) protocol.Artifact {
	return protocol.Artifact{
		Path: a.Path, State: string(a.State), Version: a.Version, Producer: a.Producer,
		Value: a.Value, Reasons: reasons(a.Reasons), FailedReceipt: failedReceipt(f, a),
	}
}

// failedReceipt returns the receipt of the run that last failed to build a, while a is still a debt.
func failedReceipt(f *store.Flow, a *engine.Artifact) json.RawMessage {
	if run := lastRun(f, a.Task()); run != nil && run.Setback != nil && a.State.Debt() {
		return run.Setback.Receipt
	}
	return nil
}

// Instances lists the newest instances.
func (h *Hub) Instances(ctx context.Context, _ Principal, limit int) (*protocol.InstancesResponse, error) {
	if limit < 1 || limit > maxList {
		return nil, badRequest("limit must be between 1 and %d", maxList)
	}
	listing, err := h.List(ctx, Filter{States: protocol.States, Limit: limit})
	response := &protocol.InstancesResponse{
		Reply: replyf("%d instance(s)", len(listing.Instances)), Instances: []protocol.Summary{}, More: listing.Next != 0,
	}
	for _, overview := range listing.Instances {
		response.Instances = append(response.Instances, overview.Summary)
	}
	return response, err
}

// Gates lists what has most lately come to wait for a person.
func (h *Hub) Gates(ctx context.Context, _ Principal, _ struct{}) (*protocol.GatesResponse, error) {
	gates := []protocol.Gate{}
	err := h.store.View(ctx, func(tx *store.Tx) error {
		for _, need := range tx.LatestNeeds(0, maxList) {
			f, err := tx.Flow(need.Flow)
			if err != nil {
				return err
			}
			for _, step := range needs(f, need.Step, maxElementRows, tx.Now) {
				gates = append(gates, protocol.Gate{Workflow: f.ID, Def: f.Def().Name, Path: step.Path, State: step.State, Detail: step.Detail})
			}
		}
		return nil
	})
	return &protocol.GatesResponse{Reply: replyf("%d waiting for a person", len(gates)), Gates: gates}, explain(err)
}
