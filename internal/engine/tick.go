package engine

import (
	"slices"
	"time"
)

// A Sweep is the result of [Instance.Tick].
type Sweep struct {
	Reaped   []*Run
	Claimed  []*Run
	Deferred []Deferred
}

// Deferred is a firing that a tick did not claim.
type Deferred struct {
	Task
	Why Deferral
}

// Tick brings the instance up to the present, and then claims every firing that
// the caller serves and no gate stops. It does not descend into children.
func (in *Instance) Tick(serves func(Firing) bool, newID func() string, now time.Time) Sweep {
	in.Maintain(now)
	in.Poll(now)
	sweep := Sweep{Reaped: in.Reap(false, now)}
	if in.lagging() {
		return sweep
	}
	// Listed first, because a claim ends the instance's idleness.
	var due [][]Firing
	for _, step := range in.def.Steps {
		due = append(due, slices.DeleteFunc(slices.Collect(in.Firings(step)), func(f Firing) bool { return f.Due.After(now) }))
	}
	for i, step := range in.def.Steps {
		paced, _, left := in.pace(step, now)
		slots := min(step.Parallel, left)
		for _, f := range due[i] {
			why := paced
			switch {
			case !serves(f):
				why = NotServed
			case paced == Cadence:
			case slots == 0 && left < step.Parallel:
				why = DailyBudget
			case slots == 0:
				why = ParallelCap
			default:
				slots-- // even a firing that is already leased uses one up
				why = in.obstacle(step, f)
			}
			if why != "" {
				sweep.Deferred = append(sweep.Deferred, Deferred{f.Task, why})
			} else {
				sweep.Claimed = append(sweep.Claimed, in.Claim(f, newID(), now))
			}
		}
	}
	return sweep
}
