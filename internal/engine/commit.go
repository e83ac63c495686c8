package engine

import (
	"encoding/json"
	"slices"
	"time"

	"owenwork/internal/workflow"
)

// A Verdict is what became of a commit or a reject.
type Verdict string

// The verdicts.
const (
	Greened        Verdict = "green"
	AwaitsJudges   Verdict = "submitted"
	Approved       Verdict = "approved" // by one judge; others are pending
	SentBack       Verdict = "rejected"
	SchemaRejected Verdict = "schema-rejected" // the run stays open and may try again
	BornRejected   Verdict = "born-rejected"   // the run's inputs moved; it is closed
)

// A Result is a verdict and, for a refusal, its cause.
type Result struct {
	Verdict Verdict
	Why     string
}

// Provide gives an input its next value.
func (in *Instance) Provide(path string, value json.RawMessage, now time.Time) error {
	a, err := in.find(path)
	if err != nil {
		return err
	}
	input := in.def.Input(path)
	if input == nil {
		return refuse(ErrForbidden, "%q is built by the step %q, so it cannot be provided; accept it instead", path, a.Producer)
	}
	if err := checkInput(input, value); err != nil {
		return err
	}
	in.store(a, Green, value)
	in.settle(now)
	return nil
}

func checkInput(input *workflow.Input, value json.RawMessage) error {
	if err := input.Schema.Validate(value); err != nil {
		return refuse(ErrInvalid, "the value for %q does not fit its schema: %v", input.Name, err)
	}
	return nil
}

// seed gives a new input its first state. value may be nil.
func (in *Instance) seed(a *Artifact, input *workflow.Input, value json.RawMessage) {
	if value == nil && input.SeedOwed {
		in.set(a, Owed)
		return
	}
	in.store(a, Green, value)
}

// Commit stores value at path for a live run, which stays open. On a judge's
// run it is an approval, and path and value are ignored.
func (in *Instance) Commit(runID, path string, value json.RawMessage, terminal bool, now time.Time) (Result, error) {
	run, err := in.liveRun(runID)
	if err != nil {
		return Result{}, err
	}
	if step := in.def.Step(run.Step); step != nil && step.Judge != nil {
		return in.approve(run, step.Judge, now), nil
	}
	a, err := in.find(path)
	if err != nil {
		return Result{}, err
	}
	output := in.def.Output(path)
	if output == nil || output.Step.Name != run.Step {
		return Result{}, refuse(ErrForbidden, "the step %q does not produce %q", run.Step, path)
	}

	defer in.settle(now)
	// A bad commit leaves a good value as it is.
	refused := func(action string, kind Kind, why string) {
		if a.State != Green {
			a.SchemaRejects += count(kind == Validation)
			in.sendBack(a, Rejected, Reason{At: now, Action: action, Kind: kind, By: Engine, Text: why})
		}
	}
	if why := in.Stale(run); why != "" {
		refused("born-rejected", Structural, why)
		in.end(run, Released, now)
		return Result{BornRejected, why}, nil
	}
	if err := output.Schema.Validate(value); err != nil {
		refused("schema-reject", Validation, err.Error())
		return Result{SchemaRejected, err.Error()}, nil
	}
	if in.capped(a) {
		return Result{}, refuse(ErrState, "%q has used up its attempts and must be retried first", path)
	}
	if len(output.Judges) > 0 {
		in.store(a, Submitted, value)
		return Result{Verdict: AwaitsJudges}, nil
	}
	a.Terminal = a.Terminal || terminal || output.Step.Terminal
	in.store(a, Green, value)
	return Result{Verdict: Greened}, nil
}

// Stale returns why the work of a live run can no longer be used, or "".
func (in *Instance) Stale(run *Run) string {
	step := in.def.Step(run.Step)
	switch {
	case step == nil:
		return "the step has been removed"
	case step.Judge == nil:
		return in.moved(run.Order.Fingerprint, step.Consumes)
	}
	a := in.artifacts[step.Judge.Path]
	if a.State != Submitted || a.Version != run.Order.Fingerprint[a.Path] {
		return "the version of " + a.Path + " under judgment is no longer waiting for a verdict"
	}
	return ""
}

func (in *Instance) approve(run *Run, judge *workflow.Judge, now time.Time) Result {
	if why := in.Stale(run); why != "" {
		in.end(run, Released, now)
		return Result{BornRejected, why}
	}
	defer in.settle(now)
	a := in.artifacts[judge.Path]
	if !slices.Contains(a.Approvals, judge.Name) {
		a.Approvals = append(a.Approvals, judge.Name)
	}
	if in.promote(a); a.State == Green {
		return Result{Verdict: Greened}
	}
	return Result{Verdict: Approved}
}

// promote turns a submitted artifact green if no judge is left to hear from.
func (in *Instance) promote(a *Artifact) {
	if len(in.PendingJudges(a)) > 0 {
		in.set(a, Submitted)
		return
	}
	a.Terminal = a.Terminal || in.def.Output(a.Path).Step.Terminal
	in.set(a, Green)
}

// Accept stores value at path on a person's word, with no run and no judges.
// If the artifact's basis is not green, the cascade takes it back at once.
func (in *Instance) Accept(path string, value json.RawMessage, terminal bool, now time.Time) error {
	a, err := in.find(path)
	if err != nil {
		return err
	}
	if input := in.def.Input(path); input != nil {
		if err := checkInput(input, value); err != nil {
			return err
		}
	}
	if output := in.def.Output(path); output != nil {
		if err := output.Schema.Validate(value); err != nil {
			return refuse(ErrInvalid, "the value for %q does not fit its schema: %v", path, err)
		}
		terminal = terminal || output.Step.Terminal
	}
	a.Terminal = a.Terminal || terminal
	in.store(a, Green, value)
	in.settle(now)
	return nil
}
