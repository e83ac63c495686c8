package state

import (
	"bytes"
	"encoding/json"
	"os"
	"time"

	"owenwork/internal/process"
	"owenwork/internal/protocol"
)

// KindExec is the Kind of a command's record.
const KindExec = "exec"

// A Record is an order that this machine has taken on.
type Record struct {
	protocol.RunRef
	// ID is the exec process. Only the slot's lock says whether it lives.
	process.ID
	SpawnedAt protocol.Millis `json:"spawnedAt"`
	Kind      string          `json:"kind"`
	// Origin is the hub that the order came from. owenloop's runner records none.
	Origin string `json:"origin"`
	// Owner is the proxy that took the order, unless exec was started by hand.
	Owner string `json:"owner,omitempty"`
	// Progress must come last: see decode.
	Progress Progress `json:"progress"`
}

// NewRecord returns the record of an order that exec is about to take on.
func NewRecord(run protocol.RunRef, exec process.ID, origin, owner string) Record {
	return Record{RunRef: run, ID: exec, SpawnedAt: protocol.At(time.Now()), Kind: KindExec, Origin: origin, Owner: owner}
}

// Idle reports whether the record holds no order.
func (r *Record) Idle() bool { return r.Run == "" }

// Progress is what another process needs to know to finish the order.
type Progress struct {
	// Started is set before the command starts, and Group for as long as it may be running.
	Started bool          `json:"started,omitempty"`
	Group   process.Group `json:"group,omitzero"`
	// At most one of these is set, and says what the hub has yet to hear.
	Result   *Result   `json:"result,omitempty"`
	HandBack *HandBack `json:"handBack,omitempty"`
}

// A Result is a finished command's receipt and the paths that it pays, or else an agent's Answer.
type Result struct {
	Paths   []string        `json:"paths"`
	Receipt json.RawMessage `json:"receipt"`
	// Members go with the path that is a seal.
	Members map[string][]json.RawMessage `json:"members,omitempty"`
	Answer  *Answer                      `json:"answer,omitempty"`
	// LogEnd is the last of the run's log, which the hub does not have yet.
	LogEnd []protocol.LogPiece `json:"logEnd,omitempty"`
}

// A HandBack says why an order has to be released.
type HandBack struct {
	Cause  protocol.Cause `json:"cause,omitempty"`
	Reason string         `json:"reason"`
}

// Peek returns the record in a slot that a live process may hold. Only what
// precedes its Progress can be relied on.
func Peek(path string) (Record, error) {
	data, err := os.ReadFile(path)
	return decode(data), err
}

// decode reads the first JSON value in data, and anything else as an idle record.
// Its writer may have been killed, or be at work this moment. But a run's every
// version is the same up to the progress, so that much always survives.
func decode(data []byte) Record {
	var record Record
	if json.NewDecoder(bytes.NewReader(data)).Decode(&record) == nil {
		return record
	}
	record = Record{Progress: Progress{Started: true}}
	if head, _, torn := bytes.Cut(data, []byte(`,"progress":`)); torn && json.Unmarshal(append(head, '}'), &record) == nil {
		return record
	}
	return Record{}
}

// An Answer is what came of an agent's order, as the requests that tell the hub, in the order of their sending.
type Answer struct {
	Usage   *protocol.UsageRequest   `json:"usage,omitempty"`
	Submits []protocol.SubmitRequest `json:"submits,omitempty"`
	Skips   []protocol.RejectRequest `json:"skips,omitempty"`
	Reject  *protocol.RejectRequest  `json:"reject,omitempty"`
	Ask     *protocol.AskRequest     `json:"ask,omitempty"`
	Fail    *protocol.FailRequest    `json:"fail,omitempty"`
}
