package hub_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"owenwork/internal/protocol"
)

// fan is a collection, a map over it with any more keys, and a reduce.
func fan(more string) string {
	return "inputs: [{name: in}]\nsteps:\n" + command("list", "in", `{name: "c[]", schema: {required: [n]}}`, "") +
		command("each", `"c[$i]"`, `"c[$i].out"`, more) + command("sum", `"c[*].out"`, "total", "")
}

func members(n int) []json.RawMessage {
	list := make([]json.RawMessage, n)
	for i := range list {
		list[i] = fmt.Appendf(nil, `{"n":%d}`, i)
	}
	return list
}

func (b *bench) seal(run protocol.RunRef, list []json.RawMessage) *protocol.SubmitResponse {
	b.Helper()
	return ok(b.hub.Submit(b.ctx, runner, protocol.SubmitRequest{RunRef: run, Path: "c.sealed", Value: []byte(passed), Members: list}))(b)
}

func (b *bench) emit(run protocol.RunRef, offset, n int) (*protocol.EmitResponse, error) {
	return b.hub.Emit(b.ctx, runner, protocol.EmitRequest{RunRef: run, Offset: &offset, Members: members(n)})
}

// pay takes the one step on offer, and builds all that it owes.
func (b *bench) pay(step string) protocol.RunRef {
	b.Helper()
	run := b.take(step)
	for _, path := range b.order(run).Order.Outputs {
		equal(b, ok(b.trySubmit(run, path, passed))(b).Outcome.Accepted(), true)
	}
	return run
}

// has wants the states of some artifacts, as in "c[0]=green total=owed".
func (b *bench) has(want string) {
	b.Helper()
	var got []string
	for pair := range strings.FieldsSeq(want) {
		path, _, _ := strings.Cut(pair, "=")
		got = append(got, path+"="+b.artifact(path).State)
	}
	equal(b, strings.Join(got, " "), want)
}

func (b *bench) about(path string) protocol.RejectArtifactRequest {
	return protocol.RejectArtifactRequest{Workflow: b.id, Path: path}
}

func TestMembersAndTheirSealAreOneOperationThatReplacesEarlierMembers(t *testing.T) {
	scenario(t, fan(""), func(b *bench) {
		run := b.take("list")
		for range 2 {
			equal(b, b.seal(run, members(2)).Outcome, protocol.Green)
			b.restart(0)
		}
		equal(b, b.status().Steps[1].Tally.Total, 2)
		b.refused(409, "has ended", second(b.trySubmit(run, "c.sealed", passed)))
		b.pay("each")
		b.retry("list", "")
		runs := b.offered("list", "each")
		b.seal(runs[0], members(1))
		b.has("c[0]=retracted c[0].out=retracted c[1]=retracted c[2]=green")
		b.submit(runs[1], "c[1].out", passed, "born-rejected")
		b.has("c[1].out=retracted")
		b.pay("each")
		equal(b, fmt.Sprint(b.order(b.take("sum")).Order.Inputs), "[c[2].out c.sealed]")
	})
}

func TestElementsAreRetractedWhenTheirProducersInputMoves(t *testing.T) {
	scenario(t, fan(""), func(b *bench) {
		b.seal(b.take("list"), members(1))
		b.pay("each")
		b.provide("in", `{"v":2}`)
		b.has("c[0]=retracted c[0].out=retracted")
		b.seal(b.take("list"), members(0))
		b.pay("sum")
		b.stands("done: list=done each=done sum=done")
	})
}

func TestEmitGoesByOffsetAndLetsAMapBegin(t *testing.T) {
	scenario(t, fan(""), func(b *bench) {
		run := b.take("list")
		for range 2 {
			equal(b, ok(b.emit(run, 0, 2))(b).Count, 2)
			b.restart(0)
		}
		b.refused(409, "emitted 2", second(b.emit(run, 3, 1)))
		each := b.take("each")
		b.refused(400, "no collection", second(b.emit(each, 0, 1)))
		b.refused(400, "cannot grow", second(b.emit(run, 2, protocol.MaxMembers-1)))
		equal(b, b.seal(run, members(protocol.MaxMembers+1)).Outcome, protocol.TooLarge)
		b.submit(run, "c.sealed", passed, "green closed")
		equal(b, *b.status().Steps[1].Tally, protocol.Tally{Total: 2, Running: 1})
	})
}

func TestARunCannotAddToACollectionThatItDoesNotOwe(t *testing.T) {
	scenario(t, `steps: [{name: list, produces: ["c[]", note]}]`, func(b *bench) {
		ok(b.hub.SkipArtifact(b.ctx, person, b.about("c.sealed")))(b)
		b.refused(400, "no collection", second(b.emit(b.take("list"), 0, 1)))
	})
}

func TestMembersAfterTheSealAreRefusedAndStillEndTheRun(t *testing.T) {
	scenario(t, `steps: [{name: list, produces: ["c[]"]}]`, func(b *bench) {
		run := b.take("list")
		ok(b.hub.Submit(b.ctx, runner, protocol.SubmitRequest{RunRef: run, Path: "c.sealed", Value: []byte(`{}`), Done: new(false)}))(b)
		late := b.seal(run, members(1))
		equal(b, fmt.Sprint(late.Outcome, " ", late.Closed), "sealed-rejected true")
	})
}

func TestAReceiptWithoutUsableMembersIsAFailure(t *testing.T) {
	for says, list := range map[string][]json.RawMessage{"gave no members": nil, "member 2": {[]byte(`{"n":1}`), []byte(`{}`)}} {
		scenario(t, fan(""), func(b *bench) {
			run := b.take("list")
			equal(b, b.seal(run, list).Failed, true)
			b.says("list", says)
			b.stands("failed: list=failed each=blocked sum=blocked")
			b.refused(409, "has ended", second(b.hub.Skip(b.ctx, runner, protocol.RejectRequest{RunRef: run, Path: "c.sealed"})))
		})
	}
}

