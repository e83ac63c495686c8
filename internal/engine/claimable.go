package engine

import (
	"time"

	"owenwork/internal/workflow"
)

// Claimable returns how many elements of a map that is on offer could be claimed at once, however many it has.
func (in *Instance) Claimable(step *workflow.Step, now time.Time) int {
	state := &in.steps[step.Index]
	state.wake(now)
	_, _, left := in.pace(step, now)
	if step.Cadence > 0 {
		left = min(left, 1)
	}
	return min(state.prompt.size, step.Parallel-in.open[step.Name], left)
}
