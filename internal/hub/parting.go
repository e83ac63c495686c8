package hub

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"time"

	"owenwork/internal/engine"
	"owenwork/internal/hub/store"
	"owenwork/internal/protocol"
)

// part runs one of the verbs that close a run without a value. A repeat of the
// same request succeeds, and a refusal by the engine is an answer, not an error.
func (h *Hub) part(ctx context.Context, p Principal, ref protocol.RunRef, sum string, fn func(*store.Flow, *store.Run, time.Time) error) (*protocol.Ack, error) {
	return updateRun(ctx, h, p, ref, func(tx *store.Tx, f *store.Flow, run *store.Run) (*protocol.Ack, error) {
		if run.Parting != sum {
			if !run.Live() {
				return nil, leaseEnded(run)
			}
			contact{at: tx.Now}.record(f, run)
			if endIfStale(f, run, tx.Now) {
				return &protocol.Ack{Reply: replyf("%s", run.Note), Closed: true}, nil
			}
			if err := fn(f, run, tx.Now); err != nil {
				return &protocol.Ack{Reply: replyf("%v", err)}, nil
			}
			run.Parting = sum
		}
		return &protocol.Ack{Reply: replyf("%s", run.Note), OK: true, Closed: true}, nil
	})
}

func endIfStale(f *store.Flow, run *store.Run, now time.Time) bool {
	why := f.Stale(run.Run)
	if why != "" {
		end(f, run, engine.Released, "its answer came too late: "+why, now)
	}
	return why != ""
}

// Reject sends back an input of a run, or the artifact that it judges, and closes the run.
func (h *Hub) Reject(ctx context.Context, p Principal, req protocol.RejectRequest) (*protocol.Ack, error) {
	if strings.TrimSpace(req.Text) == "" {
		return nil, badRequest("text is required: say what is wrong, for whoever builds it again")
	}
	return h.part(ctx, p, req.RunRef, digest("reject", req.Path, req.Text), func(f *store.Flow, run *store.Run, now time.Time) error {
		if err := sendBack(f, run, req.Path, req.Text, now); err != nil {
			return err
		}
		outcome := engine.NoWork
		if f.Def().Step(run.Step).Judge != nil {
			outcome = engine.OK
		}
		end(f, run, outcome, "it rejected "+req.Path, now)
		return nil
	})
}

// sendBack rejects an artifact in the name of a run that is not stale.
func sendBack(f *store.Flow, run *store.Run, path, text string, now time.Time) error {
	_, err := f.Reject(path, run.Step, clip(text, maxText), now)
	if err == nil {
		run.SentBack = path
	}
	return err
}

// Ask holds what a run owes, or a judge itself, until a person answers, and closes the run.
func (h *Hub) Ask(ctx context.Context, p Principal, req protocol.AskRequest) (*protocol.Ack, error) {
	if strings.TrimSpace(req.Question) == "" {
		return nil, badRequest("question is required")
	}
	return h.part(ctx, p, req.RunRef, digest("ask", req.Path, req.Question), func(f *store.Flow, run *store.Run, now time.Time) error {
		if run.Order.Owed(req.Path) == nil {
			return errors.New("the run does not owe " + req.Path + suggest(req.Path, owedPaths(run)))
		}
		background := string(req.Context)
		_ = json.Unmarshal(req.Context, &background) // text is shown without its quotes, anything else as JSON
		question := clip(withTail(req.Question, background), maxText)
		if f.Def().Step(run.Step).Judge != nil {
			note, tail, _ := strings.Cut(question, "\n")
			f.Remark(req.Path, run.Step, "ask", question, now)
			end(f, run, engine.NoWork, note, now)
			blame(f, run, note, store.Setback{Kind: store.Asked, Tail: tail})
			return nil
		}
		if err := f.Hold(req.Path, run.Step, engine.Question, question, now); err != nil {
			return err
		}
		// The step would otherwise run again at once for its other outputs, without the answer.
		for _, path := range owedPaths(run) {
			if a := f.Artifact(path); a.State.Debt() && !a.Held() {
				must(f.Hold(path, run.Step, engine.Question, question, now))
			}
		}
		end(f, run, engine.NoWork, "it asked about "+req.Path, now)
		return nil
	})
}

// Fail closes a run that has nothing to submit.
func (h *Hub) Fail(ctx context.Context, p Principal, req protocol.FailRequest) (*protocol.Ack, error) {
	if strings.TrimSpace(req.Text) == "" {
		return nil, badRequest("text is required: say what went wrong")
	}
	return h.part(ctx, p, req.RunRef, digest("fail", req.Text), func(f *store.Flow, run *store.Run, now time.Time) error {
		if endIfCapped(f, run, now) {
			return nil
		}
		note, tail, _ := strings.Cut(clip(req.Text, maxText), "\n")
		outcome, setback := engine.Failed, store.Setback{Kind: store.Failed, Tail: tail}
		if req.Limited {
			outcome, setback.Kind, setback.ResetAt = engine.Released, store.Limited, req.ResetAt.Time().UTC()
		}
		end(f, run, outcome, note, now)
		blame(f, run, note, setback)
		return nil
	})
}
