package state

import "owenwork/internal/protocol"

// An Answer is what came of an agent's order, as the requests that tell the hub, in the order of their sending.
type Answer struct {
	Usage   *protocol.UsageRequest   `json:"usage,omitempty"`
	Submits []protocol.SubmitRequest `json:"submits,omitempty"`
	Skips   []protocol.RejectRequest `json:"skips,omitempty"`
	Reject  *protocol.RejectRequest  `json:"reject,omitempty"`
	Ask     *protocol.AskRequest     `json:"ask,omitempty"`
	Fail    *protocol.FailRequest    `json:"fail,omitempty"`
}
