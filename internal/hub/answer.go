package hub

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"owenwork/internal/engine"
	"owenwork/internal/hub/store"
	"owenwork/internal/protocol"
	"owenwork/internal/workflow"
)

// operate runs a person's change to an instance. fn returns what to tell them.
func (h *Hub) operate(ctx context.Context, id string, fn func(*store.Tx, *store.Flow) (string, error)) (*protocol.Ack, error) {
	return update(ctx, h, id, func(tx *store.Tx, f *store.Flow) (*protocol.Ack, error) {
		if f.Cancelled() {
			return nil, conflict("%s was cancelled; start a new instance", f.ID)
		}
		text, err := fn(tx, f)
		return &protocol.Ack{Reply: protocol.Reply{Text: text}, OK: true}, err
	})
}

// named returns the artifact at a path, or else those of the step with that name.
func named(f *store.Flow, name string) ([]*engine.Artifact, error) {
	if a := f.Artifact(name); a != nil {
		return []*engine.Artifact{a}, nil
	}
	step := f.Def().Step(name)
	if step == nil {
		var paths []string
		for _, a := range f.Artifacts() {
			paths = append(paths, a.Path)
		}
		return nil, notFound("%s has no artifact or step %q%s", f.Def().Name, name, suggest(name, paths))
	}
	if step.Judge != nil {
		return []*engine.Artifact{f.Artifact(step.Judge.Path)}, nil
	}
	var artifacts []*engine.Artifact
	for _, output := range step.Produces {
		artifacts = append(artifacts, f.Artifact(output.Name))
	}
	return artifacts, nil
}

func namedOne(f *store.Flow, name string) (*engine.Artifact, error) {
	artifacts, err := named(f, name)
	if err != nil {
		return nil, err
	}
	if len(artifacts) > 1 {
		return nil, badRequest("the step %q has several outputs; name one of %s", name, listPaths(artifacts))
	}
	return artifacts[0], nil
}

func listPaths(artifacts []*engine.Artifact) string {
	paths := make([]string, len(artifacts))
	for i, a := range artifacts {
		paths[i] = a.Path
	}
	return strings.Join(paths, ", ")
}

func producer(a *engine.Artifact) engine.Task { return engine.Task{Step: a.Producer} }

// Provide gives an input a value. Giving it the value that it has changes nothing.
func (h *Hub) Provide(ctx context.Context, _ Principal, req protocol.ProvideRequest) (*protocol.Ack, error) {
	value, err := object(req.Name, req.Value)
	if err != nil {
		return nil, err
	}
	return h.operate(ctx, req.Workflow, func(tx *store.Tx, f *store.Flow) (string, error) {
		if f.Artifact(req.Name) == nil {
			return "", CheckInputs(f.Def(), map[string]json.RawMessage{req.Name: value})
		}
		if f.Def().Input(req.Name) != nil && holds(f.Artifact(req.Name), value) {
			return req.Name + " already has that value", nil
		}
		return "provided " + req.Name, f.Provide(req.Name, value, tx.Now)
	})
}

// Accept turns an artifact green on a person's word.
func (h *Hub) Accept(ctx context.Context, p Principal, req protocol.AcceptRequest) (*protocol.Ack, error) {
	if req.Value != nil {
		var err error
		if req.Value, err = object(req.Path, req.Value); err != nil {
			return nil, err
		}
	}
	return h.operate(ctx, req.Workflow, func(tx *store.Tx, f *store.Flow) (string, error) {
		a, err := namedOne(f, req.Path)
		if err != nil {
			return "", err
		}
		output := f.Def().Output(a.Path)
		if judges := judgesMeant(f, req, output); len(judges) > 0 {
			return approve(f, p, a, judges, tx.Now)
		}
		switch {
		case a.State == engine.Green && (req.Value == nil || holds(a, req.Value)):
			return a.Path + " is already green", nil
		case output == nil:
			return "", badRequest("%q is an input; give it a value with `owenwork flow provide`", a.Path)
		case f.Lease(producer(a)) != nil:
			return "", conflict("the step %q is building %q; wait for it to end", a.Producer, a.Path)
		case len(f.BlockedOn(output.Step)) > 0:
			return "", conflict("%q cannot be accepted yet: it waits for %s", a.Path, strings.Join(f.BlockedOn(output.Step), ", "))
		case req.Value == nil:
			req.Value = standing(f, a, output.Step)
		}
		if err := f.Accept(a.Path, req.Value, false, tx.Now); err != nil {
			return "", err
		}
		if !output.Step.Irreversible() {
			pardon(f, producer(a))
		}
		return "accepted " + a.Path, nil
	})
}

// judgesMeant returns the judge that an accept names or, if it names an
// artifact and brings no value of its own, that artifact's human judges.
func judgesMeant(f *store.Flow, req protocol.AcceptRequest, output *workflow.Output) []*workflow.Step {
	if step := f.Def().Step(req.Path); step != nil && step.Judge != nil {
		return []*workflow.Step{step}
	}
	if output == nil || req.Value != nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(output.Judges), func(judge *workflow.Step) bool { return judge.Kind() != workflow.Human })
}

