package item

import (
	"time"

	"owenwork/internal/budget"
)

// The types of the events that concern an item.
const (
	EventCreated       = "work_item.created"
	EventTransitioned  = "work_item.transitioned"
	EventStageAdvanced = "work_item.stage_advanced"
	EventShipped       = "work_item.shipped"
	EventArchived      = "work_item.archived"
	EventRenumbered    = "work_item.renumbered"
	EventSentBack      = "work_item.sent_back"

	EventCompiled  = "context.compiled"
	EventInvoked   = "skill.invoked"
	EventCompleted = "skill.completed"
	EventFailed    = "skill.failed"

	EventBudgetSet = "budget.set"
	EventRaised    = "budget.share_raised"
	EventCharged   = "budget.charged"
	EventTested    = "tests.completed"

	EventPipelineStarted   = "pipeline.started"
	EventStepReady         = "pipeline.step_ready"
	EventPipelineCompleted = "pipeline.completed"

	EventRequested = "input.requested"
	EventScoped    = "input.scoped"
	EventAnswered  = "input.answered"
	EventCancelled = "input.cancelled"
	EventExpired   = "input.expired"

	EventSnapshot = "snapshot.written"
)

// Creation is the data of [EventCreated].
type Creation struct {
	Title     string `json:"title"`
	Directory string `json:"directory"` // from the top of the repository
	Profile   string `json:"profile,omitempty"`
}

// A Move is the data of [EventTransitioned] and [EventArchived].
type Move struct {
	From   string `json:"from"`
	To     string `json:"to"`
	Reason string `json:"reason,omitempty"`
	// Settles says that a person chose To among the states of a fork.
	Settles bool `json:"settles,omitempty"`
	// Skipped lists the skills of the stage being left that had not passed.
	Skipped []string `json:"skipped,omitempty"`
	Block

	Gate         string `json:"gate,omitempty"`
	ApprovedBy   string `json:"approved_by,omitempty"`
	IdentifiedBy string `json:"identified_by,omitempty"` // how we know who that is
	Tree         string `json:"source_tree,omitempty"`   // what was approved

	Revision
}

// A Block says why the loop itself blocked an item.
type Block struct {
	// Question is the id of the request whose answer lets the item go on.
	Question string `json:"blocked_by,omitempty"`
	// GaveUp says that it ran out of fix cycles.
	GaveUp bool `json:"gave_up,omitempty"`
}

// A Return is the data of [EventSentBack]: the implementation is to be done again.
type Return struct {
	Reason string `json:"reason"`
}

// A Raise is the data of [EventRaised]: all that a run's agent may now spend.
type Raise struct {
	Run   string        `json:"run_id"`
	Share budget.Amount `json:"share"`
}

// A Charge is the data of [EventCharged], which follows the end of a run's agent.
type Charge struct {
	Run  string        `json:"run_id"`
	Used budget.Amount `json:"used"`
	// Final is false if the agent may have spent more than it reported.
	Final bool `json:"final"`
	// Denied are the tools that the agent wanted and was refused.
	Denied []string `json:"denied_tools,omitempty"`
}

// A TestResult is the data of [EventTested].
type TestResult struct {
	Command string `json:"command"`
	Tree    string `json:"source_tree,omitempty"`
	Passed  bool   `json:"passed"`
	Error   string `json:"error,omitempty"`
}

// A Revision is where git stood when an item shipped. It is also the data of [EventShipped].
type Revision struct {
	Branch string `json:"git_branch,omitempty"`
	Commit string `json:"git_commit,omitempty"`
}

// A StageChange is the data of [EventStageAdvanced].
type StageChange struct {
	From    string   `json:"from_stage"`
	To      string   `json:"to_stage"`
	Skipped []string `json:"skipped,omitempty"`
}

// A Renumbering is the data of [EventRenumbered]: some events were another item's, and are copied under its new id.
type Renumbering struct {
	To     string   `json:"to"`
	Events []string `json:"events"`
}

// A Compilation is the data of [EventCompiled].
type Compilation struct {
	Packet string `json:"packet_id"`
	Skill  string `json:"skill"`
	Stage  string `json:"stage"`
}

// An Invocation is the data of [EventInvoked].
type Invocation struct {
	ID       string `json:"run_id"`
	Skill    string `json:"skill"`
	Stage    string `json:"stage"`
	Adapter  string `json:"adapter"`
	Pipeline string `json:"pipeline"`
	Step     string `json:"step_id"`
	// Share is what the run may spend, if the item has a budget.
	Share budget.Amount `json:"share,omitzero"`
}

// An Outcome is the data of [EventCompleted] and [EventFailed].
type Outcome struct {
	Run        string `json:"run_id"`
	Skill      string `json:"skill"`
	Stage      string `json:"stage"`
	Status     string `json:"status,omitempty"`
	Verdict    string `json:"verdict,omitempty"`
	NextAction string `json:"next_action,omitempty"`
	Output     string `json:"output,omitempty"` // where the output is kept
	Error      string `json:"error,omitempty"`
	Shares     string `json:"shares_request,omitempty"` // an earlier request that asks what the run does
	Cancelled  bool   `json:"cancelled,omitempty"`
	// Excused says that a failure was not the agent's fault, and so uses up no fix cycle.
	Excused bool `json:"excused,omitempty"`
	// LimitedUntil is when to ask again a provider that would take no more.
	LimitedUntil time.Time `json:"limited_until,omitzero"`
}

// A PipelineEvent is the data of the pipeline events.
type PipelineEvent struct {
	Pipeline string `json:"pipeline"`
	Step     string `json:"step_id,omitempty"`
}

// A Filing is the data of [EventRequested]. It holds all that the request's file does.
type Filing struct {
	ID        string   `json:"request_id"`
	Kind      string   `json:"kind"`
	Question  string   `json:"question"`
	Run       string   `json:"run_id,omitempty"`
	Options   []string `json:"options,omitempty"`
	Action    string   `json:"action,omitempty"` // as [Action.String] writes it
	Tree      string   `json:"source_tree,omitempty"`
	ExpiresAt string   `json:"expires_at,omitempty"`
}

// A Closing is the data of the events that close a request.
type Closing struct {
	Request string `json:"request_id"`
	Outcome string `json:"outcome,omitempty"`
	Answer  string `json:"answer,omitempty"`
	Reason  string `json:"reason,omitempty"`
}
