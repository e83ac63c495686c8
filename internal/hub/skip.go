package hub

import (
	"context"
	"slices"
	"time"

	"owenwork/internal/engine"
	"owenwork/internal/hub/store"
	"owenwork/internal/protocol"
)

// skip pays an owed path by saying that it will not be built.
func skip(f *store.Flow, run *store.Run, path, text string, now time.Time) error {
	err := f.Skip(path, run.Step, clip(text, maxText), now)
	if err == nil {
		setReply(run, path, store.Reply{Outcome: protocol.Submitted})
	}
	return err
}

// Skip says that a run will not build one of its outputs. The run closes if it owes nothing else.
func (h *Hub) Skip(ctx context.Context, p Principal, req protocol.RejectRequest) (*protocol.Ack, error) {
	return updateRun(ctx, h, p, req.RunRef, func(tx *store.Tx, f *store.Flow, run *store.Run) (*protocol.Ack, error) {
		if reply, answered := run.Replies[req.Path]; !answered || reply.Digest != "" || run.Outcome == engine.Failed {
			switch {
			case !run.Live():
				return nil, leaseEnded(run)
			case run.Order.Owed(req.Path) == nil:
				return nil, badRequest("the run %s does not owe %q%s", run.ID, req.Path, suggest(req.Path, owedPaths(run)))
			}
			contact{at: tx.Now}.record(f, run)
			if endIfStale(f, run, tx.Now) {
				return &protocol.Ack{Reply: replyf("%s", run.Note), Closed: true}, nil
			}
			if err := skip(f, run, req.Path, req.Text, tx.Now); err != nil {
				return &protocol.Ack{Reply: replyf("%v", err)}, nil
			}
			closeIfOver(f, run, tx.Now)
		}
		return &protocol.Ack{Reply: replyf("skipped %s", req.Path), OK: true, Closed: !run.Live()}, nil
	})
}

// SkipArtifact says, on a person's word, that an artifact or what a step still owes will not be built.
func (h *Hub) SkipArtifact(ctx context.Context, _ Principal, req protocol.RejectArtifactRequest) (*protocol.Ack, error) {
	return h.operateOnce(ctx, req.Workflow, req.RequestID, func(tx *store.Tx, f *store.Flow) (string, error) {
		artifacts, err := named(f, req.Path)
		if err != nil {
			return "", err
		}
		owed := slices.DeleteFunc(slices.Clone(artifacts), func(a *engine.Artifact) bool { return !a.State.Debt() })
		if len(owed) == 0 && artifacts[0].State != engine.Skipped {
			return "", conflict("%q is %s; only what is owed can be skipped", artifacts[0].Path, artifacts[0].State)
		}
		for _, a := range owed {
			if f.Lease(a.Task()) != nil {
				return "", conflict("the step %q is building %q; wait for it to end", a.Producer, a.Path)
			}
		}
		for _, a := range owed {
			must(f.Skip(a.Path, engine.Human, clip(req.Reason, maxText), tx.Now))
		}
		return "skipped " + req.Path, nil
	})
}
