package engine

import (
	"encoding/json"
	"fmt"
	"time"

	"owenwork/internal/workflow"
)

// Elements returns a collection's elements by index, the retracted ones too. The caller must not change them.
func (in *Instance) Elements(collection string) []*Artifact { return in.elements[collection] }

// seal returns the seal of the collection that a live run builds.
func (in *Instance) seal(runID string) (*Run, *Artifact, error) {
	run, err := in.liveRun(runID)
	if err != nil {
		return nil, nil, err
	}
	step := in.def.Step(run.Step)
	if step == nil || step.Collection() == nil {
		return nil, nil, refuse(ErrForbidden, "the step %q produces no collection", run.Step)
	}
	seal, err := in.find(step.Collection().Name)
	return run, seal, err
}

// Emit adds elements to the collection that a live run builds: all of them, or none.
func (in *Instance) Emit(runID string, values []json.RawMessage, now time.Time) (Result, error) {
	run, seal, err := in.seal(runID)
	if err != nil {
		return Result{}, err
	}
	defer in.settle(now)
	if result, stale := in.refuseStale(run, seal, now); stale {
		return result, nil
	}
	if seal.State == Green {
		return Result{SealedRejected, "the collection is already sealed"}, nil
	}
	for i, value := range values {
		if err := seal.output.Schema.Validate(value); err != nil {
			return in.refuseInvalid(seal, fmt.Sprintf("member %d: %v", i+1, err), now), nil
		}
	}
	collection := seal.output.Collection
	for _, value := range values {
		element := in.create(workflow.Element(collection, len(in.elements[collection])), run.Step)
		element.Emitter = run.Seq
		in.store(element, Green, value)
	}
	return Result{Verdict: Emitted}, nil
}

// Supersede retracts the elements that other runs than this live one added to its collection.
func (in *Instance) Supersede(run *Run, now time.Time) {
	for _, element := range in.elements[in.def.Step(run.Step).Collection().Collection] {
		if element.Emitter != run.Seq && element.State != Retracted {
			in.sendBack(element, Retracted, Reason{At: now, Action: "retract", Kind: Structural, By: Engine, Text: "a later run replaced it"})
		}
	}
	in.settle(now)
}

// Retract drops an element for good, with all that was built on it.
func (in *Instance) Retract(path, by, text string, now time.Time) error {
	a, err := in.authorize(path, by)
	if err != nil {
		return err
	}
	if !a.IsElement() {
		return refuse(ErrForbidden, "%q is not an element of a collection, so it cannot be retracted", path)
	}
	in.sendBack(a, Retracted, Reason{At: now, Action: "retract", Kind: Judgment, By: by, Text: text})
	in.settle(now)
	return nil
}
