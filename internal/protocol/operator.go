package protocol

import (
	"cmp"
	"context"
	"encoding/json"
	"net/url"
	"strconv"

	"owenwork/internal/budget"
)

// PublishRequest uploads a workflow file.
type PublishRequest struct {
	YAML string `json:"yaml"`
	// Files, which is ours, has the text of its body files by path. What it includes or calls must be published first.
	Files map[string]string `json:"files,omitempty"`
}

// PublishResponse reports a bad file as OK false with an Error, not as an HTTP failure.
type PublishResponse struct {
	Reply
	OK        bool   `json:"ok"`
	Error     string `json:"error,omitempty"`
	Name      string `json:"name,omitempty"`
	Version   int    `json:"version,omitempty"`
	Hash      string `json:"hash,omitempty"`
	Unchanged bool   `json:"unchanged,omitempty"`
}

// A Published is the newest version of a workflow.
type Published struct {
	Name    string `json:"name"`
	Version int    `json:"version"`
	Hash    string `json:"hash"`
	Title   string `json:"title,omitempty"`
	Steps   int    `json:"steps"`
}

// WorkflowsResponse lists what can be started.
type WorkflowsResponse struct {
	Reply
	Workflows []Published `json:"workflows"`
}

// StartRequest starts an instance of the newest version of a workflow.
type StartRequest struct {
	Name    string                     `json:"workflow_name"`
	Provide map[string]json.RawMessage `json:"provide,omitempty"`
	Title   string                     `json:"title,omitempty"`
	// Modifier is refused: the hub has none.
	Modifier string `json:"modifier,omitempty"`
	// RequestID, which is ours, makes a start safe to repeat. A [Client] fills it in.
	RequestID string `json:"request_id,omitempty"`
	// Budget, which is ours, limits what its agents may spend.
	Budget budget.Amount `json:"budget,omitzero"`
}

// StartResponse names the new instance.
type StartResponse struct {
	Reply
	Workflow string  `json:"workflow"`
	Def      string  `json:"def"`
	Status   *Status `json:"status"`
}

// InstancesResponse (ours) lists instances, newest first.
type InstancesResponse struct {
	Reply
	Instances []Summary `json:"instances"`
	// More says that the limit left older ones out.
	More bool `json:"more,omitempty"`
}

// ArtifactsResponse (ours) holds artifacts with their values.
type ArtifactsResponse struct {
	Reply
	Workflow  string     `json:"workflow"`
	Artifacts []Artifact `json:"artifacts"`
}

// An Artifact is an input or an output as it stands.
type Artifact struct {
	Path     string          `json:"path"`
	State    string          `json:"state"`
	Version  int             `json:"version"`
	Producer string          `json:"producer"`
	Value    json.RawMessage `json:"value,omitempty"`
	Reasons  []Reason        `json:"reasons,omitempty"`
	// FailedReceipt is that of the last run, if it failed and nothing has replaced it.
	FailedReceipt json.RawMessage `json:"failedReceipt,omitempty"`
}

// ProvideRequest gives an input a value.
type ProvideRequest struct {
	Workflow string          `json:"workflow"`
	Name     string          `json:"name"`
	Value    json.RawMessage `json:"value"`
	// RequestID, which is ours, makes this and the other changes that people make safe to repeat. A [Client] fills it in.
	RequestID string `json:"request_id,omitempty"`
}

// AcceptRequest (ours) turns an artifact green on a person's word.
// Here and in the next two, Path may name a step instead of its output.
type AcceptRequest struct {
	Workflow  string          `json:"workflow"`
	Path      string          `json:"path"`
	Value     json.RawMessage `json:"value,omitempty"`
	RequestID string          `json:"request_id,omitempty"`
}

// RejectArtifactRequest sends a built artifact back. It is also the request of our skip_artifact and retract_artifact.
type RejectArtifactRequest struct {
	Workflow  string `json:"workflow"`
	Path      string `json:"path"`
	Reason    string `json:"reason"`
	RequestID string `json:"request_id,omitempty"`
}

// RetryRequest makes an artifact owed again. Text answers a question.
type RetryRequest struct {
	Workflow  string `json:"workflow"`
	Path      string `json:"path"`
	Text      string `json:"text,omitempty"`
	RequestID string `json:"request_id,omitempty"`
}

// AdoptRequest (ours) moves an instance to the newest version of its workflow.
type AdoptRequest struct {
	Workflow  string `json:"workflow"`
	RequestID string `json:"request_id,omitempty"`
}

// CancelRequest ends an instance for good.
type CancelRequest struct {
	Workflow string `json:"workflow"`
	Reason   string `json:"reason,omitempty"`
}

// CancelResponse has Cancelled false, and the Status, if the instance was already over.
type CancelResponse struct {
	Reply
	Cancelled  bool     `json:"cancelled"`
	ClosedRuns []string `json:"closedRuns,omitzero"`
	Status     State    `json:"status,omitempty"`
}

// A Gate is something that only a person can supply.
type Gate struct {
	Workflow string    `json:"workflow"`
	Def      string    `json:"def"`
	Path     string    `json:"path"`
	State    StepState `json:"state"`
	Detail   string    `json:"detail,omitempty"`
}

