package protocol

import (
	"slices"

	"owenwork/internal/budget"
)

// State sums up an instance.
type State string

// The states of an instance.
const (
	Running     State = "running" // something is running, or on offer to a runner
	Failed      State = "failed"  // nothing can run, and a step has failed
	Waiting     State = "waiting" // nothing can run until a person acts
	OutOfBudget State = "budget"  // nothing can run until the budget is raised
	Done        State = "done"
	Cancelled   State = "cancelled"
)

// States has them all, the unfinished first.
var States = []State{Running, Waiting, Failed, OutOfBudget, Done, Cancelled}

// A Summary is an instance in one line.
type Summary struct {
	Workflow  string `json:"workflow"`
	Def       string `json:"def"`
	Title     string `json:"title,omitempty"`
	State     State  `json:"state"`
	CreatedAt Millis `json:"createdAt"`
	StepsDone int    `json:"stepsDone"`
	StepCount int    `json:"stepCount"`
	// Spent is what the agents of its whole family have cost.
	Spent budget.Amount `json:"spent,omitzero"`
}

// Status is where an instance stands: by step for people, and by artifact as owenloop reports it.
type Status struct {
	Reply
	Summary
	Steps []StepStatus `json:"steps"`
	// Up is set on an instance that only `owenwork up` serves.
	Up           *Up    `json:"up,omitempty"`
	CancelReason string `json:"cancelReason,omitempty"`
	// Parent is the instance that called this one.
	Parent string `json:"parent,omitempty"`
	// Runner is the one principal that sameRunner keeps the instance on.
	Runner string `json:"runner,omitempty"`
	// Unserved names the pools that have work and no runner.
	Unserved []string `json:"unserved,omitempty"`
	// Cost is nil if there is no budget and nothing has been spent.
	Cost *Cost `json:"cost,omitempty"`
	// Branches are those of its worktrees, and of the instances that it calls.
	Branches []Branch `json:"branches,omitempty"`

	// Terminal says that it is done, or is cancelled and has cleaned up.
	Terminal bool       `json:"terminal"`
	Done     bool       `json:"done"`
	Debts    []Debt     `json:"debts"`
	Eligible []Firing   `json:"eligible"`
	Blocked  []Blocked  `json:"blocked"`
	Pending  []Pending  `json:"pending"`
	InFlight []InFlight `json:"inFlight"`
	DefDrift bool       `json:"defDrift,omitempty"`
}

// Up is the directory and the file that `owenwork up` was last run with.
type Up struct {
	// Instance, in a [Status], is the one that `up` began: this one, or one that has called it.
	Instance string `json:"instance,omitempty"`

	Dir  string `json:"dir"`
	File string `json:"file"`
	// Harness is the value of --harness. Without one, `up` runs no agent.
	Harness string `json:"harness,omitempty"`
	// Budget is the instance's, so that no suggested command can start one without it.
	Budget budget.Amount `json:"budget,omitzero"`
}

// StepState is where a step stands.
type StepState string

// The states of a step. From StepFailed on, they need a person.
const (
	StepDone     StepState = "done"
	StepSkipped  StepState = "skipped" // its branch was not taken, or it was never called for
	StepCalling  StepState = "calling" // its child is at work, or needs a person
	StepRunning  StepState = "running"
	StepReady    StepState = "ready"
	StepDelayed  StepState = "delayed" // by a backoff, its cadence or a provider's limit
	StepPaused   StepState = "paused"  // until its daily cap renews
	StepBlocked  StepState = "blocked"
	StepBudget   StepState = "budget" // an agent's, until the budget is raised
	StepFailed   StepState = "failed"
	StepHeld     StepState = "held"     // irreversible, and may have had its effect
	StepRejected StepState = "rejected" // an element, which no run builds again
	StepQuestion StepState = "question"
	StepApproval StepState = "approval"
	StepInput    StepState = "input"
)

// NeedsPerson reports whether nothing but a person's act can move the step on.
func (s StepState) NeedsPerson() bool {
	return s == StepFailed || s == StepHeld || s == StepRejected || s == StepQuestion || s == StepApproval || s == StepInput
}

