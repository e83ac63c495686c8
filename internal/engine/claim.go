package engine

import (
	"cmp"
	"encoding/json"
	"slices"
	"time"

	"owenwork/internal/workflow"
)

// A Task is a piece of work that lasts across its runs. Key is empty for a
// step that fires once.
type Task struct {
	Step string `json:"step"`
	Key  string `json:"key,omitempty"`
}

// An Order is the state of a firing's artifacts, frozen when it was claimed.
type Order struct {
	Fingerprint Fingerprint `json:"fingerprint,omitempty"`
	// Consumes holds the inputs that have a value. It is not stored: the fingerprint names the versions.
	Consumes map[string]json.RawMessage `json:"-"`
	Cause    Cause                      `json:"cause,omitempty"`
	Workdir  string                     `json:"workdir,omitempty"`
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
	step := in.def.Step(f.Step)
	inputs := in.Inputs(step, f.Key)
	order := &Order{Fingerprint: in.fingerprint(inputs), Consumes: make(map[string]json.RawMessage, len(inputs)), Cause: f.Cause}
	order.Workdir, _ = in.workdir(step)
	for _, path := range inputs {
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
	in.trackLease(run)
	in.SetAlarm(step, time.Time{})
	return run
}

// Inputs returns the paths that the order's step read, as [Instance.Inputs] had them at the claim.
func (o *Order) Inputs(step *workflow.Step) []string {
	paths := []string{}
	if over := step.Over; over != nil {
		for path := range o.Fingerprint {
			if _, index, _ := workflow.SplitPath(path); index >= 0 {
				paths = append(paths, path)
			}
		}
		// They differ only in their index, so the shorter is the lower.
		slices.SortFunc(paths, func(a, b string) int { return cmp.Or(len(a)-len(b), cmp.Compare(a, b)) })
		if over.Reduce {
			paths = append(paths, workflow.Seal(over.Collection))
		}
	}
	return append(paths, step.Consumes...)
}
