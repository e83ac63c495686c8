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
	if a.State != Green && a.State != Submitted {
		return Result{}, refuse(ErrState, "%q is %s, so there is nothing to reject", path, a.State)
	}

	a.JudgmentRejects++
	a.Approvals = nil
	in.sendBack(a, Rejected, Reason{At: now, Action: "reject", Kind: Judgment, By: by, Text: text})
	if run := in.leases[Task{Step: a.Producer}]; run != nil {
		if owed := run.Order.Owed(path); owed != nil {
			owed.Version = a.Version + 1
			mark(&in.changes.Runs, run)
		}
	}
	in.settle(now)
	return Result{Verdict: SentBack}, nil
}

// Retry makes an artifact owed again with fresh counters. That ends a stall,
// and text answers a question.
func (in *Instance) Retry(path, by, text string, now time.Time) error {
	a, err := in.authorize(path, by)
	if err != nil {
		return err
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

// authorize returns the artifact at path if by may reject or retry it.
func (in *Instance) authorize(path, by string) (*Artifact, error) {
	a, err := in.find(path)
	if err != nil {
		return nil, err
	}
	allowed := by == Human || by == Engine
	if step := in.def.Step(by); step != nil && step.Judge != nil {
		allowed = step.Judge.Path == path
	} else if step != nil {
		allowed = slices.Contains(step.Consumes, path)
	}
	if !allowed {
		return nil, refuse(ErrForbidden, "%q neither consumes nor judges %q", by, path)
	}
	return a, nil
}
