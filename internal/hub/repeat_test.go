package hub_test

import (
	"encoding/json"
	"testing"

	"owenwork/internal/protocol"
)

func TestARepeatedRetryOrRejectDoesNotRunAnIrreversibleStepAgain(t *testing.T) {
	for name, send := range map[string]func(b *bench, id string) error{
		"retry": func(b *bench, id string) error {
			return second(b.hub.Retry(b.ctx, person, protocol.RetryRequest{Workflow: b.id, Path: "paid", RequestID: id}))
		},
		"reject": func(b *bench, id string) error {
			return second(b.hub.RejectArtifact(b.ctx, person, protocol.RejectArtifactRequest{Workflow: b.id, Path: "paid", RequestID: id}))
		},
	} {
		t.Run(name, func(t *testing.T) {
			scenario(t, "steps:\n"+command("pay", "", "paid", ", terminal: true"), func(b *bench) {
				b.submit(b.take("pay"), "paid", broken, "submitted closed failed")
				equal(b, send(b, "first"), nil)
				b.submit(b.take("pay"), "paid", broken, "submitted closed failed")
				b.restart(0)
				equal(b, send(b, "first"), nil)
				b.offered()
				equal(b, send(b, "second"), nil)
				b.offered("pay")
			})
		})
	}
}

func TestARepeatedAnswerDoesNotUndoWhatCameAfterIt(t *testing.T) {
	const yaml = `inputs: [{name: in, seedOwed: true}]
steps:
- {name: approve, executor: human, consumes: [in], produces: [approval]}
- {name: notify, consumes: [in], produces: [sent]}
`
	scenario(t, yaml, func(b *bench) {
		answer := func() {
			ok(b.hub.Provide(b.ctx, person, protocol.ProvideRequest{Workflow: b.id, Name: "in", Value: json.RawMessage(`{"n":1}`), RequestID: "a"}))(b)
			ok(b.hub.Accept(b.ctx, person, protocol.AcceptRequest{Workflow: b.id, Path: "approval", RequestID: "b"}))(b)
			ok(b.hub.SkipArtifact(b.ctx, person, protocol.RejectArtifactRequest{Workflow: b.id, Path: "sent", RequestID: "c"}))(b)
		}
		answer()
		b.stands("done: approve=done notify=skipped")
		b.provide("in", `{"n":2}`)
		answer()
		equal(b, string(b.artifact("in").Value), `{"n":2}`)
		b.stands("running: approve=approval notify=ready")
	})
}
