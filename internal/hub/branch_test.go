package hub_test

import (
	"fmt"
	"testing"

	"owenwork/internal/protocol"
)

var choice = "inputs: [{name: in}]\nsteps:\n" + command("pick", "in", "a, b, {group: g, mode: exactlyOne, of: [a, b]}", "") +
	command("left", "a", "l", "") + command("right", "b", "r", "")

func withPayload(payload string) string {
	return fmt.Sprintf(`{"kind":"command-receipt","exitCode":0,"payload":%s}`, payload)
}

func TestACommandChoosesInAGroupBySkipping(t *testing.T) {
	scenario(t, choice, func(b *bench) {
		run, value := b.take("pick"), withPayload(`{"skip":{"a":"too small"}}`)
		b.submit(run, "a", value, "submitted")
		b.submit(run, "b", value, "green closed")
		b.pay("right")
		b.stands("done: pick=done left=skipped right=done")
		b.provide("in", `{"v":2}`)
		b.has("a=owed b=rejected")
	})
}

func TestACommandThatChoosesBadlyFails(t *testing.T) {
	for value, says := range map[string]string{passed: "only one of a and b", withPayload(`{"skip":{"c":""}}`): "does not produce"} {
		scenario(t, choice, func(b *bench) {
			b.submit(b.take("pick"), "a", value, "submitted closed failed")
			b.says("pick", says)
		})
	}
}

func TestOnlyWhatIsOwedCanBeSkipped(t *testing.T) {
	scenario(t, choice, func(b *bench) {
		run := b.take("pick")
		b.refused(409, "is building", second(b.hub.SkipArtifact(b.ctx, person, b.about("a"))))
		b.refused(400, "does not owe", second(b.hub.Skip(b.ctx, runner, protocol.RejectRequest{RunRef: run, Path: "l"})))
		b.submit(run, "a", `{}`, "green closed")
		b.refused(409, "only what is owed", second(b.hub.SkipArtifact(b.ctx, person, b.about("a"))))
		run = b.take("left")
		for range 2 {
			ack := ok(b.hub.Skip(b.ctx, runner, protocol.RejectRequest{RunRef: run, Path: "l"}))(b)
			equal(b, ack.OK && ack.Closed, true)
		}
		b.stands("done: pick=done left=skipped right=skipped")
		b.retry("l", "")
		b.pay("left")
	})
}

func TestAPinnedOutputStaysAndWakesItsHandler(t *testing.T) {
	yaml := "inputs: [{name: in}]\nsteps:\n" + command("plan", "in", "p", "") +
		command("send", "p", "sent", ", effect: {idempotent: false, onInvalidate: undo}") + command("undo", "sent", "undone", "")
	scenario(t, yaml, func(b *bench) {
		b.pay("plan")
		b.pay("send")
		b.stands("done: plan=done send=done undo=skipped")
		b.reject("p")
		b.pay("plan")
		b.pay("undo")
		b.stands("done: plan=done send=done undo=done")
		equal(b, b.artifact("sent").Version, 1)
	})
}

func TestWhatIsBelowAHandlerIsOwedOnlyOnceThatIsArmed(t *testing.T) {
	yaml := "inputs: [{name: in}]\nsteps:\n" + command("send", "in", "sent", ", effect: {idempotent: false, onInvalidate: undo}") +
		command("undo", "", "undone", "") + command("tell", "undone", "told", "") + command("close", "", "closed", ", on: [allGreen]")
	scenario(t, yaml, func(b *bench) {
		b.pay("send")
		b.pay("close")
		b.stands("done: send=done undo=skipped tell=skipped close=done")
		b.provide("in", `{"v":2}`)
		b.pay("undo")
		b.pay("tell")
		b.pay("close")
		b.stands("done: send=done undo=done tell=done close=done")
	})
}

func TestACleanUpBelowAnUnarmedHandlerRunsOnCancel(t *testing.T) {
	yaml := "steps:\n" + command("send", "", "sent", ", effect: {idempotent: false, onInvalidate: undo}") +
		command("undo", "", "undone", "") + command("tidy", "undone", "tidied", ", onCancel: {consumes: []}")
	scenario(t, yaml, func(b *bench) {
		ok(b.hub.Cancel(b.ctx, person, protocol.CancelRequest{Workflow: b.id}))(b)
		b.pay("tidy")
	})
}

func TestAStepWaitsForItsWorkdir(t *testing.T) {
	scenario(t, "inputs: [{name: in}]\nsteps:\n"+command("build", "in", "out", ", workdirFrom: in.at.path"), func(b *bench) {
		b.offered()
		b.stands("waiting: build=input")
		b.provide("in", `{"at":{"path":"/srv"}}`)
		equal(b, b.order(b.take("build")).Order.Workdir, "/srv")
	})
}

func TestCancelRunsOnlyTheCleanUpsWhoseInputsAreGreen(t *testing.T) {
	yaml := "steps:\n" + command("make", "", "ws", "") + command("use", "ws", "out", "") +
		command("clean", "ws, out", "gone", ", onCancel: {consumes: [ws]}") + command("file", "out", "filed", ", onCancel: {consumes: [out]}")
	scenario(t, yaml, func(b *bench) {
		b.pay("make")
		b.take("use")
		ok(b.hub.Cancel(b.ctx, person, protocol.CancelRequest{Workflow: b.id}))(b)
		b.restart(0)
		equal(b, b.status().Terminal, false)
		b.submit(b.take("clean"), "gone", broken, "submitted closed failed")
		b.retry("clean", "")
		b.pay("clean")
		b.offered()
		equal(b, b.status().Terminal, true)
	})
}
