package protocol

import "context"

// InviteRequest asks for a single-use code that gets a new principal its token.
type InviteRequest struct {
	Name  string   `json:"name"`
	Pools []string `json:"pools,omitempty"`
	Role  string   `json:"role,omitempty"` // ours; the default is agent
}

// InviteResponse holds the code, which the hub cannot show again.
type InviteResponse struct {
	Reply
	Code string `json:"code"`
	// Link, which is ours, signs an operator or an admin in to the dashboard, once.
	Link string `json:"link,omitempty"`
	Access
}

// LinkResponse (ours) holds a link that signs the caller in to the dashboard, once.
type LinkResponse struct {
	Reply
	Link string `json:"link"`
}

// Access is what a principal may do, and where its token stands.
type Access struct {
	Name string `json:"name"`
	Role string `json:"role"`
	// Pools is empty for all of them.
	Pools []string `json:"pools"`
	// State is invited, expired, active or revoked.
	State     string `json:"state"`
	ExpiresAt Millis `json:"expiresAt,omitempty"`
	JoinedAt  Millis `json:"joinedAt,omitempty"`
	Device    Device `json:"device,omitzero"`
}

// A Device is the machine that redeemed a code, in its own words.
type Device struct {
	Hostname string `json:"hostname"`
	Platform string `json:"platform"`
}

// The values of [RedeemRequest.For].
const (
	ForAgent  = "agent"
	ForPerson = "human"
)

// RedeemRequest trades a code for a token. It is the one request that carries none.
type RedeemRequest struct {
	Code   string `json:"code"`
	Device Device `json:"device"`
	// For, which is ours, has a code of the other kind refused before it is spent.
	For string `json:"for,omitempty"`
}

// RedeemResponse holds the token, which the hub cannot show again.
type RedeemResponse struct {
	Token     string   `json:"token"`
	AgentName string   `json:"agentName"`
	Pools     []string `json:"pools,omitempty"`
	Role      string   `json:"role,omitempty"` // ours
}

// TokensResponse (ours) lists who has access.
type TokensResponse struct {
	Reply
	Tokens []Access `json:"tokens"`
}

// RevokeRequest (ours) ends a principal's token, or its code.
type RevokeRequest struct {
	Name string `json:"name"`
}

// Invite asks for a code.
func (c *Client) Invite(ctx context.Context, req InviteRequest) (*InviteResponse, error) {
	return post[InviteResponse](ctx, c, "/api/stage_enrollment", req)
}

// Link asks for a link to the dashboard.
func (c *Client) Link(ctx context.Context) (*LinkResponse, error) {
	return post[LinkResponse](ctx, c, "/api/dashboard_link", struct{}{})
}

// Redeem trades a code for a token. The client's endpoint should have none.
func (c *Client) Redeem(ctx context.Context, req RedeemRequest) (*RedeemResponse, error) {
	return post[RedeemResponse](ctx, c, "/enroll/redeem", req)
}

// Tokens lists who has access.
func (c *Client) Tokens(ctx context.Context) (*TokensResponse, error) {
	return get[TokensResponse](ctx, c, "/api/tokens")
}

// Revoke ends a principal's access.
func (c *Client) Revoke(ctx context.Context, req RevokeRequest) (*Ack, error) {
	return post[Ack](ctx, c, "/api/revoke_token", req)
}