func TestEachElementFailsBacksOffAndIsRetriedOnItsOwn(t *testing.T) {
	scenario(t, fan(", maxAttempts: 2"), func(b *bench) {
		b.seal(b.take("list"), members(3))
		for _, path := range []string{"c[0].out", "c[1].out"} {
			b.submit(b.take("each"), path, broken, "submitted closed failed")
			b.pass(300 * time.Millisecond)
		}
		b.submit(b.take("each"), "c[2].out", passed, "green closed")
		b.stands("running: list=done each=delayed sum=blocked")
		b.pass(400 * time.Millisecond)
		b.submit(b.take("each"), "c[0].out", broken, "submitted closed failed")
		b.offered()
		b.pass(300 * time.Millisecond)
		b.submit(b.take("each"), "c[1].out", passed, "green closed")
		b.stands("failed: list=done each=failed each=failed sum=blocked")
		b.retry("each", "")
		b.submit(b.take("each"), "c[0].out", passed, "green closed")
		b.pay("sum")
	})
}

func TestParallelCapsOpenRunsWhenAnEarlierElementComesBack(t *testing.T) {
	scenario(t, fan(""), func(b *bench) {
		b.seal(b.take("list"), members(2))
		b.pay("each")
		b.take("each")
		b.reject("c[0].out")
		b.offered()
		equal(b, len(ok(b.hub.WhatsNext(b.ctx, runner, protocol.WhatsNextRequest{Workflow: b.id}))(b).Orders), 0)
	})
}

func TestRetractingAnElementRunsTheReduceWithoutIt(t *testing.T) {
	scenario(t, fan(""), func(b *bench) {
		b.seal(b.take("list"), members(3))
		req := protocol.RejectRequest{RunRef: b.take("each"), Path: "c[0]", Text: "a duplicate"}
		for range 2 {
			equal(b, ok(b.hub.Retract(b.ctx, runner, req))(b).OK, true)
		}
		b.pay("each")
		b.pay("each")
		b.pay("sum")
		b.reject("c[1]")
		b.stands("waiting: list=done list=rejected each=blocked sum=blocked")
		ok(b.hub.RetractArtifact(b.ctx, person, b.about("c[1]")))(b)
		b.refused(400, "not an element", second(b.hub.RetractArtifact(b.ctx, person, b.about("total"))))
		equal(b, fmt.Sprint(b.order(b.take("sum")).Order.Inputs), "[c[2].out c.sealed]")
	})
}

func TestASkipPassesDownAChainOfMapsToItsReduce(t *testing.T) {
	yaml := "steps:\n" + command("list", "", `"c[]"`, "") + command("each", `"c[$i]"`, `"c[$i].a"`, "") +
		command("next", `"c[$i].a"`, `"c[$i].b"`, "") + command("sum", `"c[*].b"`, "total", "")
	scenario(t, yaml, func(b *bench) {
		b.seal(b.take("list"), members(1))
		ok(b.hub.SkipArtifact(b.ctx, person, b.about("c[0].a")))(b)
		b.stands("done: list=done each=done next=done sum=skipped")
		b.retry("c[0].a", "")
		b.pay("each")
		b.pay("next")
		b.pay("sum")
	})
}

func TestAnIrreversibleMapIsHeldOnElementsThatReplaceOnesItRanOn(t *testing.T) {
	causes := map[string]func(*bench, protocol.RunRef){
		"a new input": func(b *bench, list protocol.RunRef) { b.seal(list, nil); b.provide("in", `{"v":2}`) },
		"a retry":     func(b *bench, list protocol.RunRef) { b.seal(list, nil); b.retry("list", "") },
		"a lost run":  func(b *bench, _ protocol.RunRef) { b.pass(6 * time.Minute) },
	}
	for _, how := range []string{"terminal: true", "effect: {idempotent: false}", "effect: {idempotent: false, onInvalidate: pin}"} {
		for cause, replace := range causes {
			t.Run(how+"/"+cause, func(t *testing.T) {
				scenario(t, fan(", "+how), func(b *bench) {
					list := b.take("list")
					ok(b.emit(list, 0, 1))(b)
					b.pay("each")
					replace(b, list)
					b.seal(b.take("list"), members(3))
					b.restart(0)
					b.offered()
					b.stands("waiting: list=done each=held each=held each=held each=held sum=blocked")

					b.retry("c[3].out", "")
					b.pay("each")
					b.offered()
					equal(b, b.accept("each"), nil)
					b.pay("sum")
				})
			})
		}
	}
}

func TestAnIrreversibleMapThatNeverBeganTakesNewElements(t *testing.T) {
	scenario(t, fan(", terminal: true"), func(b *bench) {
		b.seal(b.take("list"), members(1))
		b.release(b.offered("each")[0], "")
		b.provide("in", `{"v":2}`)
		b.seal(b.take("list"), members(2))
		b.pay("each")
		b.pay("each")
		b.pay("sum")
	})
}

func TestOneSweepClaimsSeveralElementsOfAnIrreversibleMap(t *testing.T) {
	scenario(t, fan(", terminal: true, parallel: 2"), func(b *bench) {
		b.seal(b.take("list"), members(2))
		equal(b, len(ok(b.hub.WhatsNext(b.ctx, runner, protocol.WhatsNextRequest{Workflow: b.id}))(b).Orders), 2)
	})
}
