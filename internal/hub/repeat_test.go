package hub_test

import (
	"encoding/json"
	"net/http"
	"testing"
	"time"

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

func TestARefusedApprovalDoesNotPassWhatComesLater(t *testing.T) {
	const yaml = `inputs: [{name: in, seedOwed: true}]
steps:
- {name: approve, executor: human, consumes: [in], produces: [approval]}
`
	scenario(t, yaml, func(b *bench) {
		early := protocol.AcceptRequest{Workflow: b.id, Path: "approval", RequestID: "early"}
		b.refused(http.StatusConflict, "", second(b.hub.Accept(b.ctx, person, early)))
		b.provide("in", `{"n":1}`)
		b.restart(0)
		b.refused(http.StatusConflict, "was refused", second(b.hub.Accept(b.ctx, person, early)))
		equal(b, b.accept("approval"), nil)
	})
}

func TestARepeatedAdoptDoesNotTakeALaterVersion(t *testing.T) {
	scenario(t, "steps: [{name: first, produces: [a]}]", func(b *bench) {
		adopt := protocol.AdoptRequest{Workflow: b.id, RequestID: "a"}
		b.push("steps: [{name: second, produces: [b]}]")
		ok(b.hub.Adopt(b.ctx, person, adopt))(b)
		b.push("steps: [{name: third, produces: [c]}]")
		ok(b.hub.Adopt(b.ctx, person, adopt))(b)
		b.offered("second")
	})
}

func TestARepeatedAlarmDoesNotUndoALaterOne(t *testing.T) {
	scenario(t, watched, func(b *bench) {
		set := func(id string, after time.Duration) {
			req := protocol.AlarmRequest{RunRef: protocol.RunRef{Workflow: b.id}, Step: "nag", At: protocol.At(time.Now().Add(after)), RequestID: id}
			ok(b.hub.Alarm(b.ctx, person, req))(b)
		}
		set("a", time.Minute)
		set("b", time.Second)
		set("a", time.Minute)
		b.pass(2 * time.Second)
		b.offered("nag")
	})
}

func TestAFinalFigureStandsUntilAHigherOneComes(t *testing.T) {
	scenario(t, "steps: [{name: think, produces: [a]}]", func(b *bench) {
		ok(b.hub.SetBudget(b.ctx, person, protocol.BudgetRequest{Workflow: b.id, Budget: usd(10)}))(b)
		run := b.take("think")
		b.spend(run, usd(2), true)
		b.submit(run, "a", `{}`, "green closed")
		for _, late := range []float64{1, 2} {
			b.spend(run, usd(late), false)
			equal(b, b.status().Cost.Spent, usd(2))
		}
		b.spend(run, usd(3), false)
		equal(b, b.status().Cost.Attempts[0].Assumed, true)
	})
}

func TestARepeatedBudgetDoesNotUndoALaterOne(t *testing.T) {
	scenario(t, "steps: [{name: think, produces: [a]}]", func(b *bench) {
		generous := protocol.BudgetRequest{Workflow: b.id, Budget: usd(100), RequestID: "a"}
		ok(b.hub.SetBudget(b.ctx, person, generous))(b)
		ok(b.hub.SetBudget(b.ctx, person, protocol.BudgetRequest{Workflow: b.id, Budget: usd(1), RequestID: "b"}))(b)
		ok(b.hub.SetBudget(b.ctx, person, generous))(b)
		equal(b, b.status().Cost.Limit, usd(1))
	})
}
