package protocol

import (
	"context"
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

// Seal returns the path of the collection that the order owes, or "" if it owes none or is nil.
func (o *Order) Seal() string {
	if o != nil {
		for _, owed := range o.Owes {
			if owed.Collection {
				return owed.Path
			}
		}
	}
	return ""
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

// GetOrder fetches a run's order and renews its lease. It answers for an ended run too.
func (c *Client) GetOrder(ctx context.Context, req ContactRequest) (*GetOrderResponse, error) {
	return post[GetOrderResponse](ctx, c, "/api/get_order", req)
}

// Heartbeat renews a lease, and fails if it has ended.
func (c *Client) Heartbeat(ctx context.Context, req ContactRequest) error {
	_, err := post[Reply](ctx, c, "/api/heartbeat", req)
	return err
}
