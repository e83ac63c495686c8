package engine

import (
	"cmp"
	"encoding/json"
	"math"
	"slices"
	"strings"
	"time"

	"owenwork/internal/workflow"
)

// defaultRunsPerDay stops a step that loops. It does not apply to a map, whose runs are its elements.
const defaultRunsPerDay = 1000

// A Deferral says why a firing cannot be claimed yet.
type Deferral string

// The deferrals, in the order that they are tested.
const (
	NotServed   Deferral = "capability-mismatch"
	Cadence     Deferral = "cadence"
	DailyBudget Deferral = "daily-budget"
	InFlight    Deferral = "in-flight"
	ParallelCap Deferral = "parallel-cap"
	NoWorkdir   Deferral = "workdir-unresolved"
)

// Gate returns why f cannot be claimed now, or "". If waiting is all that it takes, until is when to ask again.
func (in *Instance) Gate(f Firing, now time.Time) (why Deferral, until time.Time) {
	step := in.def.Step(f.Step)
	if why := in.obstacle(step, f); why != "" {
		return why, time.Time{}
	}
	why, until, _ = in.pace(step, now)
	return why, until
}

// obstacle returns what stands in a firing's way that time alone will not remove.
func (in *Instance) obstacle(step *workflow.Step, f Firing) Deferral {
	switch _, resolved := in.workdir(step); {
	case in.leases[f.Task] != nil:
		return InFlight
	case in.open[step.Name] >= step.Parallel:
		return ParallelCap
	case !resolved && step.Judge == nil:
		return NoWorkdir
	}
	return ""
}

// pace applies a step's cadence and daily cap, and returns how many runs are left today. Days are UTC.
func (in *Instance) pace(step *workflow.Step, now time.Time) (why Deferral, until time.Time, left int) {
	left = cmp.Or(step.MaxRunsPerDay, defaultRunsPerDay)
	if step.Maps() && step.MaxRunsPerDay == 0 {
		left = math.MaxInt
	}
	runs := in.paced[step.Name]
	if len(runs) > 0 && step.Cadence > 0 {
		if next := runs[len(runs)-1].ClaimedAt.Add(step.Cadence); now.Before(next) {
			return Cadence, next, left
		}
	}
	midnight := now.Truncate(24 * time.Hour)
	earlier, _ := slices.BinarySearchFunc(runs, midnight, func(run *Run, t time.Time) int { return run.ClaimedAt.Compare(t) })
	if left -= len(runs) - earlier; left <= 0 {
		return DailyBudget, midnight.Add(24 * time.Hour), 0
	}
	return "", time.Time{}, left
}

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

// workdir returns the directory that a step's order names. A judge's is its producer's.
func (in *Instance) workdir(step *workflow.Step) (dir string, resolved bool) {
	if step.Judge != nil {
		step = in.def.Output(step.Judge.Path).Step
	}
	from := step.WorkdirFrom
	if from == nil {
		return step.Workdir, true
	}
	if !in.green(from.Path) {
		return "", false
	}
	value := in.artifacts[from.Path].Value
	for _, key := range from.Keys {
		var object map[string]json.RawMessage
		_ = json.Unmarshal(value, &object) // what is no object has no fields
		value = object[key]
	}
	_ = json.Unmarshal(value, &dir) // nor is what is no string a directory
	return dir, strings.TrimSpace(dir) != ""
}
