package engine

import (
	"cmp"
	"encoding/json"
	"slices"
	"time"

	"owenwork/internal/workflow"
)

const defaultRunsPerDay = 1000

// A Task is a piece of work that lasts across its runs. Key is empty for a
// step that fires once.
type Task struct {
	Step string `json:"step"`
	Key  string `json:"key,omitempty"`
}

// A Firing is a task whose inputs are ready and whose outputs are wanted.
type Firing struct {
	Task
	Inputs  []string
	Outputs []string
}

// Firings returns what step could do now. Leases play no part in it.
func (in *Instance) Firings(step *workflow.Step) []Firing {
	var outputs []string
	if judge := step.Judge; judge != nil {
		if a := in.artifacts[judge.Path]; a.State == Submitted && !slices.Contains(a.Approvals, judge.Name) {
			outputs = append(outputs, judge.Path)
		}
	} else if in.unready[step.Index] == 0 {
		for _, output := range step.Produces {
			if a := in.artifacts[output.Name]; a.State.Debt() && !in.Stalled(a) {
				outputs = append(outputs, a.Path)
			}
		}
	}
	if outputs == nil {
		return nil
	}
	return []Firing{{Task{Step: step.Name}, step.Consumes, outputs}}
}

// A Deferral says why a firing cannot be claimed yet.
type Deferral string

// The deferrals, in the order that they are tested.
const (
	NotServed   Deferral = "capability-mismatch"
	Cadence     Deferral = "cadence"
	DailyBudget Deferral = "daily-budget"
	InFlight    Deferral = "in-flight"
)

// Gate returns why f cannot be claimed now, or "". If waiting is all that it
// takes, until is when to ask again. Days are UTC.
func (in *Instance) Gate(f Firing, now time.Time) (why Deferral, until time.Time) {
	step := in.def.Step(f.Step)
	midnight := now.Truncate(24 * time.Hour)
	today := 0
	for _, run := range slices.Backward(in.stepRuns[f.Step]) {
		if run.Outcome == Released {
			continue
		}
		if next := run.ClaimedAt.Add(step.Cadence); step.Cadence > 0 && now.Before(next) {
			return Cadence, next
		}
		if run.ClaimedAt.Before(midnight) {
			break
		}
		today++
	}
	switch {
	case today >= cmp.Or(step.MaxRunsPerDay, defaultRunsPerDay):
		return DailyBudget, midnight.Add(24 * time.Hour)
	case in.leases[f.Task] != nil:
		return InFlight, time.Time{}
	}
	return "", time.Time{}
}

// An Order is the state of a firing's artifacts, frozen when it was claimed.
type Order struct {
	Fingerprint Fingerprint `json:"fingerprint,omitempty"`
	// Consumes holds the inputs that have a value. It is not stored: the fingerprint names the versions.
	Consumes map[string]json.RawMessage `json:"-"`
	Owes     []Debt                     `json:"owes"`
}

// A Debt is an output as its order saw it.
type Debt struct {
	Path  string `json:"path"`
	State State  `json:"state"`
	// Version is the one that the run is to build.
	Version         int `json:"version"`
	JudgmentRejects int `json:"judgmentRejects,omitempty"`
	SchemaRejects   int `json:"schemaRejects,omitempty"`
	// Reasons is how many of the artifact's reasons there were. That list only grows.
	Reasons int `json:"reasons,omitempty"`
}

// Owed returns the order's debt for path, or nil.
func (o *Order) Owed(path string) *Debt {
	if i := slices.IndexFunc(o.Owes, func(d Debt) bool { return d.Path == path }); i >= 0 {
		return &o.Owes[i]
	}
	return nil
}

// Claim opens a run, with the given new id, on a firing that has passed [Instance.Gate].
func (in *Instance) Claim(f Firing, id string, now time.Time) *Run {
	order := &Order{Fingerprint: in.fingerprint(f.Inputs), Consumes: map[string]json.RawMessage{}}
	for _, path := range f.Inputs {
		if a := in.artifacts[path]; a != nil && a.Value != nil {
			order.Consumes[path] = a.Value
		}
	}
	for _, path := range f.Outputs {
		a := in.artifacts[path]
		order.Owes = append(order.Owes, Debt{path, a.State, a.Version + 1, a.JudgmentRejects, a.SchemaRejects, len(a.Reasons)})
	}
	run := &Run{Seq: len(in.runs) + 1, ID: id, Task: f.Task, ClaimedAt: now, Order: order}
	in.addRun(run)
	mark(&in.changes.Runs, run)
	mark(&in.affected, f.Task)
	return run
}

// A Sweep is the result of [Instance.Tick].
type Sweep struct {
	Reaped   []*Run
	Claimed  []*Run
	Deferred map[Task]Deferral
}

// Tick reaps expired leases, then claims every firing that the caller serves and no gate stops.
func (in *Instance) Tick(serves func(Firing) bool, newID func() string, now time.Time) Sweep {
	sweep := Sweep{Reaped: in.Reap(false, now)}
	for _, step := range in.def.Steps {
		for _, f := range in.Firings(step) {
			why := NotServed
			if serves(f) {
				why, _ = in.Gate(f, now)
			}
			if why != "" {
				put(&sweep.Deferred, f.Task, why)
				continue
			}
			sweep.Claimed = append(sweep.Claimed, in.Claim(f, newID(), now))
		}
	}
	return sweep
}
