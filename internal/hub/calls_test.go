package hub_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"owenwork/internal/hub"
	"owenwork/internal/protocol"
	"owenwork/internal/workflow"
)

var (
	leaf   = "name: leaf\ninputs: [{name: q, seedOwed: true}]\noutputs: [r]\nsteps:\n" + command("solve", "q", "r", "")
	middle = "name: middle\ninputs: [{name: q, seedOwed: true}]\noutputs: [r]\nsteps: [{name: on, calls: leaf, inputs: {q: q}, produces: [r]}]"
)

func caller(callee string) string {
	return "steps:\n" + command("ask", "", "question", "") +
		"- {name: call, calls: " + callee + ", inputs: {q: question}, produces: [answer]}\n" + command("use", "answer", "used", "")
}

// family is a scenario whose workflow may call leaf or middle.
func family(t *testing.T, yaml string, fn func(*bench)) {
	t.Helper()
	scenario(t, yaml, fn, leaf, middle)
}

func (b *bench) adopt(yaml string) {
	b.Helper()
	b.push(yaml)
	ok(b.hub.Adopt(b.ctx, person, protocol.AdoptRequest{Workflow: b.id}))(b)
}

func TestAChildIsServedOnlyWhileItIsAwaited(t *testing.T) {
	family(t, caller("leaf"), func(b *bench) {
		b.pay("ask")
		b.stands("running: ask=done call=calling call/solve=ready use=blocked")
		b.reject("question")
		b.pay("ask")
		ok(b.hub.SkipArtifact(b.ctx, person, b.about("answer")))(b)
		b.offered()
		b.retry("answer", "")
		b.restart(0)
		child := b.pay("solve").Workflow
		b.pay("use")
		list := ok(b.hub.Instances(b.ctx, person, 10))(b).Instances
		equal(b, fmt.Sprint(len(list), list[0].Workflow, list[0].State), fmt.Sprint(1, b.id, protocol.Done))
		b.refused(409, "cancel "+b.id, second(b.hub.Cancel(b.ctx, person, protocol.CancelRequest{Workflow: child})))
		b.refused(409, "takes its value from question", second(b.hub.Provide(b.ctx, person, protocol.ProvideRequest{Workflow: child, Name: "q", Value: []byte(`{}`)})))
	})
}

func TestRejectsAndRetriesReachWhatBuiltTheResult(t *testing.T) {
	for _, callee := range []string{"leaf", "middle"} {
		family(t, caller(callee), func(b *bench) {
			b.pay("ask")
			b.submit(b.take("solve"), "r", broken, "submitted closed failed")
			equal(b, b.status().State, protocol.Failed)
			b.retry("call", "")
			b.pay("solve")
			ok(b.hub.Reject(b.ctx, runner, protocol.RejectRequest{RunRef: b.take("use"), Path: "answer", Text: "wrong"}))(b)
			run := b.take("solve")
			reasons := b.order(run).Order.Owes[0].Reasons
			equal(b, reasons[len(reasons)-1].Text, "wrong")
			b.submit(run, "r", passed, "green closed")
			b.retry("answer", "")
			b.pay("solve")
			b.pay("use")
		})
	}
}

func TestACallsOutputComesBackWhenItsGateIsRebuiltAlike(t *testing.T) {
	family(t, caller("middle"), func(b *bench) {
		b.pay("ask")
		b.pay("solve")
		b.reject("question")
		b.pay("ask")
		b.pay("use")
	})
}

func TestACalleeThatNoLongerFitsFailsTheCallUntilItIsRetried(t *testing.T) {
	family(t, caller("leaf"), func(b *bench) {
		b.publish("name: leaf\noutputs: [r]\nsteps:\n" + command("solve", "", "r", ""))
		b.pay("ask")
		b.stands("failed: ask=done call=failed use=blocked")
		b.says("call", `no longer has the input "q"`)
		b.publish(leaf)
		b.retry("call", "")
		b.pay("solve")
	})
}

func TestSameRunnerKeepsChildrenToo(t *testing.T) {
	family(t, "x: {owenwork: {sameRunner: true}}\n"+caller("middle"), func(b *bench) {
		b.pay("ask")
		other := hub.Principal{Name: "other", Role: hub.Agent}
		equal(b, len(ok(b.hub.WhatsNext(b.ctx, other, protocol.WhatsNextRequest{Claim: true}))(b).Orders), 0)
		b.pay("solve")
	})
}

