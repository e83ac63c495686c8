package hub

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"owenwork/internal/engine"
	"owenwork/internal/hub/store"
	"owenwork/internal/protocol"
	"owenwork/internal/workflow"
)

// A receipt is what the hub reads of a [protocol.Receipt].
type receipt struct {
	Kind       string          `json:"kind"`
	ExitCode   json.RawMessage `json:"exitCode"`
	Signal     string          `json:"signal"`
	Error      string          `json:"error"`
	OutputTail string          `json:"outputTail"`
	Payload    json.RawMessage `json:"payload"`
}

// readReceipt returns nil for a value that does not report on a command, as
// when a conductor did the step by hand.
func readReceipt(value json.RawMessage) *receipt {
	var r receipt
	err := json.Unmarshal(value, &r)
	if r.Kind != protocol.ReceiptKind && r.ExitCode == nil {
		return nil
	}
	if err != nil {
		r.Error = "its receipt is malformed: " + err.Error()
	}
	return &r
}

// failure returns why the command did not succeed, or "". exited says that it
// ran to its own end, so that its exit code is its answer.
func (r *receipt) failure() (why string, exited bool) {
	switch code := string(r.ExitCode); {
	case r.Error != "":
		return r.Error, false
	case r.Signal != "":
		return "it was killed by " + r.Signal, false
	case code == "" || code == "null":
		return "its receipt has no exit code", false
	case code != "0":
		return "it exited with code " + code, true
	}
	return "", true
}

// summary is a line for a list of steps: the last that the command printed, or else its payload.
func (r *receipt) summary() string {
	tail := strings.TrimSpace(r.OutputTail)
	if tail == "" {
		return clip(string(r.Payload), 120)
	}
	return clip(tail[strings.LastIndexAny(tail, "\r\n")+1:], 120)
}

// judgeReceipt applies the failure policy to a receipt. It reports whether it
// has closed the run; if not, the receipt is to be committed.
func judgeReceipt(f *store.Flow, step *workflow.Step, run *store.Run, s submission, now time.Time) bool {
	why, exited := s.receipt.failure()
	tail := s.receipt.OutputTail
	if step.Judge != nil && why != "" && exited {
		must(sendBack(f, run, step.Judge.Path, withTail(why, tail), now))
		end(f, run, engine.OK, "it rejected "+step.Judge.Path, now)
		return true
	}
	if step.Judge == nil && (why == "" || step.OnFailure == workflow.Continue) {
		why = misfit(f, run, s)
	}
	if why == "" {
		return false
	}

	// A runner sends the receipt for each path in turn, and each is answered alike.
	for _, path := range owedPaths(run) {
		if _, answered := run.Replies[path]; !answered {
			run.Replies[path] = store.Reply{Outcome: protocol.Submitted}
		}
	}
	setback := store.Setback{Kind: store.Failed, Tail: tail, Receipt: s.value}
	if step.OnFailure == workflow.RejectInput {
		must(sendBack(f, run, step.Consumes[0], withTail(why, tail), now))
		setback.Settled = true
	}
	end(f, run, engine.Failed, why, now)
	blame(f, run, why, setback)
	return true
}

// misfit checks a receipt against every path that the run still owes, so that
// one path cannot turn green before another refuses the same receipt.
func misfit(f *store.Flow, run *store.Run, s submission) string {
	for _, path := range owedPaths(run) {
		if path != s.path && len(run.Replies) > 0 {
			continue // checked when the first path was paid
		}
		if err := f.Def().Output(path).Schema.Validate(s.value); err != nil {
			return fmt.Sprintf("its receipt does not fit the schema of %s: %v", path, err)
		}
	}
	return ""
}
