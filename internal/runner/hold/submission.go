package hold

import (
	"encoding/json"
	"errors"
	"fmt"

	"owenwork/internal/protocol"
)

// A Submission is what a model passes to a submit tool: a hold's, or a conductor's.
type Submission struct {
	Path           string
	Value, Members json.RawMessage
	Done           *bool
}

// Fits checks that s has members exactly if it pays order's collection. Either mistake would
// pass unseen: a seal alone is an empty collection, and owenloop's hub ignores members.
func (s Submission) Fits(order *protocol.Order) error {
	seal := order.Seal()
	switch isSeal := seal != "" && s.Path == seal; {
	case isSeal && absent(s.Members):
		return fmt.Errorf("%s is a collection, so give its elements as members: [] if there are none, or if you emitted them all", s.Path)
	case isSeal || absent(s.Members):
		return nil
	case seal != "":
		return fmt.Errorf("%q takes no members; the path of the collection is %q", s.Path, seal)
	}
	return errors.New("no path of this order is marked as a collection, so the hub takes no members for it; submit a value")
}

// Request returns s as the hub takes it, with what a model sent as a string repaired.
func (s Submission) Request(run protocol.RunRef) (req protocol.SubmitRequest, err error) {
	req = protocol.SubmitRequest{RunRef: run, Path: s.Path, Done: s.Done}
	if !absent(s.Members) {
		if req.Members, err = readMembers(s.Members); err != nil {
			return req, err
		}
		if absent(s.Value) {
			s.Value = json.RawMessage(`{}`)
		}
	}
	if s.Path == "" || s.Value == nil {
		return req, errors.New("path and value are both required")
	}
	if req.Value, err = protocol.Repair(s.Value); err != nil {
		return req, fmt.Errorf("value: %w", err)
	}
	return req, nil
}

// A Verdict is what a submit tool answers.
type Verdict struct {
	Closed bool `json:"closed"`
	// Count is how many members have been emitted, in the answer to emit.
	Count   *int             `json:"count,omitempty"`
	Outcome protocol.Outcome `json:"outcome"`
	Text    string           `json:"text"`
}

// VerdictOf returns what a model should know of a hub's response.
func VerdictOf(resp *protocol.SubmitResponse) Verdict {
	return Verdict{Closed: resp.Over(), Outcome: resp.Outcome, Text: resp.Text}
}
