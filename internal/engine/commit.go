package engine

import (
	"encoding/json"
	"time"

	"owenwork/internal/schema"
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
	GroupRejected  Verdict = "group-rejected"  // another member of its group is green
	Emitted        Verdict = "emitted"
	SealedRejected Verdict = "sealed-rejected" // the collection is already complete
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
	if err := check(input.Schema, input.Name, value); err != nil {
		return err
	}
	in.store(a, Green, value)
	in.settle(now)
	in.Maintain(now)
	return nil
}

func check(fits *schema.Schema, path string, value json.RawMessage) error {
	if err := fits.Validate(value); err != nil {
		return refuse(ErrInvalid, "the value for %q does not fit its schema: %v", path, err)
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
func (in *Instance) Commit(runID, path string, value json.RawMessage, terminal bool, now time.Time) (result Result, err error) {
	run, err := in.liveRun(runID)
	if err != nil {
		return Result{}, err
	}
	if step := in.def.Step(run.Step); step != nil && step.Judge != nil {
		result = in.approve(run, step.Judge, now)
	} else if result, err = in.build(run, path, value, terminal, now); err != nil {
		return Result{}, err
	}
	in.settle(now)
	in.tellParent(now)
	return result, nil
}

func (in *Instance) build(run *Run, path string, value json.RawMessage, terminal bool, now time.Time) (Result, error) {
	a, err := in.find(path)
	if err != nil {
		return Result{}, err
	}
	output := a.output
	if output == nil || output.Step.Name != run.Step || a.Task().Key != run.Key || a.IsElement() {
		return Result{}, refuse(ErrForbidden, "the step %q does not produce %q", run.Step, path)
	}
	if winner := in.winner(a); winner != nil && len(output.Judges) == 0 {
		return Result{GroupRejected, winner.Path + " is already green"}, nil
	}
	if result, stale := in.refuseStale(run, a, now); stale {
		return result, nil
	}
	if err := a.schema().Validate(value); err != nil {
		return in.refuseInvalid(a, err.Error(), now), nil
	}
	if in.capped(a) {
		return Result{}, refuse(ErrState, "%q has used up its attempts and must be retried first", path)
	}
	if len(output.Judges) > 0 {
		in.store(a, Submitted, value)
		return Result{Verdict: AwaitsJudges}, nil
	}
	a.Terminal = a.Terminal || !output.IsSeal() && (terminal || output.Step.Terminal)
	in.store(a, Green, value)
	return Result{Verdict: Greened}, nil
}

// schema returns what a's own value must fit. A seal's output describes its elements instead.
func (a *Artifact) schema() *schema.Schema {
	if a.output == nil || a.output.IsSeal() && !a.IsElement() {
		return nil
	}
	return a.output.Schema
}

// refuseStale closes a run whose inputs have moved. Like refuseInvalid, it leaves a green value as it is.
func (in *Instance) refuseStale(run *Run, a *Artifact, now time.Time) (Result, bool) {
	why := in.Stale(run)
	if why == "" {
		return Result{}, false
	}
	if a.State != Green {
		in.sendBack(a, Rejected, Reason{At: now, Action: "born-rejected", Kind: Structural, By: Engine, Text: why})
	}
	in.end(run, Released, now)
	return Result{BornRejected, why}, true
}

func (in *Instance) refuseInvalid(a *Artifact, why string, now time.Time) Result {
	if a.State != Green {
		a.SchemaRejects++
		in.sendBack(a, Rejected, Reason{At: now, Action: "schema-reject", Kind: Validation, By: Engine, Text: why})
	}
	return Result{SchemaRejected, why}
}

// Stale returns why the work of a live run can no longer be used, or "".
func (in *Instance) Stale(run *Run) string {
	step := in.def.Step(run.Step)
	switch {
	case step == nil:
		return "the step has been removed"
	case step.Judge == nil:
		return in.moved(run.Order.Fingerprint, in.Inputs(step, run.Key))
	}
	a := in.artifacts[step.Judge.Path]
	if a.State != Submitted || a.Version != run.Order.Fingerprint[a.Path] {
		return "the version of " + a.Path + " under judgment is no longer waiting for a verdict"
	}
	return ""
}

// Accept stores value at path on a person's word, with no run and no judges.
// If the artifact's basis is not green, the cascade takes it back at once.
func (in *Instance) Accept(path string, value json.RawMessage, terminal bool, now time.Time) (Result, error) {
	a, err := in.find(path)
	if err != nil {
		return Result{}, err
	}
	result := Result{Verdict: Greened}
	if winner := in.winner(a); winner != nil {
		result = Result{GroupRejected, winner.Path + " is already green"}
	} else if err := in.accept(a, value, terminal); err != nil {
		return Result{}, err
	}
	in.settle(now)
	in.tellParent(now)
	return result, nil
}

func (in *Instance) accept(a *Artifact, value json.RawMessage, terminal bool) error {
	fits := a.schema()
	if input := in.def.Input(a.Path); input != nil {
		fits = input.Schema
	}
	if err := check(fits, a.Path, value); err != nil {
		return err
	}
	a.Terminal = a.Terminal || terminal || a.output != nil && a.output.Step.Terminal
	in.store(a, Green, value)
	return nil
}