// GatesResponse answers pending_gates.
type GatesResponse struct {
	Reply
	Gates []Gate `json:"gates"`
}

// A Conductor is a proxy that has announced itself.
type Conductor struct {
	Name        string   `json:"name"`
	Online      bool     `json:"online"`
	LastSeen    Millis   `json:"lastSeen"`
	AgeMs       int64    `json:"ageMs"`
	Labels      []string `json:"labels"`
	ConductorID string   `json:"conductorId,omitempty"`
	StartedAt   Millis   `json:"startedAt,omitempty"`
}

// ConductorsResponse lists proxies.
type ConductorsResponse struct {
	Reply
	Conductors []Conductor `json:"conductors"`
}

// WhoamiResponse describes the caller's token.
type WhoamiResponse struct {
	Reply
	OrgID       string `json:"orgId"`
	OrgName     string `json:"orgName"`
	Actor       Actor  `json:"actor"`
	TokenStatus string `json:"tokenStatus"`
	AuthMethod  string `json:"authMethod"`
}

// An Actor is who a token stands for.
type Actor struct {
	ID     string   `json:"id"`
	Kind   string   `json:"kind"`
	Role   string   `json:"role"`
	Scopes []string `json:"scopes"`
}

// Publish uploads a workflow file.
func (c *Client) Publish(ctx context.Context, req PublishRequest) (*PublishResponse, error) {
	return post[PublishResponse](ctx, c, "/api/create_workflow", req)
}

// Workflows lists what has been published.
func (c *Client) Workflows(ctx context.Context) (*WorkflowsResponse, error) {
	return get[WorkflowsResponse](ctx, c, "/api/workflows")
}

// Start starts an instance.
func (c *Client) Start(ctx context.Context, req StartRequest) (*StartResponse, error) {
	req.RequestID = cmp.Or(req.RequestID, NewID(""))
	return post[StartResponse](ctx, c, "/api/start_run", req)
}

// Instances lists the newest instances.
func (c *Client) Instances(ctx context.Context, limit int) (*InstancesResponse, error) {
	return get[InstancesResponse](ctx, c, "/api/instances?limit="+strconv.Itoa(limit))
}

// Status reads an instance's status. Here and below, an id may be a unique prefix.
func (c *Client) Status(ctx context.Context, id string) (*Status, error) {
	return get[Status](ctx, c, "/api/status/"+url.PathEscape(id))
}

// Artifacts reads the artifact at path, or a step's outputs, or with no path all of them.
func (c *Client) Artifacts(ctx context.Context, id, path string) (*ArtifactsResponse, error) {
	return get[ArtifactsResponse](ctx, c, "/api/artifacts/"+url.PathEscape(id)+"?path="+url.QueryEscape(path))
}

// Provide gives an input a value.
func (c *Client) Provide(ctx context.Context, req ProvideRequest) (*Ack, error) {
	req.RequestID = cmp.Or(req.RequestID, NewID(""))
	return post[Ack](ctx, c, "/api/provide_input", req)
}

// Accept approves an artifact.
func (c *Client) Accept(ctx context.Context, req AcceptRequest) (*Ack, error) {
	req.RequestID = cmp.Or(req.RequestID, NewID(""))
	return post[Ack](ctx, c, "/api/accept_artifact", req)
}

// RejectArtifact sends an artifact back.
func (c *Client) RejectArtifact(ctx context.Context, req RejectArtifactRequest) (*Ack, error) {
	req.RequestID = cmp.Or(req.RequestID, NewID(""))
	return post[Ack](ctx, c, "/api/reject_artifact", req)
}

// SkipArtifact says that an artifact will not be built.
func (c *Client) SkipArtifact(ctx context.Context, req RejectArtifactRequest) (*Ack, error) {
	req.RequestID = cmp.Or(req.RequestID, NewID(""))
	return post[Ack](ctx, c, "/api/skip_artifact", req)
}

// RetractArtifact drops an element of a collection.
func (c *Client) RetractArtifact(ctx context.Context, req RejectArtifactRequest) (*Ack, error) {
	req.RequestID = cmp.Or(req.RequestID, NewID(""))
	return post[Ack](ctx, c, "/api/retract_artifact", req)
}

// Retry makes an artifact owed again.
func (c *Client) Retry(ctx context.Context, req RetryRequest) (*Ack, error) {
	req.RequestID = cmp.Or(req.RequestID, NewID(""))
	return post[Ack](ctx, c, "/api/retry_artifact", req)
}

// Adopt moves an instance to the newest version of its workflow.
func (c *Client) Adopt(ctx context.Context, req AdoptRequest) (*Ack, error) {
	req.RequestID = cmp.Or(req.RequestID, NewID(""))
	return post[Ack](ctx, c, "/api/adopt", req)
}

// Cancel ends an instance.
func (c *Client) Cancel(ctx context.Context, req CancelRequest) (*CancelResponse, error) {
	return post[CancelResponse](ctx, c, "/api/cancel_run", req)
}
