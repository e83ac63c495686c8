package engine

import (
	"slices"

	"owenwork/internal/workflow"
)

// BlockedOn returns the inputs that keep step from building a debt, if any do.
func (in *Instance) BlockedOn(step *workflow.Step) []string {
	owes := slices.ContainsFunc(step.Produces, func(o *workflow.Output) bool {
		return in.artifacts[o.Name].State.Debt()
	})
	if !owes || in.unready[step.Index] == 0 {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(step.Consumes), in.green)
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
