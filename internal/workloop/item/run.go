package item

import (
	"slices"

	"owenwork/internal/workloop/journal"
	"owenwork/internal/workloop/project"
)

// A RunStatus says how far a run has got.
type RunStatus string

// A run is pending until it has one of the other statuses, which is final.
const (
	RunPending   RunStatus = "pending"
	RunCollected RunStatus = "collected"
	RunRetry     RunStatus = "retry"
	RunFailed    RunStatus = "failed"
	RunCancelled RunStatus = "cancelled"
)

// A Run is one attempt at a skill.
type Run struct {
	Invocation
	Item        string    `json:"work_item_id"`
	Status      RunStatus `json:"status"`
	CreatedAt   string    `json:"created_at"`
	CollectedAt string    `json:"collected_at,omitempty"`
	Outcome     Outcome   `json:"-"`

	charge *Charge // nil until its agent has ended
	visit  int
}

// Failed reports whether the run gave no result.
func (o Outcome) Failed() bool { return o.Status == "failed" || o.Status == "" }

// Asks reports whether the skill needs an answer before it can finish.
func (o Outcome) Asks() bool { return o.NextAction == "await_input" }

// Escalates reports whether the item cannot go on until a person acts.
func (o Outcome) Escalates() bool {
	return !o.Asks() && (o.Status == "blocked" || o.Verdict == "blocked" || o.NextAction == "escalate")
}

// Reworks reports whether the skill sent the work back.
func (o Outcome) Reworks() bool {
	return !o.Failed() && !o.Asks() && (o.Verdict == "needs_rework" || o.NextAction == "retry")
}

// Passed reports whether nothing in the outcome speaks against going on.
func (o Outcome) Passed() bool { return !o.Failed() && !o.Asks() && !o.Escalates() && !o.Reworks() }

func (o Outcome) runStatus() RunStatus {
	switch {
	case o.Cancelled:
		return RunCancelled
	case o.Failed():
		return RunFailed
	case o.Asks() || o.Reworks():
		return RunRetry
	}
	return RunCollected
}

func (it *Item) invoke(in Invocation, at string) {
	if project.CheckName("", in.ID) == nil && it.Run(in.ID) == nil {
		it.Runs = append(it.Runs, &Run{Invocation: in, Item: it.ID, Status: RunPending, CreatedAt: at, visit: it.visit})
	}
}

func (it *Item) finish(o Outcome, e journal.Event) {
	// If two branches each ended a run, the first result stands, and outranks having none.
	run := it.Run(o.Run)
	if run == nil || !run.Outcome.Failed() {
		return
	}
	run.Outcome, run.Status, run.CollectedAt = o, o.runStatus(), e.Timestamp
	if o.Reworks() || o.Failed() && !o.Cancelled && !o.Excused {
		it.setbacks[run.Skill]++
	} else if o.Passed() {
		delete(it.setbacks, run.Skill)
	}
}

// Run returns the run with an id, or nil.
func (it *Item) Run(id string) *Run {
	return it.latest(func(r *Run) bool { return r.ID == id })
}

func (it *Item) latest(match func(*Run) bool) *Run {
	for _, run := range slices.Backward(it.Runs) {
		if match(run) {
			return run
		}
	}
	return nil
}

// Pending returns the runs that have yet to be collected.
func (it *Item) Pending() []*Run {
	return slices.DeleteFunc(slices.Clone(it.Runs), func(r *Run) bool { return r.Status != RunPending })
}

// Current reports whether a run began since the item last changed its stage.
func (it *Item) Current(run *Run) bool { return run.visit == it.visit }

// Setbacks returns how many times in a row a skill has failed or asked for rework.
func (it *Item) Setbacks(skill string) int { return it.setbacks[skill] }

// Returns counts the times that the item was sent back since a person last stepped in.
func (it *Item) Returns() int { return it.returns }

// Held reports whether a question stops the whole item, and not just the steps that asked it.
// One that was open when a person unblocked the item does not.
func (it *Item) Held() bool {
	return slices.ContainsFunc(it.Open(), func(r *Request) bool {
		run := it.Run(r.Run)
		return r.Kind != Approval && (run == nil || !run.Outcome.Asks()) && !slices.Contains(it.waived, r)
	})
}

// EverCompleted reports whether a pipeline has completed, however the item has moved since.
func (it *Item) EverCompleted(pipeline string) bool {
	_, ok := it.completed[pipeline]
	return ok
}