func TestAdoptingAVersionWithoutACallCancelsItsChildren(t *testing.T) {
	family(t, caller("middle"), func(b *bench) {
		b.pay("ask")
		run := b.take("solve")
		b.adopt("steps:\n" + command("ask", "", "question", "") + command("guess", "question", "answer", ""))
		b.refused(409, "cancelled", b.beat(run))
		b.restart(0)
		b.pay("guess")
		b.stands("done: ask=done guess=done")
		ok(b.hub.Progress(b.ctx, b.id, new(hub.Cursor)))(b)
	})
}

func TestACleanUpStartsNoCall(t *testing.T) {
	yaml := "steps:\n" + command("ask", "", "question", ", onCancel: {consumes: []}") + "- {name: call, calls: leaf, inputs: {q: question}, produces: [answer]}\n"
	family(t, yaml, func(b *bench) {
		ok(b.hub.Cancel(b.ctx, person, protocol.CancelRequest{Workflow: b.id}))(b)
		b.pay("ask")
		ok(b.hub.WhatsNext(b.ctx, runner, protocol.WhatsNextRequest{Workflow: b.id}))(b)
		b.offered()
	})
}

func job(b *bench, yaml, callee string) hub.Job {
	b.Helper()
	child := ok(workflow.Parse("leaf.yaml", []byte(callee)))(b)
	return hub.Job{Def: ok(workflow.ParseWith("test.yaml", []byte("name: test\n"+yaml), nil, func(string) *workflow.Def { return child }))(b)}
}

func TestResumingRunsAChildsEditedStepAgain(t *testing.T) {
	family(t, caller("leaf"), func(b *bench) {
		b.pay("ask")
		b.pay("solve")
		edited := job(b, caller("leaf"), leaf[:len(leaf)-2]+", workdir: elsewhere}\n")
		plan := ok(b.hub.Plan(b.ctx, b.id, edited))(b)
		equal(b, fmt.Sprint(plan.Reused, plan.Edited), "[ask] [call/solve]")
		equal(b, b.hub.Resume(b.ctx, b.id, edited, time.Now()), nil)
		b.pay("solve")
		b.pay("use")
	})
}

func TestResumingRunsOnlyAMapsFailedElementsAgain(t *testing.T) {
	scenario(t, fan(""), func(b *bench) {
		b.seal(b.take("list"), members(2))
		b.pay("each")
		b.submit(b.take("each"), "c[1].out", broken, "submitted closed failed")
		b.pass(time.Second)
		same := job(b, fan(""), leaf)
		equal(b, fmt.Sprint(ok(b.hub.Plan(b.ctx, b.id, same))(b).Reused), "[list each]")
		equal(b, b.hub.Resume(b.ctx, b.id, same, time.Now()), nil)
		b.submit(b.take("each"), "c[1].out", passed, "green closed")
		b.pay("sum")
	})
}

func TestADroppedChildsCleanUpShowsInItsCallersStatus(t *testing.T) {
	family(t, caller("leaf"), func(b *bench) {
		b.publish(leaf + command("clean", "r", "gone", ", onCancel: {consumes: []}"))
		b.pay("ask")
		b.adopt("steps:\n" + command("ask", "", "question", ""))
		b.stands("done: ask=done leaf/clean=ready")
		b.pay("clean")
		b.stands("done: ask=done")
	})
}

func TestACallIsNotFailedWhileItsResultIsOnOffer(t *testing.T) {
	family(t, caller("leaf"), func(b *bench) {
		b.publish("name: leaf\ninputs: [{name: q}]\noutputs: [r]\nsteps:\n" + command("solve", "q", "r, s, {group: g, mode: atLeastOne, of: [r, s]}", ""))
		b.pay("ask")
		b.submit(b.take("solve"), "s", passed, "green")
		b.stands("running: ask=done call=calling call/solve=running use=blocked")
	})
}

func TestACallWhoseOutputIsRenamedKeepsItsChild(t *testing.T) {
	family(t, caller("leaf"), func(b *bench) {
		b.pay("ask")
		b.pay("solve")
		b.adopt(strings.ReplaceAll(caller("leaf"), "answer", "reply"))
		b.has("reply=green")
		b.adopt(strings.Replace(caller("leaf"), "name: call", "name: consult", 1))
		b.restart(0)
		b.pay("use")
		b.stands("done: ask=done consult=done use=done")
		b.reject("answer")
		b.take("solve")
	})
}

func TestAdoptingDoesNotMoveAnIrreversibleStepToANewChild(t *testing.T) {
	scenario(t, caller("leaf"), func(b *bench) {
		b.pay("ask")
		b.pay("solve")
		b.push(caller("middle"))
		b.refused(http.StatusConflict, "call/solve", second(b.hub.Adopt(b.ctx, person, protocol.AdoptRequest{Workflow: b.id})))
	}, strings.Replace(leaf, "name: solve", "name: solve, effect: {idempotent: false}", 1), middle)
}
