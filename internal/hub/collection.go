package hub

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"owenwork/internal/engine"
	"owenwork/internal/hub/store"
	"owenwork/internal/protocol"
)

// readMembers makes each member a value, in place.
func readMembers(members []json.RawMessage) (err error) {
	if len(members) > protocol.MaxMembers {
		return protocol.ErrTooMany
	}
	for i := range members {
		if members[i], err = protocol.Repair(members[i]); err != nil {
			return fmt.Errorf("member %d: %w", i+1, err)
		}
	}
	return nil
}

// emit adds members to a run's collection. Its first replace those of earlier runs.
func emit(f *store.Flow, run *store.Run, members []json.RawMessage, now time.Time) (engine.Result, error) {
	if run.Emitted+len(members) > protocol.MaxMembers {
		return engine.Result{}, badRequest("the collection cannot grow: %v", protocol.ErrTooMany)
	}
	result, err := f.Emit(run.ID, members, now)
	if result.Verdict == engine.Emitted {
		if run.Emitted == 0 {
			f.Supersede(run.Run, now)
		}
		run.Emitted += len(members)
	}
	return result, err
}

// Emit adds members to a run's collection ahead of its seal.
func (h *Hub) Emit(ctx context.Context, p Principal, req protocol.EmitRequest) (*protocol.EmitResponse, error) {
	if err := readMembers(req.Members); err != nil {
		return nil, badRequest("the members cannot be used: %v", err)
	}
	return updateRun(ctx, h, p, req.RunRef, func(tx *store.Tx, f *store.Flow, run *store.Run) (*protocol.EmitResponse, error) {
		result := engine.Result{Verdict: engine.Emitted}
		switch {
		case req.Offset != nil && *req.Offset >= 0 && *req.Offset+len(req.Members) <= run.Emitted:
		case !run.Live():
			return nil, leaseEnded(run)
		case !owesCollection(f, run):
			return nil, badRequest("the run %s owes no collection", run.ID)
		case req.Offset != nil && *req.Offset != run.Emitted:
			return nil, conflict("the run has emitted %d members, so that must be the offset", run.Emitted)
		default:
			contact{at: tx.Now}.record(f, run)
			var err error
			if result, err = emit(f, run, req.Members, tx.Now); err != nil {
				return nil, err
			}
			if seal := f.Artifact(f.Def().Step(run.Step).Collection().Name); run.Live() && f.Stalled(seal) {
				end(f, run, engine.NoWork, seal.Path+" failed its schema too often", tx.Now)
			}
		}
		text := strings.TrimSuffix(fmt.Sprintf("%s: %s", result.Verdict, result.Why), ": ")
		return &protocol.EmitResponse{
			SubmitResponse: protocol.SubmitResponse{Reply: protocol.Reply{Text: text}, Outcome: protocol.Outcome(result.Verdict), Closed: !run.Live()},
			Count:          run.Emitted,
		}, nil
	})
}

func owesCollection(f *store.Flow, run *store.Run) bool {
	seal := f.Def().Step(run.Step).Collection()
	return seal != nil && run.Order.Owed(seal.Name) != nil && f.Artifact(seal.Name).State != engine.Skipped
}

// Retract drops an element of a collection that the run consumes, and closes the run.
func (h *Hub) Retract(ctx context.Context, p Principal, req protocol.RejectRequest) (*protocol.Ack, error) {
	return h.part(ctx, p, req.RunRef, digest("retract", req.Path, req.Text), func(f *store.Flow, run *store.Run, now time.Time) error {
		if err := f.Retract(req.Path, run.Step, clip(req.Text, maxText), now); err != nil {
			return err
		}
		end(f, run, engine.NoWork, "it retracted "+req.Path, now)
		return nil
	})
}

// RetractArtifact drops an element of a collection on a person's word.
func (h *Hub) RetractArtifact(ctx context.Context, _ Principal, req protocol.RejectArtifactRequest) (*protocol.Ack, error) {
	return h.operateOnce(ctx, req.Workflow, req.RequestID, func(tx *store.Tx, f *store.Flow) (string, error) {
		if a := f.Artifact(req.Path); a != nil && a.State == engine.Retracted {
			return req.Path + " is already retracted", nil
		}
		return "retracted " + req.Path, f.Retract(req.Path, engine.Human, clip(req.Reason, maxText), tx.Now)
	})
}
