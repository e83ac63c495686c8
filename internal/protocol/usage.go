package protocol

import (
	"cmp"
	"context"

	"owenwork/internal/budget"
)

// UsageRequest (ours) says what a run has spent in all, over every turn of its conversation,
// so a repeat adds nothing. Send it before whatever closes the run: until a late one
// arrives, a run that has had first contact and has no final figure is charged its share.
type UsageRequest struct {
	RunRef
	Used budget.Amount `json:"used"`
	// Final says that the agent has stopped and that Used is complete. Only a higher
	// total undoes it. A run whose agent never started reports a final zero.
	Final bool `json:"final,omitempty"`
}

// BudgetRequest (ours) changes the budget of an instance and of all that it calls.
// A measure that is zero stays as it is.
type BudgetRequest struct {
	Workflow  string        `json:"workflow"`
	Budget    budget.Amount `json:"budget"`
	RequestID string        `json:"request_id,omitempty"`
}

// Cost is what the agents of an instance, and of all those in its family, have spent.
type Cost struct {
	budget.Account
	// Attempts are the runs that had a share or reported a figure, oldest first within an instance.
	Attempts []RunCost `json:"attempts"`
}

// A RunCost is what one run has cost.
type RunCost struct {
	RunRef
	// Step begins with those of its callers, if it has any.
	Step  string        `json:"step"`
	Key   string        `json:"key,omitempty"`
	Spent budget.Amount `json:"spent"`
	Share budget.Amount `json:"share,omitzero"`
	// Assumed says that it ended without a final figure, and so is charged its share.
	Assumed bool `json:"assumed,omitempty"`
	Live    bool `json:"live,omitempty"`
	// Note is a line on how it ended.
	Note string `json:"note,omitempty"`
}

// Usage reports what a run has spent. owenloop's hub answers 404.
func (c *Client) Usage(ctx context.Context, req UsageRequest) (*Ack, error) {
	return post[Ack](ctx, c, "/api/usage", req)
}

// SetBudget changes an instance's budget.
func (c *Client) SetBudget(ctx context.Context, req BudgetRequest) (*Ack, error) {
	req.RequestID = cmp.Or(req.RequestID, NewID(""))
	return post[Ack](ctx, c, "/api/set_budget", req)
}

// ShareResponse (ours) has all that a run may now spend. It is no more than before if the budget has nothing free.
type ShareResponse struct {
	Reply
	Share budget.Amount `json:"share,omitzero"`
}

// RaiseShare reports that a run has used up its share, and asks for a larger one.
func (c *Client) RaiseShare(ctx context.Context, req UsageRequest) (*ShareResponse, error) {
	return post[ShareResponse](ctx, c, "/api/raise_share", req)
}
