package hub

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"owenwork/internal/engine"
	"owenwork/internal/hub/store"
	"owenwork/internal/protocol"
	"owenwork/internal/workflow"
)

// Provide gives an input a value. Giving it the value that it has changes nothing.
func (h *Hub) Provide(ctx context.Context, _ Principal, req protocol.ProvideRequest) (*protocol.Ack, error) {
	value, err := object(req.Name, req.Value)
	if err != nil {
		return nil, err
	}
	return h.operateOnce(ctx, req.Workflow, req.RequestID, func(tx *store.Tx, f *store.Flow) (string, error) {
		if f.Artifact(req.Name) == nil {
			return "", CheckInputs(f.Def(), map[string]json.RawMessage{req.Name: value})
		}
		if f.Def().Input(req.Name) != nil && holds(f.Artifact(req.Name), value) {
			return req.Name + " already has that value", nil
		}
		if source := fedFrom(f, req.Name); source != "" && !engine.SameValue(f.Caller().Artifact(source).Value, value) {
			return "", conflict("%q takes its value from %s in %s, which called this instance; change it there", req.Name, source, f.Parent)
		}
		return "provided " + req.Name, f.Provide(req.Name, value, tx.Now)
	})
}

// fedFrom returns the artifact of f's caller whose value would overwrite any other that an input is given, or "".
func fedFrom(f *store.Flow, input string) string {
	if f.Call != "" {
		source := f.Caller().Def().Output(f.Call).Step.Call.Inputs[input]
		if a := f.Caller().Artifact(source); a != nil && a.Value != nil {
			return source
		}
	}
	return ""
}

// Accept turns an artifact green on a person's word. For a map step, it takes all the elements that are held.
func (h *Hub) Accept(ctx context.Context, p Principal, req protocol.AcceptRequest) (*protocol.Ack, error) {
	if req.Value != nil {
		var err error
		if req.Value, err = object(req.Path, req.Value); err != nil {
			return nil, err
		}
	}
	return h.operateOnce(ctx, req.Workflow, req.RequestID, func(tx *store.Tx, f *store.Flow) (string, error) {
		if held := heldElements(f, req.Path); len(held) > 0 {
			for _, a := range held {
				if _, err := accept(f, p, a, req, tx.Now); err != nil {
					return "", err
				}
			}
			return "accepted " + listPaths(held), nil
		}
		a, err := namedOne(f, req.Path)
		if err != nil {
			return "", err
		}
		return accept(f, p, a, req, tx.Now)
	})
}

func accept(f *store.Flow, p Principal, a *engine.Artifact, req protocol.AcceptRequest, now time.Time) (string, error) {
	output := f.Def().Output(a.Path)
	if judges := judgesMeant(f, req, output); len(judges) > 0 {
		return approve(f, p, a, judges, now)
	}
	switch {
	case a.State == engine.Green && (req.Value == nil || holds(a, req.Value)):
		return a.Path + " is already green", nil
	case output == nil:
		return "", badRequest("%q is an input; give it a value with `owenwork flow provide`", a.Path)
	case f.Lease(a.Task()) != nil:
		return "", conflict("the step %q is building %q; wait for it to end", a.Producer, a.Path)
	case output.Step.Call != nil:
		return "", conflict("%q is the result of %s; accept that in the instance that builds it, which `flow status` names", a.Path, output.Step.Call.Def)
	case a.State == engine.Retracted:
		return "", conflict("%q has been retracted for good", a.Path)
	case !f.Ready(output.Step, a.Task().Key):
		return "", conflict("%q cannot be accepted yet: it %s", a.Path, waitsFor(f, output.Step))
	case req.Value == nil:
		req.Value = standing(f, a, output.Step)
	}
	if result, err := f.Accept(a.Path, req.Value, false, now); err != nil {
		return "", err
	} else if result.Verdict != engine.Greened {
		return "", conflict("%q cannot be accepted: %s", a.Path, result.Why)
	}
	if !output.Step.Irreversible() {
		pardon(f, a.Task())
	}
	return "accepted " + a.Path, nil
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
	firing, due := f.Next(judge)
	switch {
	case a.State != engine.Submitted && a.State != engine.Green:
		return "", conflict("%q is %s, so there is nothing to approve; to make it green past its judges, give it a value", a.Path, a.State)
	case len(judges) > 1:
		return "", badRequest("%q has several human judges; name one, such as %s", a.Path, judge.Name)
	case !due:
		return judge.Name + " has already approved", nil
	case f.Lease(firing.Task) != nil:
		return "", conflict("%s is running; wait for it to end", judge.Name)
	}
	run := f.Track(f.Claim(firing, newRunID(), now), p.Name, "")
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
	return h.operateOnce(ctx, req.Workflow, req.RequestID, func(tx *store.Tx, f *store.Flow) (string, error) {
		a, err := namedOne(f, req.Path)
		if err != nil {
			return "", err
		}
		text := clip(req.Reason, maxText)
		if a.Held() && a.LastReason().Kind == engine.Irreversible {
			retry(f, a, text, tx.Now)
			return "rejected " + a.Path + ", so its step may run again", nil
		}
		if step := f.Def().Step(a.Producer); a.State.Debt() && step != nil && step.Kind() == workflow.Human && firstInput(step, "") != "" {
			return "", conflict("to refuse the approval %q, reject what it is about: %s", a.Path, firstInput(step, ""))
		}
		if _, err := f.Reject(a.Path, engine.Human, text, tx.Now); err != nil {
			return "", err
		}
		// A calls output has passed the reject down to whatever built its value.
		for f.Callee(a.Path) != nil && f.Callee(a.Path).Result() != nil {
			f, a = f.Callee(a.Path), f.Callee(a.Path).Result()
		}
		pardon(f, a.Task())
		if a.IsElement() {
			return fmt.Sprintf("rejected %s; retract it, or retry %s to replace every element", a.Path, a.Producer), nil
		} else if f.Stalled(a) {
			return fmt.Sprintf("rejected %s, which has now used up its attempts; retry it to have it built again", a.Path), nil
		}
		return "rejected " + a.Path, nil
	})
}
