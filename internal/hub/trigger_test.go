package hub_test

import (
	"testing"
	"time"

	"owenwork/internal/protocol"
)

// after parks a claim, which the hub's timers must fill once d has passed.
func (b *bench) after(d time.Duration, step string) protocol.RunRef {
	b.Helper()
	began := time.Now()
	orders := b.claim(protocol.WhatsNextRequest{WaitMs: 120_000})
	if waited := time.Since(began); len(orders) != 1 || orders[0].Step != step || waited < d || waited > d+time.Second {
		b.Fatalf("got %v after %v, want %s after %v", orders, waited, step, d)
	}
	return ref(orders[0])
}

var watched = "inputs: [{name: in, seedOwed: true}]\nsteps:\n" + command("work", "in", "out", "") + command("nag", "", "nagged", ", on: [idle], idleAfter: 10s")

func TestCadenceIsKeptAcrossARestart(t *testing.T) {
	scenario(t, "steps:\n"+command("poll", "", "seen", ", cadence: 10s"), func(b *bench) {
		b.pay("poll")
		b.retry("seen", "")
		b.restart(4 * time.Second)
		b.after(6*time.Second, "poll")
	})
}

func TestAnIdleTriggerFiresAgainAndAgainWithNobodyPolling(t *testing.T) {
	scenario(t, watched, func(b *bench) {
		run := b.after(10*time.Second, "nag")
		equal(b, b.order(run).Order.Cause, "idle")
		b.submit(run, "nagged", passed, "green closed")
		b.restart(4 * time.Second)
		b.after(16*time.Second, "nag") // taking its output back is itself a change, so idleAfter passes twice
	})
}

func TestAnAlarmSetsWhenAnIdleTriggerIsDue(t *testing.T) {
	scenario(t, watched, func(b *bench) {
		req := protocol.AlarmRequest{RunRef: protocol.RunRef{Workflow: b.id}, Step: "nag", At: protocol.At(time.Now().Add(time.Second))}
		b.refused(404, "no run", second(b.hub.Alarm(b.ctx, runner, req)))
		ok(b.hub.Alarm(b.ctx, person, req))(b)
		run := b.after(time.Second, "nag")
		ok(b.hub.Alarm(b.ctx, runner, protocol.AlarmRequest{RunRef: run, At: protocol.At(time.Now().Add(30 * time.Second))}))(b)
		b.submit(run, "nagged", passed, "green closed")
		b.restart(0)
		b.after(30*time.Second, "nag")
	})
}

func TestAnIdleStepThatNeverFiredLetsTheInstanceFinish(t *testing.T) {
	scenario(t, watched, func(b *bench) {
		b.provide("in", `{}`)
		b.pay("work")
		b.stands("done: work=done nag=skipped")
	})
}

func TestAMapBelowAnIdleStepLetsTheInstanceFinish(t *testing.T) {
	yaml := "steps:\n" + command("list", "", `"c[]"`, "") + command("nag", "", "nagged", ", on: [idle], idleAfter: 10s") +
		command("each", `"c[$i]", nagged`, `"c[$i].out"`, "")
	scenario(t, yaml, func(b *bench) {
		b.seal(b.take("list"), members(1))
		equal(b, b.status().Done, true)
	})
}

func TestTwoAllGreenStepsDoNotWaitForEachOther(t *testing.T) {
	yaml := "steps:\n" + command("work", "", "out", "") + command("a", "", "x", ", on: [allGreen]") + command("b", "", "y", ", on: [allGreen]")
	scenario(t, yaml, func(b *bench) {
		for range 2 {
			b.pay("work")
			runs := b.offered("a", "b")
			b.submit(runs[0], "x", passed, "green closed")
			b.submit(runs[1], "y", passed, "green closed")
			b.stands("done: work=done a=done b=done")
			b.reject("out")
		}
	})
}
