package protocol

import (
	"encoding/json"

	"owenwork/internal/budget"
)

// A RunRef names one claim. Workflow is the id of an instance.
type RunRef struct {
	Workflow string `json:"workflow"`
	Run      string `json:"run"`
}

func (r RunRef) String() string { return r.Workflow + "/" + r.Run }

// The kinds of [Holder].
const (
	HolderExec    = "exec"
	HolderSession = "session"
)

// A Holder tags who works an order. It decides only what a drain releases.
type Holder struct {
	Kind        string `json:"kind"`
	ID          string `json:"id"`
	ConductorID string `json:"conductorId,omitempty"`
}

// ContactRequest is the body of get_order and of heartbeat. Both renew the lease.
type ContactRequest struct {
	RunRef
	Holder *Holder `json:"holder,omitempty"`
}

// GetOrderResponse is the order and the state of its lease. Order may be nil.
type GetOrderResponse struct {
	Reply
	RunRef
	Order *Order `json:"order"`
	Lease Lease  `json:"lease"`
}

// A Lease is held, or closed with an outcome, or (with neither) lost.
type Lease struct {
	Claimed     bool   `json:"claimed"`
	ClaimedAt   Millis `json:"claimedAt,omitempty"`
	HeartbeatAt Millis `json:"heartbeatAt,omitempty"`
	// Outcome is raw because null, which means closed, differs from absent.
	Outcome json.RawMessage `json:"outcome,omitempty"`

	// Ours. TTLMs is the silence that ends the lease; a Lasting one outlives
	// any silence. ExpiresInMs is what is left of the step's maxLease.
	TTLMs       int64 `json:"ttlMs,omitempty"`
	Lasting     bool  `json:"lasting,omitempty"`
	ExpiresInMs int64 `json:"expiresInMs,omitempty"`
	// Logs, also ours, says that the hub takes the run's log.
	Logs bool `json:"logs,omitempty"`
}

// An Order is the packet that was frozen when the claim was made.
type Order struct {
	Run      string `json:"run"`
	Workflow string `json:"workflow"`
	Step     string `json:"step"`
	Key      string `json:"key"`
	// Index is the element's, on the order of a map step. The element is consumed under Key.
	Index *int `json:"index,omitempty"`
	// Element, which is ours, is its value for a step that consumes something built on it instead.
	Element json.RawMessage `json:"element,omitempty"`
	// Cause is the trigger of an evaluator's order.
	Cause    string                     `json:"cause,omitempty"`
	Inputs   []string                   `json:"inputs"`
	Outputs  []string                   `json:"outputs"`
	Prompt   string                     `json:"prompt"`
	Consumes map[string]json.RawMessage `json:"consumes"`
	Owes     []Owed                     `json:"owes"`
	Worker   string                     `json:"worker,omitempty"`
	Command  string                     `json:"command,omitempty"`
	Workdir  string                     `json:"workdir,omitempty"`
	Model    string                     `json:"model,omitempty"`
	Spec     json.RawMessage            `json:"spec,omitempty"`
	X        json.RawMessage            `json:"x,omitempty"`
	// Judge is the path under judgment, on a judge's order.
	Judge     string `json:"judge,omitempty"`
	DefDigest string `json:"defDigest,omitempty"`

	// Ours. Share is the part of the instance's budget that the agent must be capped at.
	Share    budget.Amount `json:"share,omitzero"`
	Worktree Worktree      `json:"worktree,omitzero"`
}

// Owed is one output of an order, with the reasons that it is wanted again.
type Owed struct {
	Path            string          `json:"path"`
	Acceptance      string          `json:"acceptance"`
	Version         int             `json:"version,omitempty"`
	JudgmentRejects int             `json:"judgmentRejects"`
	SchemaRejects   int             `json:"schemaRejects"`
	Reasons         []Reason        `json:"reasons"`
	Schema          json.RawMessage `json:"schema,omitempty"`
	// Collection, which is ours, marks a seal: it is paid with members, and its Schema is for each of them.
	Collection bool `json:"collection,omitempty"`
}

// A Reason is one entry in an artifact's history.
type Reason struct {
	At          Millis `json:"at"`
	Action      string `json:"action"`
	Kind        string `json:"kind"`
	By          string `json:"by"`
	Text        string `json:"text"`
	FromVersion int    `json:"fromVersion,omitempty"`
}

// SubmitRequest pays one owed path. Sending the same value again is safe on our hub.
type SubmitRequest struct {
	RunRef
	Path  string          `json:"path"`
	Value json.RawMessage `json:"value"`
	// Members, which is ours, goes with a seal. They replace those of earlier runs.
	Members []json.RawMessage `json:"members,omitzero"`
	// Also, which is ours, has more paths to pay with the same value, in turn and with one sync.
	Also []string `json:"also,omitempty"`
	// Log, which is ours, is the end of the run's log. Here it costs no request or sync of its own.
	Log []LogPiece `json:"log,omitempty"`
	// Done, when false, keeps the run open for a better value.
	Done   *bool   `json:"done,omitempty"`
	Holder *Holder `json:"holder,omitempty"`
}

// An Outcome is what became of a submitted value.
type Outcome string

