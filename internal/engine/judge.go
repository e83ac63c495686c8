package engine

import (
	"slices"
	"time"

	"owenwork/internal/workflow"
)

// PendingJudges returns the names of the judges that have yet to approve a.
func (in *Instance) PendingJudges(a *Artifact) []string {
	var names []string
	if a.output != nil {
		for _, step := range a.output.Judges {
			if !slices.Contains(a.Approvals, step.Judge.Name) {
				names = append(names, step.Judge.Name)
			}
		}
	}
	return names
}

func (in *Instance) approve(run *Run, judge *workflow.Judge, now time.Time) Result {
	if why := in.Stale(run); why != "" {
		in.end(run, Released, now)
		return Result{BornRejected, why}
	}
	a := in.artifacts[judge.Path]
	if !slices.Contains(a.Approvals, judge.Name) {
		a.Approvals = append(a.Approvals, judge.Name)
	}
	if in.promote(a); a.State == Green {
		return Result{Verdict: Greened}
	}
	return Result{Verdict: Approved}
}

// promote turns a submitted artifact green if no judge is left to hear from.
func (in *Instance) promote(a *Artifact) {
	if len(in.PendingJudges(a)) > 0 {
		in.set(a, Submitted)
		return
	}
	a.Terminal = a.Terminal || a.output.Step.Terminal
	in.set(a, Green)
}

// Rejudge puts a built artifact before one of its judges again, without rebuilding it.
// What was built on it is suspended, and comes back as it was if the judge approves.
func (in *Instance) Rejudge(judge *workflow.Judge, now time.Time) {
	if a := in.artifacts[judge.Path]; a != nil && (a.State == Green || a.State == Submitted) {
		a.Approvals = slices.DeleteFunc(a.Approvals, func(name string) bool { return name == judge.Name })
		in.set(a, Submitted)
		in.settle(now)
	}
}

// Remark adds to the history of an artifact that waits for its judges, and changes nothing
// else. That is how a judge's question, and the answer, reach the orders that follow.
func (in *Instance) Remark(path, by, action, text string, now time.Time) {
	if a := in.artifacts[path]; a != nil && a.State == Submitted {
		in.sendBack(a, Submitted, Reason{At: now, Action: action, Kind: Structural, By: by, Text: text})
		in.settle(now)
	}
}
