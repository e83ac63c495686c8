package hub

import (
	"cmp"
	"context"
	"slices"

	"owenwork/internal/engine"
	"owenwork/internal/hub/store"
	"owenwork/internal/protocol"
)

// Attempts lists the runs of an instance or of one step, for their logs to be read.
func (h *Hub) Attempts(ctx context.Context, _ Principal, req protocol.AttemptsRequest) (*protocol.AttemptsResponse, error) {
	limit := cmp.Or(req.Limit, maxList)
	if limit < 1 || limit > maxList {
		return nil, badRequest("limit must be between 1 and %d", maxList)
	}
	return view(ctx, h, req.Workflow, func(tx *store.Tx, f *store.Flow) (*protocol.AttemptsResponse, error) {
		f, step, err := stepNamed(f, req.Step)
		if err != nil {
			return nil, err
		}
		response := &protocol.AttemptsResponse{Workflow: f.ID, Attempts: []protocol.Attempt{}}
		runs := f.Runs()
		switch {
		case step == nil:
			response.Calls = calls(f)
		case req.Key != "" || !step.Maps():
			runs = f.History(engine.Task{Step: step.Name, Key: req.Key})
		}
		first, _ := slices.BinarySearchFunc(runs, req.After+1, func(r *engine.Run, seq int) int { return cmp.Compare(r.Seq, seq) })
		order := slices.All(runs[first:])
		if req.Newest {
			order = slices.Backward(runs[first:])
		}
		for _, run := range order {
			if step != nil && run.Step != step.Name || req.Key != "" && run.Key != req.Key {
				continue
			}
			if response.More = len(response.Attempts) == limit; response.More {
				break
			}
			response.Attempts = append(response.Attempts, attempt(tx, f, f.Run(run.ID)))
		}
		if req.Newest {
			slices.Reverse(response.Attempts)
		}
		response.Reply = replyf("%d run(s)", len(response.Attempts))
		return response, nil
	})
}

// calls includes the children that f has dropped, whose logs remain.
func calls(f *store.Flow) (calls []protocol.Call) {
	for _, m := range f.Family() {
		if m.Parent != f.ID {
			continue
		}
		call := protocol.Call{Step: m.Def().Name, Workflow: m.ID}
		if m.Call != "" {
			call.Step = f.Artifact(m.Call).Producer
		}
		calls = append(calls, call)
	}
	return calls
}

func attempt(tx *store.Tx, f *store.Flow, run *store.Run) protocol.Attempt {
	return protocol.Attempt{
		Run: run.ID, Seq: run.Seq, Step: run.Step, Key: run.Key, Number: slices.Index(f.History(run.Task), run.Run) + 1,
		Principal: run.Principal, StartedAt: protocol.At(run.ClaimedAt), EndedAt: protocol.At(run.EndedAt),
		Outcome: run.Ending(), Note: run.Note, LogEnd: tx.LogEnd(f, run),
	}
}
