package hub

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"owenwork/internal/engine"
	"owenwork/internal/hub/store"
	"owenwork/internal/protocol"
	"owenwork/internal/workflow"
)

// maxLogOffset keeps sums of offsets far from overflowing.
const maxLogOffset = 1 << 53

// AppendLog adds to the log of one of p's runs. It takes a piece after the run has
// ended too, because a cancelled command's last words come only then.
func (h *Hub) AppendLog(ctx context.Context, p Principal, req protocol.AppendLogRequest) (*protocol.Reply, error) {
	if err := checkPiece(req.LogPiece); err != nil {
		return nil, err
	}
	err := h.store.Update(ctx, func(tx *store.Tx) error {
		f, err := find(tx, req.Workflow)
		if err != nil {
			return err
		}
		run, err := ownRun(f, p, req.Run)
		if err == nil {
			tx.AppendLog(f, run, req.LogPiece)
		}
		return err
	}, req.Workflow)
	return &protocol.Reply{Text: "logged"}, explain(err)
}

// logEnd keeps the pieces that came with a result, which a bad one must not fail.
// owenloop's runner sends none, so its receipt's tail stands in for them.
func logEnd(tx *store.Tx, f *store.Flow, run *store.Run, pieces []protocol.LogPiece, r *receipt) {
	if pieces == nil && r != nil && r.OutputTail != "" {
		pieces = []protocol.LogPiece{{End: int64(len(r.OutputTail)), Data: []byte(r.OutputTail)}}
	}
	for _, piece := range pieces {
		if checkPiece(piece) == nil {
			tx.AppendLog(f, run, piece)
		}
	}
}

func checkPiece(piece protocol.LogPiece) error {
	size := piece.End - piece.Offset
	if piece.Offset < 0 || piece.End < 0 || piece.End > maxLogOffset || size > protocol.MaxLogPiece || len(piece.Data) == 0 || int64(len(piece.Data)) > size {
		return badRequest("a piece of a log spans 1 to %d bytes from offset to end, and has some data but no more than that", protocol.MaxLogPiece)
	}
	return nil
}

// ReadLog returns a stretch of a run's log.
func (h *Hub) ReadLog(ctx context.Context, _ Principal, req protocol.ReadLogRequest) (*protocol.ReadLogResponse, error) {
	return view(ctx, h, req.Workflow, func(tx *store.Tx, f *store.Flow) (*protocol.ReadLogResponse, error) {
		run := f.Run(req.Run)
		if run == nil {
			return nil, notFound("the instance %s has no run %q", f.ID, req.Run)
		}
		from, end := min(req.Offset, maxLogOffset), tx.LogEnd(f, run)
		if from < 0 {
			from = max(end+from, 0)
		}
		piece := tx.ReadLog(f, run, from)
		return &protocol.ReadLogResponse{
			Reply:    replyf("%d byte(s)", len(piece.Data)),
			LogPiece: piece, Skipped: max(piece.Offset-from, 0), More: piece.End < end, Live: run.Live(),
		}, nil
	})
}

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

// stepNamed follows a name such as caller/step to the flow that has the step.
// The step is nil if the name is empty or ends at a call that has been made.
func stepNamed(f *store.Flow, name string) (*store.Flow, *workflow.Step, error) {
	if name == "" {
		return f, nil, nil
	}
	outer, inner, _ := strings.Cut(name, "/")
	step := f.Def().Step(outer)
	if step == nil || step.Call == nil && inner != "" {
		var names []string
		for _, step := range f.Def().Steps {
			names = append(names, step.Name)
		}
		return nil, nil, notFound("%s has no step %q%s", f.Def().Name, name, suggest(name, names))
	}
	if step.Call != nil && callee(f, step) != nil {
		return stepNamed(callee(f, step), inner)
	}
	return f, step, nil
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