// A Tally sums up the elements of a map step.
type Tally struct {
	Total   int `json:"total"`
	Done    int `json:"done"`
	Running int `json:"running,omitempty"`
	// Stopped are those that need a person.
	Stopped int `json:"stopped,omitempty"`
}

// A StepStatus describes a step, an input that has yet to be provided, or an element that needs a person.
type StepStatus struct {
	// Workflow is set for a step of a called instance, whose name then begins with its caller's and a slash.
	Workflow string    `json:"workflow,omitempty"`
	Key      string    `json:"key,omitempty"`
	Tally    *Tally    `json:"tally,omitempty"`
	Step     string    `json:"step"`
	State    StepState `json:"state"`
	// Kind is the kind of order that the step gives.
	Kind string `json:"kind,omitempty"`
	// Pools are those that a ready step is on offer in.
	Pools []string `json:"pools,omitempty"`
	// Path is the artifact that a person would act on, and Subject the one that an approval is about.
	Path    string `json:"path,omitempty"`
	Subject string `json:"subject,omitempty"`
	// Detail is a line on why the step is in this state, or on what it made. Tail is the rest.
	Detail string `json:"detail,omitempty"`
	Tail   string `json:"tail,omitempty"`
	// Spent is what all its runs have cost.
	Spent budget.Amount `json:"spent,omitzero"`
	// RunFailed says that the latest run failed.
	RunFailed bool `json:"runFailed,omitempty"`
	// The times of the latest run, and the end of a delay.
	StartedAt Millis `json:"startedAt,omitempty"`
	EndedAt   Millis `json:"endedAt,omitempty"`
	Until     Millis `json:"until,omitempty"`
}

// Failed reports whether the step has stopped on a failure, irreversible or not.
func (s StepStatus) Failed() bool { return s.State == StepFailed || s.State == StepHeld && s.RunFailed }

// OutOfBudget reports whether the step is due, and waits for the budget to be raised.
func (s StepStatus) OutOfBudget() bool { return s.State == StepBudget }

// Retryable reports whether retrying Path would give the step, or all of a map's failed elements, another try.
func (s StepStatus) Retryable() bool {
	return s.Key == "" && (s.State == StepFailed || s.Tally != nil && s.Path != "" && s.State != StepHeld)
}

// A Debt is an artifact that has to be built.
type Debt struct {
	Path       string `json:"path"`
	Acceptance string `json:"acceptance"`
	Kind       string `json:"kind"`
	Stalled    bool   `json:"stalled"`
	Reason     string `json:"reason,omitempty"`
	Question   string `json:"question,omitempty"`
	FailedRuns int    `json:"failedRuns,omitempty"`
	Attempts   int    `json:"attempts,omitempty"`
	Child      *Child `json:"child,omitempty"`
}

// A Child is the instance that builds a calls output.
type Child struct {
	Workflow string `json:"workflow"`
	Def      string `json:"def"`
	Done     bool   `json:"done"`
	Debts    int    `json:"debts"`
	Stalled  bool   `json:"stalled"`
}

// A Firing is a step whose inputs are ready, whether or not it is claimed.
type Firing struct {
	Step    string   `json:"step"`
	Key     string   `json:"key"`
	Inputs  []string `json:"inputs"`
	Outputs []string `json:"outputs"`
}

// Blocked is a step that waits for its inputs.
type Blocked struct {
	Step      string   `json:"step"`
	BlockedOn []string `json:"blockedOn"`
}

// Pending is an artifact that waits for its judges.
type Pending struct {
	Path          string   `json:"path"`
	Version       int      `json:"version"`
	PendingJudges []string `json:"pendingJudges"`
}

// InFlight is a held lease.
type InFlight struct {
	Step        string `json:"step"`
	Key         string `json:"key"`
	Run         string `json:"run"`
	ClaimedAt   Millis `json:"claimedAt"`
	HeartbeatAt Millis `json:"heartbeatAt,omitempty"`
	Attempts    int    `json:"attempts"`
}

// Stopped returns the state of an instance that nothing is serving any more.
func (s *Status) Stopped() State {
	switch {
	case s.State != Running:
		return s.State
	case slices.ContainsFunc(s.Steps, StepStatus.OutOfBudget):
		return OutOfBudget
	case slices.ContainsFunc(s.Steps, StepStatus.Failed):
		return Failed
	}
	return Waiting
}
