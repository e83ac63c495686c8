package item

// The types of the events that concern an item.
const (
	EventCreated       = "work_item.created"
	EventTransitioned  = "work_item.transitioned"
	EventStageAdvanced = "work_item.stage_advanced"
	EventShipped       = "work_item.shipped"
	EventArchived      = "work_item.archived"
	EventRenumbered    = "work_item.renumbered"

	EventCompiled  = "context.compiled"
	EventInvoked   = "skill.invoked"
	EventCompleted = "skill.completed"
	EventFailed    = "skill.failed"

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

	Gate         string `json:"gate,omitempty"`
	ApprovedBy   string `json:"approved_by,omitempty"`
	IdentifiedBy string `json:"identified_by,omitempty"` // how we know who that is
	Tree         string `json:"source_tree,omitempty"`   // what was approved

	Revision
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
