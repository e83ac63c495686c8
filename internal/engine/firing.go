package engine

import (
	"cmp"
	"encoding/json"
	"iter"
	"math"
	"slices"
	"strings"
	"time"

	"owenwork/internal/workflow"
)

// defaultRunsPerDay stops a step that loops. It does not apply to a map, whose runs are its elements.
const defaultRunsPerDay = 1000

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
	return func(yield func(Firing) bool) {
		for f := range in.firings(step, &in.steps[step.Index].unleased) {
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
