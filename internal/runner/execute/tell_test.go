package execute

import (
	"encoding/json"
	"net/http"
	"testing"

	"owenwork/internal/protocol"
	"owenwork/internal/runner/hubtest"
	"owenwork/internal/runner/lease"
	"owenwork/internal/runner/state"
)

// withLog returns the claim of an agent's run that has two pieces of its log left to send.
func (f *fixture) withLog() lease.Claim {
	step := hubtest.Agent("step", "")
	step.Owes = []protocol.Owed{{Path: "a"}}
	pieces := []protocol.LogPiece{{End: 1, Data: []byte("a")}, {Offset: 1, End: 2, Data: []byte("b")}}
	return lease.Claim{Client: f.cfg.Client, Run: f.hub.Claim(step), LogEnd: pieces}
}

func TestAnAgentsValueCarriesTheEndOfItsLog(t *testing.T) {
	f := newFixture(t, hubtest.Extended)
	claim := f.withLog()
	answer := &state.Answer{Submits: []protocol.SubmitRequest{{RunRef: claim.Run, Path: "a", Value: []byte(`{}`)}}}
	if err := tell(t.Context(), claim, answer); err != nil {
		t.Fatal(err)
	}
	f.expectCalls("append_log", 0)
	var sent protocol.SubmitRequest
	if err := json.Unmarshal(f.hub.Calls("submit")[0], &sent); err != nil || len(sent.Log) != 2 {
		t.Errorf("the submit had the log %v: %v", sent.Log, err)
	}
}

func TestAnAgentsQuestionGivesUpOnALogThatTheHubDoesNotTake(t *testing.T) {
	for name, fault := range map[string]hubtest.Fault{"stalled": hubtest.Hang(), "failing": hubtest.Answer(http.StatusServiceUnavailable)} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, hubtest.Extended)
			f.hub.Break(fault, "append_log")
			f.hub.Break(hubtest.Reply(protocol.Ack{OK: true, Closed: true}), "ask")
			claim := f.withLog()
			if err := tell(t.Context(), claim, &state.Answer{Ask: &protocol.AskRequest{RunRef: claim.Run}}); err != nil {
				t.Fatal(err)
			}
			f.expectCalls("append_log", 1)
			f.expectCalls("ask", 1)
		})
	}
}