// The outcomes of a submit.
const (
	Green          Outcome = "green"
	Submitted      Outcome = "submitted"
	Approved       Outcome = "approved"
	SchemaRejected Outcome = "schema-rejected"
	BornRejected   Outcome = "born-rejected"
	GroupRejected  Outcome = "group-rejected"
	Emitted        Outcome = "emitted"
	SealedRejected Outcome = "sealed-rejected"
	TooLarge       Outcome = "artifact-too-large"
	NotAnObject    Outcome = "artifact-normalization-failed"
)

// Accepted reports whether the hub took the value.
func (o Outcome) Accepted() bool { return o == Green || o == Submitted || o == Approved }

// SubmitResponse answers a [SubmitRequest].
type SubmitResponse struct {
	Reply
	Outcome Outcome `json:"outcome"`
	Closed  bool    `json:"closed,omitempty"`
	// Failed, which is ours, says that the receipt was kept and turned nothing green.
	Failed bool `json:"failed,omitempty"`
	// Also, which is ours, counts the request's further paths that the hub came to. The response is about the last.
	Also int `json:"also,omitempty"`
}

// ReceiptKind is the Kind of every [Receipt].
const ReceiptKind = "command-receipt"

// A Receipt is the value that a command's order is paid with.
type Receipt struct {
	Kind    string `json:"kind"`
	Command string `json:"command"`
	// ExitCode is nil when the shell died of a signal or never started.
	ExitCode     *int            `json:"exitCode"`
	Signal       string          `json:"signal,omitempty"`
	Error        string          `json:"error,omitempty"`
	OutputHash   string          `json:"outputHash"`
	StdoutBytes  int64           `json:"stdoutBytes"`
	StderrBytes  int64           `json:"stderrBytes"`
	OutputTail   string          `json:"outputTail"`
	Payload      json.RawMessage `json:"payload,omitempty"`
	StartedAt    Millis          `json:"startedAt"`
	FinishedAt   Millis          `json:"finishedAt"`
	DurationMs   int64           `json:"durationMs"`
	Orchestrator string          `json:"orchestrator"`
	Workflow     string          `json:"workflow"`
	Run          string          `json:"run"`
	Step         string          `json:"step"`
}

// A Cause says why an order is handed back, which decides whether that counts
// against it. With none, it counts if the order had first contact.
type Cause string

// The causes of a release.
const (
	// Interrupted is a stop that someone asked for. It never counts.
	Interrupted Cause = "interrupted"
	// Crashed is a worker that died or could not start. It always counts.
	Crashed Cause = "crashed"
)

// ReleaseRequest hands back one run, or with Session all that the session holds.
type ReleaseRequest struct {
	Workflow string `json:"workflow,omitempty"`
	Run      string `json:"run,omitempty"`
	Session  string `json:"session,omitempty"`
	Reason   string `json:"reason,omitempty"`
	Cause    Cause  `json:"cause,omitempty"` // ours
}

// ReleaseResponse answers the release of one run.
type ReleaseResponse struct {
	Reply
	Released bool   `json:"released"`
	Reason   string `json:"reason,omitempty"`
	Workflow string `json:"workflow,omitempty"`
	Run      string `json:"run,omitempty"`
}

// DrainResponse answers the release of a session.
type DrainResponse struct {
	Reply
	Released []RunRef `json:"released"`
}

// EmitRequest (ours) adds members to the run's collection ahead of its seal, so that maps can begin.
type EmitRequest struct {
	RunRef
	Members []json.RawMessage `json:"members"`
	// Offset is how many the run has emitted before. With it, a repeat adds nothing.
	Offset *int `json:"offset,omitempty"`
}

// EmitResponse says how many members the run has emitted in all.
type EmitResponse struct {
	SubmitResponse
	Count int `json:"count"`
}

// AlarmRequest (ours) sets when an idle trigger is due: that of the run's step,
// or for an operator that of the named step. With no time, it clears the alarm.
type AlarmRequest struct {
	RunRef
	Step string `json:"step,omitempty"`
	At   Millis `json:"at,omitempty"`
	// RequestID keeps a late repeat from undoing a later alarm.
	RequestID string `json:"request_id,omitempty"`
}

// RejectRequest sends back an input of the run, or the artifact that it judges.
// It is also the request of skip, for an owed path, and of retract, for an element.
type RejectRequest struct {
	RunRef
	Path string `json:"path"`
	Text string `json:"text"`
}

// AskRequest holds an owed path until a person answers.
type AskRequest struct {
	RunRef
	Path     string          `json:"path"`
	Question string          `json:"question"`
	Context  json.RawMessage `json:"context,omitempty"`
}

// FailRequest (ours) ends a run that has no value to submit.
type FailRequest struct {
	RunRef
	Text string `json:"text"`
	// Limited says that a provider's limit was the cause, and ResetAt when it lifts, if known.
	Limited bool   `json:"limited,omitempty"`
	ResetAt Millis `json:"resetAt,omitempty"`
}

// Ack answers a request that changes an artifact. Closed is about the caller's run.
type Ack struct {
	Reply
	OK     bool `json:"ok"`
	Closed bool `json:"closed,omitempty"`
}
