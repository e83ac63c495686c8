package hub

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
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

// skips returns the outputs that the command says it leaves unbuilt, each with its reason.
func (r *receipt) skips() map[string]string {
	var payload struct {
		Skip map[string]string `json:"skip"`
	}
	if r.Payload == nil || json.Unmarshal(r.Payload, &payload) != nil {
		return nil
	}
	return payload.Skip
}

// judgeReceipt applies the failure policy to a receipt, and its skips if it passes.
// It reports whether that has dealt with the path; if not, the receipt is to be committed.
func judgeReceipt(f *store.Flow, step *workflow.Step, run *store.Run, s submission, now time.Time) bool {
	why, exited := s.receipt.failure()
	switch {
	case step.Judge != nil && why == "":
		return false
	case step.Judge != nil && exited:
		must(sendBack(f, run, step.Judge.Path, withTail(why, s.receipt.OutputTail), now))
		end(f, run, engine.OK, "it rejected "+step.Judge.Path, now)
		return true
	case step.Judge == nil && (why == "" || step.OnFailure == workflow.Continue):
		why = misfit(f, run, s)
	}
	if why != "" {
		failRun(f, step, run, s, why, now)
		return true
	}
	skips := s.receipt.skips()
	for _, path := range owedPaths(run) {
		if text, skipped := skips[path]; skipped && f.Artifact(path).State.Debt() {
			must(skip(f, run, path, text, now))
		}
	}
	_, skipped := skips[s.path]
	return skipped
}

func failRun(f *store.Flow, step *workflow.Step, run *store.Run, s submission, why string, now time.Time) {
	// A runner sends the receipt for each path in turn, and each is answered alike.
	for _, path := range owedPaths(run) {
		if _, answered := run.Replies[path]; !answered {
			setReply(run, path, store.Reply{Outcome: protocol.Submitted})
		}
	}
	setback := store.Setback{Kind: store.Failed, Tail: s.receipt.OutputTail, Receipt: s.value}
	if step.OnFailure == workflow.RejectInput {
		// If the input cannot be sent back, the failure is held like any other.
		setback.Settled = sendBack(f, run, firstInput(step, run.Key), withTail(why, setback.Tail), now) == nil
	}
	end(f, run, engine.Failed, why, now)
	blame(f, run, why, setback)
}

// firstInput returns what a step's failure, or a person's refusal of it, is about, or "".
func firstInput(step *workflow.Step, key string) string {
	switch {
	case step.Maps():
		return key + step.Over.Suffix
	case len(step.Consumes) > 0:
		return step.Consumes[0]
	case step.Over != nil:
		return workflow.Seal(step.Over.Collection)
	}
	return ""
}

// misfit checks a receipt against every path that the run still owes, so that
// one path cannot turn green before another refuses the same receipt.
func misfit(f *store.Flow, run *store.Run, s submission) string {
	step, skips := f.Def().Step(run.Step), s.receipt.skips()
	for _, path := range slices.Sorted(maps.Keys(skips)) {
		if !slices.ContainsFunc(f.Outputs(step, run.Key), func(a *engine.Artifact) bool { return a.Path == path }) {
			return fmt.Sprintf("it skips %q, which it does not produce%s", path, suggest(path, owedPaths(run)))
		}
	}
	chosen := map[*workflow.Group]string{}
	for _, path := range owedPaths(run) {
		output := f.Def().Output(path)
		if _, skipped := skips[path]; skipped || path != s.path && len(run.Replies) > 0 {
			continue // the others were checked when the first path was paid
		}
		if group := output.Group; group != nil && group.Exclusive {
			if chosen[group] != "" {
				return fmt.Sprintf(`only one of %s and %s can be built; write {"skip": {%q: "why"}} to $OWENWORK_OUTPUT`, chosen[group], path, path)
			}
			chosen[group] = path
		}
		if !output.IsSeal() {
			if err := output.Schema.Validate(s.value); err != nil {
				return fmt.Sprintf("its receipt does not fit the schema of %s: %v", path, err)
			}
		} else if path == s.path {
			if why := misfitMembers(output, run, s.members); why != "" {
				return why
			}
		}
	}
	return ""
}

func misfitMembers(seal *workflow.Output, run *store.Run, members []json.RawMessage) string {
	if members == nil && run.Emitted == 0 {
		return fmt.Sprintf("it gave no members for %s; write them to $OWENWORK_OUTPUT, or leave an empty file there for none", seal.Collection)
	}
	for i, member := range members {
		if err := seal.Schema.Validate(member); err != nil {
			return fmt.Sprintf("its member %d does not fit the schema of %s: %v", i+1, seal.Collection, err)
		}
	}
	return ""
}
