package engine

import (
	"math"
	"slices"

	"owenwork/internal/workflow"
)

// Owes reports whether any output of step is a debt.
func (in *Instance) Owes(step *workflow.Step) bool { return in.steps[step.Index].debts > 0 }

// Tally returns how many elements a map step has finished with, and how many there are.
func (in *Instance) Tally(step *workflow.Step) (finished, total int) {
	total = len(in.elements[step.Over.Collection]) - in.retracted[step.Over.Collection]
	return min(in.steps[step.Index].settled/len(step.Produces), total), total
}

// BlockedOn returns the inputs that keep step from building a debt, if any do.
func (in *Instance) BlockedOn(step *workflow.Step) []string {
	paths, _ := in.Blockers(step, math.MaxInt)
	return paths
}

// Blockers returns the first n of [Instance.BlockedOn] and how many there are, however many elements there are.
func (in *Instance) Blockers(step *workflow.Step, n int) (paths []string, total int) {
	if _, fires := in.Next(step); fires || !in.Owes(step) {
		return nil, 0
	}
	paths, over := slices.Clone(step.Consumes), step.Over
	if over != nil && over.Reduce {
		paths = slices.Insert(paths, 0, workflow.Seal(over.Collection))
	}
	paths = slices.DeleteFunc(paths, in.green)
	if total = len(paths); over != nil {
		awaited, at := &in.steps[step.Index].blocked, len(paths)
		if over.Reduce {
			awaited, at = &in.steps[step.Index].elements, 0
		}
		var elements []string
		for _, i := range awaited.first(n) {
			elements = append(elements, workflow.Element(over.Collection, i)+over.Suffix)
		}
		paths, total = slices.Insert(paths, at, elements...), total+awaited.size
	}
	return paths[:min(len(paths), n)], total
}

// Stalls counts the elements of a map that have a stalled output.
type Stalls struct{ Failed, Irreversible, Questions int }

// Total is how many there are of all kinds.
func (s Stalls) Total() int { return s.Failed + s.Irreversible + s.Questions }

// StalledElements returns the first n of the elements for which a map has a stalled output, and counts them all.
func (in *Instance) StalledElements(step *workflow.Step, n int) (elements []*Artifact, stalls Stalls) {
	state := &in.steps[step.Index]
	for _, i := range state.stalled.first(n) {
		elements = append(elements, in.elements[step.Over.Collection][i])
	}
	return elements, Stalls{state.stalled.size - state.irreversible.size - state.questions.size, state.irreversible.size, state.questions.size}
}

// RejectedElements returns the first n of the debts among the elements that a step has made.
func (in *Instance) RejectedElements(step *workflow.Step, n int) (elements []*Artifact) {
	for _, i := range in.steps[step.Index].rejected.first(n) {
		elements = append(elements, in.elements[step.Collection().Collection][i])
	}
	return elements
}

// Attempts counts a task's leases that were reaped or handed back.
func (in *Instance) Attempts(task Task) int {
	n := 0
	for _, run := range in.history[task] {
		n += count(run.Returned || run.Lapse != "")
	}
	return n
}

// FailedRuns counts the failures in a row among a task's latest closed runs.
func (in *Instance) FailedRuns(task Task) int {
	n := 0
	for _, run := range slices.Backward(in.history[task]) {
		if run.Outcome != Failed && run.Outcome != "" {
			break
		}
		n += count(run.Outcome == Failed)
	}
	return n
}
