package engine

import (
	"slices"
	"time"
)

// Reject sends a built artifact back with feedback. by is a person, the
// engine, a step that consumes it or one of its judges.
func (in *Instance) Reject(path, by, text string, now time.Time) (Result, error) {
	a, err := in.authorize(path, by)
	if err != nil {
		return Result{}, err
	}
	if step := in.def.Step(by); step != nil && step.Judge != nil {
		if run := in.leases[Task{Step: by}]; run != nil {
			if why := in.Stale(run); why != "" {
				in.end(run, Released, now)
				return Result{BornRejected, why}, nil
			}
		} else if a.State != Submitted {
			return Result{BornRejected, path + " is not waiting for a verdict"}, nil
		}
	}
	if a.output != nil && a.output.Step.Call != nil {
		return in.forward(a, by, text, now)
	}
	if a.State != Green && a.State != Submitted {
		return Result{}, refuse(ErrState, "%q is %s, so there is nothing to reject", path, a.State)
	}
	in.reject(a, by, text, now)
	return Result{Verdict: SentBack}, nil
}

func (in *Instance) reject(a *Artifact, by, text string, now time.Time) {
	a.JudgmentRejects++
	a.Approvals = nil
	in.sendBack(a, Rejected, Reason{At: now, Action: "reject", Kind: Judgment, By: by, Text: text})
	if run := in.leases[a.Task()]; run != nil {
		if owed := run.Order.Owed(a.Path); owed != nil {
			owed.Version = a.Version + 1
			mark(&in.changes.Runs, run)
		}
	}
	in.settle(now)
}

// Retry makes an artifact owed again with fresh counters. That ends a stall,
// and text answers a question.
func (in *Instance) Retry(path, by, text string, now time.Time) error {
	a, err := in.authorize(path, by)
	if err != nil {
		return err
	}
	if a.State == Retracted {
		return refuse(ErrState, "%q has been retracted for good", path)
	}
	a.JudgmentRejects, a.SchemaRejects, a.Approvals = 0, 0, nil
	in.sendBack(a, Owed, Reason{At: now, Action: "retry", Kind: Structural, By: by, Text: text})
	in.settle(now)
	return nil
}

// Hold keeps a debt from being offered until it is retried. kind is
// [Question], [Failure] or [Irreversible].
func (in *Instance) Hold(path, by string, kind Kind, text string, now time.Time) error {
	a, err := in.find(path)
	if err != nil {
		return err
	}
	if by != Human && by != Engine && by != a.Producer {
		return refuse(ErrForbidden, "%q does not produce %q, so it cannot ask about it", by, path)
	}
	if !a.State.Debt() {
		return refuse(ErrState, "%q is %s; only what is owed can be held", path, a.State)
	}
	action := "hold"
	if kind == Question {
		action = "ask"
	}
	in.sendBack(a, Rejected, Reason{At: now, Action: action, Kind: kind, By: by, Text: text})
	in.settle(now)
	return nil
}

// Skip says that an artifact which is not built will not be. The skip spreads
// to what depends on it, and lasts until its inputs change.
func (in *Instance) Skip(path, by, text string, now time.Time) error {
	a, err := in.find(path)
	switch {
	case err != nil:
		return err
	case by != Human && by != a.Producer:
		return refuse(ErrForbidden, "%q does not produce %q, so it cannot skip it", by, path)
	case !a.State.Debt() && a.State != Skipped:
		return refuse(ErrState, "%q is %s; only what is owed can be skipped", path, a.State)
	}
	a.Fingerprint = in.fingerprint(in.basis(a))
	if child := in.children[path]; child != nil && child.Result() != nil {
		a.Mark = child.Result().Version
	}
	in.sendBack(a, Skipped, Reason{At: now, Action: "skip", Kind: Structural, By: by, Text: text})
	in.settle(now)
	return nil
}

// authorize returns the artifact at path if by may reject, retry or retract it.
func (in *Instance) authorize(path, by string) (*Artifact, error) {
	a, err := in.find(path)
	if err != nil {
		return nil, err
	}
	allowed := by == Human || by == Engine
	if step := in.def.Step(by); step != nil && step.Judge != nil {
		allowed = step.Judge.Path == path
	} else if step != nil {
		allowed = step.Call == nil && slices.Contains(step.Consumes, path) ||
			step.Over != nil && a.output != nil && step.Over.Collection == a.output.Collection
	}
	if !allowed {
		return nil, refuse(ErrForbidden, "%q neither consumes nor judges %q", by, path)
	}
	return a, nil
}
