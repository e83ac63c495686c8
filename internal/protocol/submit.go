package protocol

import (
	"context"
	"encoding/json"
)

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

// Over reports whether the run has ended: it was closed, or an input changed under it.
func (r *SubmitResponse) Over() bool { return r.Closed || r.Outcome == BornRejected }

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

// Submit pays one owed path.
func (c *Client) Submit(ctx context.Context, req SubmitRequest) (*SubmitResponse, error) {
	return post[SubmitResponse](ctx, c, "/api/submit", req)
}

// Emit adds members to a run's collection ahead of its seal. It is only on our hub.
func (c *Client) Emit(ctx context.Context, req EmitRequest) (*EmitResponse, error) {
	return post[EmitResponse](ctx, c, "/api/emit", req)
}
