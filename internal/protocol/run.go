package protocol

import (
	"context"
	"encoding/json"
)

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

// Release hands one run back.
func (c *Client) Release(ctx context.Context, run RunRef, cause Cause, reason string) (*ReleaseResponse, error) {
	req := ReleaseRequest{Workflow: run.Workflow, Run: run.Run, Cause: cause, Reason: reason}
	return post[ReleaseResponse](ctx, c, "/api/release", req)
}

// Drain hands back every run that a session holds.
func (c *Client) Drain(ctx context.Context, session string) (*DrainResponse, error) {
	return post[DrainResponse](ctx, c, "/api/release", ReleaseRequest{Session: session})
}

// Reject sends back an input of a run, or the artifact that it judges.
func (c *Client) Reject(ctx context.Context, req RejectRequest) (*Ack, error) {
	return post[Ack](ctx, c, "/api/reject", req)
}

// Ask holds an owed path until a person answers.
func (c *Client) Ask(ctx context.Context, req AskRequest) (*Ack, error) {
	return post[Ack](ctx, c, "/api/ask", req)
}

// Skip says that a run will not build a path that it owes. Like the next two, it is only on our hub.
func (c *Client) Skip(ctx context.Context, req RejectRequest) (*Ack, error) {
	return post[Ack](ctx, c, "/api/skip", req)
}

// Retract drops an element that a run consumes.
func (c *Client) Retract(ctx context.Context, req RejectRequest) (*Ack, error) {
	return post[Ack](ctx, c, "/api/retract", req)
}

// Alarm sets or clears the time at which an idle trigger is due.
func (c *Client) Alarm(ctx context.Context, req AlarmRequest) (*Ack, error) {
	return post[Ack](ctx, c, "/api/alarm", req)
}

// Fail ends a run that has no value to submit. owenloop's hub answers 404.
func (c *Client) Fail(ctx context.Context, req FailRequest) (*Ack, error) {
	return post[Ack](ctx, c, "/api/fail", req)
}
