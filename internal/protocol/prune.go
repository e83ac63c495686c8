package protocol

import "context"

// A PruneRequest asks for one batch of finished instances to be deleted.
type PruneRequest struct {
	// OlderThanMs is how long an instance must have gone unchanged.
	OlderThanMs int64 `json:"older_than_ms"`
	DryRun      bool  `json:"dry_run,omitempty"`
	// Cursor is that of the last response.
	Cursor int64 `json:"cursor,omitempty"`
}

// A PruneResponse counts the instances, but not those that they called.
type PruneResponse struct {
	Reply
	Pruned int `json:"pruned"`
	// Cursor is set if there may be more.
	Cursor int64 `json:"cursor,omitempty"`
}

// Prune deletes one batch of finished instances.
func (c *Client) Prune(ctx context.Context, req PruneRequest) (*PruneResponse, error) {
	return post[PruneResponse](ctx, c, "/api/prune", req)
}