// approve gives one judge's approval on a person's word, and never speaks for another.
func approve(f *store.Flow, p Principal, a *engine.Artifact, judges []*workflow.Step, now time.Time) (string, error) {
	judge := judges[0]
	firings := f.Firings(judge)
	switch {
	case a.State.Debt():
		return "", conflict("%q is %s, so there is nothing to approve; to make it green past its judges, give it a value", a.Path, a.State)
	case len(judges) > 1:
		return "", badRequest("%q has several human judges; name one, such as %s", a.Path, judge.Name)
	case len(firings) == 0:
		return judge.Name + " has already approved", nil
	case f.Lease(firings[0].Task) != nil:
		return "", conflict("%s is running; wait for it to end", judge.Name)
	}
	run := f.Track(f.Claim(firings[0], newRunID(), now), p.Name, "")
	_, err := f.Commit(run.ID, a.Path, nil, false, now)
	must(err)
	end(f, run, engine.OK, "approved by "+p.Name, now)
	return "approved " + a.Path, nil
}

// standing is the value that accepting an artifact gives it, if the person gives none.
func standing(f *store.Flow, a *engine.Artifact, step *workflow.Step) json.RawMessage {
	if step.Kind() == workflow.Human {
		return json.RawMessage(`{"approved":true}`)
	}
	if receipt := failedReceipt(f, a); receipt != nil {
		return receipt
	}
	if a.Value != nil {
		return a.Value
	}
	return json.RawMessage(`{}`)
}

// RejectArtifact sends an artifact back to its step, which may then run even if it is irreversible.
func (h *Hub) RejectArtifact(ctx context.Context, _ Principal, req protocol.RejectArtifactRequest) (*protocol.Ack, error) {
	return h.operate(ctx, req.Workflow, func(tx *store.Tx, f *store.Flow) (string, error) {
		a, err := namedOne(f, req.Path)
		if err != nil {
			return "", err
		}
		text := clip(req.Reason, maxText)
		if a.Held() && a.LastReason().Kind == engine.Irreversible {
			retry(f, a, text, tx.Now)
			return "rejected " + a.Path + ", so its step may run again", nil
		}
		if step := f.Def().Step(a.Producer); a.State.Debt() && step != nil && step.Kind() == workflow.Human && len(step.Consumes) > 0 {
			return "", conflict("to refuse the approval %q, reject what it is about: %s", a.Path, strings.Join(step.Consumes, " or "))
		}
		if _, err := f.Reject(a.Path, engine.Human, text, tx.Now); err != nil {
			return "", err
		}
		pardon(f, producer(a))
		if f.Stalled(a) {
			return fmt.Sprintf("rejected %s, which has now used up its attempts; retry it to have it built again", a.Path), nil
		}
		return "rejected " + a.Path, nil
	})
}

// Retry has an artifact, or all of a step's, built again. That ends a hold or a stall.
func (h *Hub) Retry(ctx context.Context, _ Principal, req protocol.RetryRequest) (*protocol.Ack, error) {
	return h.operate(ctx, req.Workflow, func(tx *store.Tx, f *store.Flow) (string, error) {
		artifacts, err := named(f, req.Path)
		if err != nil {
			return "", err
		}
		for _, a := range artifacts {
			if !retryJudges(f, a, tx.Now) {
				retry(f, a, clip(req.Text, maxText), tx.Now)
			}
		}
		return "retrying " + listPaths(artifacts), nil
	})
}

// retry also frees the other outputs that the same run's failure has held.
func retry(f *store.Flow, a *engine.Artifact, text string, now time.Time) {
	must(f.Retry(a.Path, engine.Human, text, now))
	pardon(f, producer(a))
	if output := f.Def().Output(a.Path); output != nil {
		for _, path := range outputPaths(output.Step) {
			if sibling := f.Artifact(path); sibling.Held() && sibling.LastReason().Kind != engine.Question {
				must(f.Retry(path, engine.Human, "", now))
			}
		}
	}
}

// retryJudges lets the judges of a that have failed run again, and reports whether there were any.
func retryJudges(f *store.Flow, a *engine.Artifact, now time.Time) bool {
	output := f.Def().Output(a.Path)
	if output == nil {
		return false
	}
	failed := slices.DeleteFunc(slices.Clone(output.Judges), func(judge *workflow.Step) bool { return heldJudge(f, judge) == nil })
	for _, judge := range failed {
		pardon(f, engine.Task{Step: judge.Name})
		f.Rejudge(judge.Judge, now)
	}
	return len(failed) > 0
}

// heldJudge returns the run whose failure keeps a judge from being offered, or nil.
func heldJudge(f *store.Flow, judge *workflow.Step) *store.Run {
	for _, firing := range f.Firings(judge) {
		if r := rule(f, judge, firing.Task); r.hold != "" {
			return r.cause
		}
	}
	return nil
}

// Cancel ends an instance for good. Its runners stop at their next heartbeat.
func (h *Hub) Cancel(ctx context.Context, _ Principal, req protocol.CancelRequest) (*protocol.CancelResponse, error) {
	return update(ctx, h, req.Workflow, func(tx *store.Tx, f *store.Flow) (*protocol.CancelResponse, error) {
		if f.Finished() {
			state := status(tx, f).State
			return &protocol.CancelResponse{Reply: replyf("%s is already %s", f.ID, state), Status: state}, nil
		}
		f.CancelledAt, f.CancelReason = tx.Now, clip(req.Reason, 1024)
		response := &protocol.CancelResponse{Reply: replyf("cancelled %s", f.ID), Cancelled: true, ClosedRuns: []string{}}
		for _, run := range f.Leases() {
			end(f, f.Run(run.ID), engine.NoWork, "the instance was cancelled", tx.Now)
			response.ClosedRuns = append(response.ClosedRuns, run.ID)
		}
		tx.WithdrawAll(f)
		return response, nil
	})
}
