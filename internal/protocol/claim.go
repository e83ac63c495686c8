package protocol

import (
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"strconv"
	"time"
)

// The kinds of order that a claim can ask for. A step with an executor of any
// other name has that name as its kind.
const (
	KindCommand = "command"
	KindAgent   = "agent"
	// KindConducted is a command that its step routes to a conductor.
	KindConducted = "conducted"
)

// WhatsNextRequest asks for work. With Claim it takes up to Limit orders from
// any instance, or from Workflow alone. With only Workflow it claims all that
// instance offers. With neither it claims nothing and lists the inbox.
type WhatsNextRequest struct {
	Workflow   string   `json:"workflow,omitempty"`
	ServePools []string `json:"serve_pools,omitempty"`

	// Ours.
	Claim  bool     `json:"claim,omitempty"`
	Limit  int      `json:"limit,omitempty"`
	Kinds  []string `json:"kinds,omitempty"`
	WaitMs int64    `json:"wait_ms,omitempty"`
	// RequestID makes a claim safe to repeat: the same id gets the same orders.
	RequestID string `json:"request_id,omitempty"`
}

// WhatsNextResponse holds Orders, or Instances for the inbox.
type WhatsNextResponse struct {
	Reply
	Workflow  string     `json:"workflow,omitempty"`
	Def       string     `json:"def,omitempty"`
	Orders    []Handout  `json:"orders,omitzero"`
	Instances []InboxRow `json:"instances,omitzero"`
	// Claimed, which is ours, says that the hub understood Claim.
	Claimed bool `json:"claimed,omitempty"`
}

// An InboxRow is an unfinished instance that the caller may serve.
type InboxRow struct {
	Workflow string `json:"workflow"`
	Def      string `json:"def"`
	Done     bool   `json:"done"`
	// Eligible is nil when the hub does not say.
	Eligible         *int     `json:"eligible"`
	Blocked          int      `json:"blocked"`
	OwedSeededInputs []string `json:"owedSeededInputs"`
}

// A Handout is a claimed order as whats_next lists it. Its worker fetches the full [Order].
type Handout struct {
	Workflow        string                     `json:"workflow"`
	Run             string                     `json:"run"`
	Step            string                     `json:"step"`
	Prompt          string                     `json:"prompt"`
	Consumes        map[string]json.RawMessage `json:"consumes"`
	ExpectedOutputs []ExpectedOutput           `json:"expected_outputs"`
	Feedback        []string                   `json:"feedback"`
	Advisory        Advisory                   `json:"advisory"`
	SubmitHint      string                     `json:"submit_hint"`

	// Ours. Where DefDigest is set, an empty Worker means an agent.
	Worker    string `json:"worker,omitempty"`
	Key       string `json:"key,omitempty"`
	Index     *int   `json:"index,omitempty"`
	Def       string `json:"def,omitempty"`
	DefDigest string `json:"defDigest,omitempty"`
	// PickupMs is how long the hub waits for first contact.
	PickupMs int64 `json:"pickupMs,omitempty"`
	// These are as in [Order], for a conductor that works the order itself.
	Workdir  string   `json:"workdir,omitempty"`
	Worktree Worktree `json:"worktree,omitzero"`
}

// Ref names the order's run.
func (h Handout) Ref() RunRef { return RunRef{Workflow: h.Workflow, Run: h.Run} }

// An ExpectedOutput is a path that an order owes.
type ExpectedOutput struct {
	Path   string          `json:"path"`
	Schema json.RawMessage `json:"schema,omitempty"`
	// Collection is ours, and marks a seal as it does in an order.
	Collection bool `json:"collection,omitempty"`
}

// Advisory holds hints for an agent.
type Advisory struct {
	Model string `json:"model,omitempty"`
}

// WakeResponse says whether a sweep is worth making.
type WakeResponse struct {
	Reply
	Cursor  int64 `json:"cursor"`
	Changed bool  `json:"changed"`
}

// PresenceRequest announces a proxy.
type PresenceRequest struct {
	Name        string   `json:"name"`
	ServePools  []string `json:"serve_pools"`
	ConductorID string   `json:"conductor_id,omitempty"`
	StartedAt   Millis   `json:"started_at,omitempty"`
}

// PresenceResponse acknowledges a [PresenceRequest].
type PresenceResponse struct {
	Reply
	OK       bool   `json:"ok"`
	Name     string `json:"name"`
	LastSeen Millis `json:"lastSeen"`
}

// A Bundle is a published definition, as much of it as a runner needs.
type Bundle struct {
	Reply
	Name    string       `json:"name"`
	Version int          `json:"version,omitempty"`
	Hash    string       `json:"hash"`
	Steps   []BundleStep `json:"steps"`
	Pins    []Pin        `json:"pins,omitempty"`
	// Children holds, by hash, every definition that this one calls, directly or not.
	Children map[string]*Bundle `json:"children,omitempty"`
}

// A Pin is the version of another workflow that a step calls.
type Pin struct {
	Call    string `json:"call"`
	Name    string `json:"name"`
	Version int    `json:"version,omitempty"`
	Hash    string `json:"hash"`
}

// A BundleStep is one step of a [Bundle]. Judges are listed as steps.
type BundleStep struct {
	Name string `json:"name"`
	// The protocol leaves the shape of these two open. Our hub sends lists of paths.
	Consumes json.RawMessage `json:"consumes,omitempty"`
	Produces json.RawMessage `json:"produces,omitempty"`
	Terminal bool            `json:"terminal"`
	// Body is nil when the hub does not serve bodies.
	Body    *string         `json:"body,omitempty"`
	Model   string          `json:"model,omitempty"`
	Worker  string          `json:"worker,omitempty"`
	Command string          `json:"command,omitempty"`
	X       json.RawMessage `json:"x,omitempty"`
	// Calls names the workflow that does the step's work, if one does.
	Calls string `json:"calls,omitempty"`
}

// ForAgent reports whether the step's orders are an agent's to work.
func (s *BundleStep) ForAgent() bool {
	return s.Calls == "" && (s.Worker == "" || s.Worker == KindAgent)
}

// WhatsNext claims orders or lists the inbox.
func (c *Client) WhatsNext(ctx context.Context, req WhatsNextRequest) (*WhatsNextResponse, error) {
	timeout := callTimeout + time.Duration(req.WaitMs)*time.Millisecond
	return call[WhatsNextResponse](ctx, c, http.MethodPost, "/api/whats_next", req, timeout)
}

// Wake asks whether anything changed since cursor. A negative cursor means none.
func (c *Client) Wake(ctx context.Context, cursor int64) (*WakeResponse, error) {
	if cursor < 0 {
		return get[WakeResponse](ctx, c, "/api/wake")
	}
	return get[WakeResponse](ctx, c, "/api/wake?cursor="+strconv.FormatInt(cursor, 10))
}

// Presence announces a proxy.
func (c *Client) Presence(ctx context.Context, req PresenceRequest) (*PresenceResponse, error) {
	return post[PresenceResponse](ctx, c, "/api/presence_ping", req)
}

// Bundle fetches the definition published under name with the given hash, or with
// none the newest. owenloop's hub ignores the hash, so the caller must compare it.
func (c *Client) Bundle(ctx context.Context, name, hash string) (*Bundle, error) {
	path := "/api/workflows/" + url.PathEscape(name)
	if hash != "" {
		path += "?hash=" + url.QueryEscape(hash)
	}
	return get[Bundle](ctx, c, path)
}
