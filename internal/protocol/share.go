package protocol

import (
	"context"

	"owenwork/internal/budget"
)

// ShareResponse (ours) has all that a run may now spend. It is no more than before if the budget has nothing free.
type ShareResponse struct {
	Reply
	Share budget.Amount `json:"share,omitzero"`
}

// RaiseShare reports that a run has used up its share, and asks for a larger one.
func (c *Client) RaiseShare(ctx context.Context, req UsageRequest) (*ShareResponse, error) {
	return post[ShareResponse](ctx, c, "/api/raise_share", req)
}
