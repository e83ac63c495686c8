package engine

import (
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
	if _, fires := in.Next(step); fires || !in.Owes(step) {
		return nil
	}
	paths := slices.Clone(step.Consumes)
	if !step.Maps() {
		paths = in.Inputs(step, "")
	} else {
		for _, element := range in.elements[step.Over.Collection] {
			if slices.ContainsFunc(in.Outputs(step, element.Path), func(a *Artifact) bool { return a.State.Debt() }) {
				paths = append(paths, element.Path+step.Over.Suffix)
			}
		}
	}
	return slices.DeleteFunc(slices.Clone(paths), in.green)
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
