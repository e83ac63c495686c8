package protocol

import "context"

// Fail ends a run that has no value to submit. owenloop's hub answers 404.
func (c *Client) Fail(ctx context.Context, req FailRequest) (*Ack, error) {
	return post[Ack](ctx, c, "/api/fail", req)
}
