package hub

import (
	"context"
	"slices"
	"time"

	"owenwork/internal/engine"
	"owenwork/internal/hub/store"
	"owenwork/internal/protocol"
	"owenwork/internal/workflow"
)

// Retry has an artifact, or a step's, built again. That ends a hold or a stall.
// For a map step, it retries only the elements that have failed or, if none has, those that are held.
func (h *Hub) Retry(ctx context.Context, _ Principal, req protocol.RetryRequest) (*protocol.Ack, error) {
	fn := once(req.RequestID, func(tx *store.Tx, f *store.Flow) (string, error) {
		artifacts, err := named(f, req.Path)
		if err != nil {
			return "", err
		}
		step := f.Def().Step(artifacts[0].Producer)
		switch a := artifacts[0]; {
		case f.Cancelled() && (step == nil || !wanted(f, step)):
			return "", errCancelled(f)
		case a.IsElement():
			return "", conflict("no run builds the element %s again; retract it, or retry %s to replace them all", a.Path, a.Producer)
		case a.Path != req.Path && step.Maps():
			if artifacts = slices.DeleteFunc(artifacts, func(a *engine.Artifact) bool { return !failed(f, a) }); len(artifacts) == 0 {
				artifacts = heldElements(f, req.Path)
			}
			if len(artifacts) == 0 {
				return "", conflict("no element of %s has failed; name the output to retry, such as %s", step.Name, a.Path)
			}
		case a.State == engine.Retracted:
			return "", conflict("%q has been retracted for good", a.Path)
		}
		for _, a := range artifacts {
			if !retryJudges(f, a, clip(req.Text, maxText), tx.Now) {
				retry(f, a, clip(req.Text, maxText), tx.Now)
			}
		}
		return "retrying " + listPaths(artifacts), nil
	})
	// Not through operate: the clean-up of a cancelled instance can be retried.
	return update(ctx, h, req.Workflow, fn.acknowledge)
}

// failed reports whether a has stalled in a way that needs no answer or permission, only another try.
func failed(f *store.Flow, a *engine.Artifact) bool {
	return f.Stalled(a) && !a.IsElement() && (!a.Held() || a.LastReason().Kind == engine.Failure)
}

// heldElements returns the outputs of the map step with this name that are held because it is irreversible.
func heldElements(f *store.Flow, name string) []*engine.Artifact {
	step := f.Def().Step(name)
	if step == nil || !step.Maps() || f.Artifact(name) != nil {
		return nil
	}
	return slices.DeleteFunc(made(f, step), func(a *engine.Artifact) bool { return !a.Held() || a.LastReason().Kind != engine.Irreversible })
}

// retry also frees the other outputs that the same run's failure, or the same question, has held.
func retry(f *store.Flow, a *engine.Artifact, text string, now time.Time) {
	if child := f.Callee(a.Path); child != nil {
		retryChild(child, text, now)
	}
	asked := a.LastReason()
	must(f.Retry(a.Path, engine.Human, text, now))
	pardon(f, a.Task())
	if step := f.Def().Step(a.Producer); step != nil {
		for _, sibling := range f.Outputs(step, a.Task().Key) {
			if why := sibling.LastReason(); sibling.Held() && (why.Kind != engine.Question || why.At.Equal(asked.At) && why.Text == asked.Text) {
				must(f.Retry(sibling.Path, engine.Human, "", now))
			}
		}
	}
}

// retryChild retries what has failed in a called flow, or if that is done, its result.
func retryChild(child *store.Flow, text string, now time.Time) {
	if child.Done() && child.Result() != nil {
		retry(child, child.Result(), text, now)
		return
	}
	for _, a := range child.Artifacts() {
		if failed(child, a) || a.State.Debt() && child.Callee(a.Path) != nil {
			retry(child, a, text, now)
		}
		retryJudges(child, a, text, now)
	}
}

// retryJudges lets the judges of a that have failed or asked run again, and reports whether there were any.
func retryJudges(f *store.Flow, a *engine.Artifact, text string, now time.Time) (retried bool) {
	output := f.Def().Output(a.Path)
	if output == nil {
		return false
	}
	for _, judge := range output.Judges {
		if heldJudge(f, judge) != nil {
			pardon(f, engine.Task{Step: judge.Name})
			f.Rejudge(judge.Judge, now)
			retried = true
		}
	}
	if retried && text != "" {
		f.Remark(a.Path, engine.Human, "retry", text, now)
	}
	return retried
}

// heldJudge returns the run whose failure or question keeps a judge from being offered, or nil.
func heldJudge(f *store.Flow, judge *workflow.Step) *store.Run {
	if firing, due := f.Next(judge); due {
		if r := rule(f, judge, firing.Task); r.hold != "" {
			return r.cause
		}
	}
	return nil
}
