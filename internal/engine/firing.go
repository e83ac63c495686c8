package engine

import (
	"iter"
	"slices"
	"time"

	"owenwork/internal/workflow"
)

// A Firing is a task whose inputs are ready and whose outputs are wanted.
type Firing struct {
	Task
	Outputs []string
	Cause   Cause
	// Due is when an idle trigger will hold, if nothing happens first.
	Due time.Time
}

// Outputs returns the artifacts that exist of those that a task builds.
func (in *Instance) Outputs(step *workflow.Step, key string) []*Artifact {
	var outputs []*Artifact
	for _, output := range step.Produces {
		path := output.Name
		if output.Suffix != "" {
			path = key + output.Suffix
		}
		if a := in.artifacts[path]; a != nil {
			outputs = append(outputs, a)
		}
	}
	return outputs
}

func (in *Instance) wanted(a *Artifact) bool {
	return a.State.Debt() && !in.Stalled(a) && in.winner(a) == nil
}

// Firings yields what step could do, a map's by index. Leases play no part in it,
// except that they keep the instance from being idle. The caller may act between firings.
func (in *Instance) Firings(step *workflow.Step) iter.Seq[Firing] {
	return in.firings(step, &in.steps[step.Index].elements)
}

// Unleased is [Instance.Firings] without those that a run has.
func (in *Instance) Unleased(step *workflow.Step) iter.Seq[Firing] {
	return in.unleased(step, &in.steps[step.Index].unleased)
}

func (in *Instance) unleased(step *workflow.Step, elements *bitset) iter.Seq[Firing] {
	return func(yield func(Firing) bool) {
		for f := range in.firings(step, elements) {
			if in.leases[f.Task] == nil && !yield(f) {
				return
			}
		}
	}
}

func (in *Instance) firings(step *workflow.Step, elements *bitset) iter.Seq[Firing] {
	return func(yield func(Firing) bool) {
		if step.Maps() {
			for i := elements.next(0); i >= 0 && in.steps[step.Index].unready == 0; i = elements.next(i + 1) {
				if f, ok := in.Firing(step, in.elements[step.Over.Collection][i].Path); ok && !yield(f) {
					return
				}
			}
			return
		}
		f, ok := in.Firing(step, "")
		if !ok || (step.OnInputs || !step.Evaluator()) && !yield(f) {
			return
		}
		if f.Cause, f.Due = in.trigger(step); f.Cause != "" {
			yield(f)
		}
	}
}

// Next returns the first of a step's firings that does not wait for idleness.
func (in *Instance) Next(step *workflow.Step) (Firing, bool) {
	for f := range in.Firings(step) {
		return f, f.Cause != Idle
	}
	return Firing{}, false
}

// Firing returns a task's firing, if its inputs are ready and it has something to do. It ignores triggers.
func (in *Instance) Firing(step *workflow.Step, key string) (Firing, bool) {
	f := Firing{Task: Task{step.Name, key}}
	if judge := step.Judge; judge != nil {
		a := in.artifacts[judge.Path]
		if a != nil && a.State == Submitted && in.winner(a) == nil && !slices.Contains(a.Approvals, judge.Name) {
			f.Outputs = []string{judge.Path}
		}
	} else if step.Call == nil && in.Ready(step, key) {
		for _, a := range in.Outputs(step, key) {
			if in.wanted(a) {
				f.Outputs = append(f.Outputs, a.Path)
			}
		}
	}
	return f, f.Outputs != nil
}

// Ready reports whether all of a task's inputs are green.
func (in *Instance) Ready(step *workflow.Step, key string) bool {
	state, over := &in.steps[step.Index], step.Over
	switch {
	case state.unready > 0 || over == nil:
		return state.unready == 0
	case over.Reduce:
		return state.elements.next(0) < 0 && in.green(workflow.Seal(over.Collection))
	}
	return in.green(key + over.Suffix)
}
