package protocol

import "context"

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

// Over reports whether the run has ended: it was closed, or an input changed under it.
func (r *SubmitResponse) Over() bool { return r.Closed || r.Outcome == BornRejected }

// GetOrder fetches a run's order and renews its lease. It answers for an ended run too.
func (c *Client) GetOrder(ctx context.Context, req ContactRequest) (*GetOrderResponse, error) {
	return post[GetOrderResponse](ctx, c, "/api/get_order", req)
}

// Heartbeat renews a lease, and fails if it has ended.
func (c *Client) Heartbeat(ctx context.Context, req ContactRequest) error {
	_, err := post[Reply](ctx, c, "/api/heartbeat", req)
	return err
}

// Submit pays one owed path.
func (c *Client) Submit(ctx context.Context, req SubmitRequest) (*SubmitResponse, error) {
	return post[SubmitResponse](ctx, c, "/api/submit", req)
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

// Emit adds members to a run's collection ahead of its seal. Like the next three, it is only on our hub.
func (c *Client) Emit(ctx context.Context, req EmitRequest) (*EmitResponse, error) {
	return post[EmitResponse](ctx, c, "/api/emit", req)
}

// Skip says that a run will not build a path that it owes.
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
