package proxy

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"owenwork/internal/process/processtest"
	"owenwork/internal/protocol"
	"owenwork/internal/runner/hubtest"
)

func TestAChainRunsInOneWarmChildWithoutWaitingForAPoll(t *testing.T) {
	inBothDialects(t, func(f *fixture) {
		last := ""
		for i := range 5 {
			step := hubtest.Command(fmt.Sprint("step", i), "true")
			step.After, last = last, step.Step
			f.hub.Offer(step)
		}
		f.run()
		if first, last := f.hub.AwaitReceipt("step0"), f.hub.AwaitReceipt(last); first.Orchestrator != last.Orchestrator {
			f.Errorf("ran in %s and then %s", first.Orchestrator, last.Orchestrator)
		}
	})
}

func TestNoOrderIsHeldBeyondTheCap(t *testing.T) {
	inBothDialects(t, func(f *fixture) {
		f.cfg.Cap = 2
		a, b := f.blocking("a"), f.blocking("b")
		for i := range 10 {
			f.hub.Offer(hubtest.Command(fmt.Sprint("quick", i), "true"))
		}
		f.run()
		a.AwaitBegun()
		b.AwaitBegun()
		f.hub.Await("the surplus to be handed back", func() bool {
			runs := f.hub.Runs("quick9")
			return len(runs) == 0 || runs[0].Outcome == "no_work" && runs[0].Release.Cause == ""
		})
		if contacts := len(f.hub.Calls("get_order")); contacts != 2 {
			f.Errorf("%d orders were started", contacts)
		}
		a.Proceed()
		f.hub.AwaitReceipt("quick9")
		b.Proceed()
		f.hub.AwaitReceipt("b")
	})
}

func TestAFullProxyDoesNotClaimItsSurplusAgain(t *testing.T) {
	f := newFixture(t, hubtest.Plain)
	f.cfg.PollInterval = 0
	busy := f.blocking("busy")
	f.hub.Offer(hubtest.Command("surplus", "true"))
	f.run()
	f.hub.AwaitEnd("surplus")
	f.hub.AwaitCalls("wake", len(f.hub.Calls("wake"))+5)
	f.expectRuns("surplus", 1)
	// The change that the release made is long past, and the sweep is still owed.
	busy.Proceed()
	f.hub.AwaitReceipt("surplus")
}

func TestAClaimIsLimitedAndThenParked(t *testing.T) {
	f := newFixture(t, hubtest.Extended)
	f.cfg.Cap, f.cfg.Pools, f.cfg.Workflow = 3, []string{"ci"}, hubtest.Workflow
	busy := f.blocking("busy")
	f.run()
	f.hub.AwaitCalls("whats_next", 2)
	var req protocol.WhatsNextRequest
	_ = json.Unmarshal(f.hub.Calls("whats_next")[1], &req)
	if got := fmt.Sprint(req.Limit, req.Kinds, req.ServePools, req.Workflow); got != "2 [command] [ci]wf_1" || req.WaitMs == 0 {
		t.Errorf("asked %+v", req)
	}
	f.hub.Offer(hubtest.Command("later", "true"))
	f.hub.AwaitReceipt("later")
	busy.Proceed()
}

func TestAClaimWhoseAnswerWasLostIsRepeatedUnderItsID(t *testing.T) {
	f := newFixture(t, hubtest.Extended, hubtest.Command("step", "true"))
	f.hub.Break(hubtest.LoseAnswer().Times(2), "whats_next")
	f.run()
	f.hub.AwaitReceipt("step")
	f.expectRuns("step", 1)
}

func TestARunThatIsHandedOverTwiceStartsOnce(t *testing.T) {
	f := newFixture(t, hubtest.Extended)
	f.cfg.Cap = 3
	cue := processtest.NewCue(t)
	run := f.hub.Claim(hubtest.Command("step", cue.Block()))
	again := protocol.WhatsNextResponse{Claimed: true, Orders: []protocol.Handout{{Workflow: run.Workflow, Run: run.Run}}}
	f.hub.Break(hubtest.Reply(again).Times(4), "whats_next")
	f.run()
	f.run()
	f.hub.AwaitCalls("whats_next", 6)
	cue.Proceed()
	f.hub.AwaitReceipt("step")
	if contacts := len(f.hub.Calls("get_order")); contacts != 1 {
		t.Errorf("%d children took the order", contacts)
	}
}

func TestOrdersForAConductorAreLeftToItAndDoNotHoldUpCommands(t *testing.T) {
	inBothDialects(t, func(f *fixture) {
		f.cfg.PollInterval = 0
		f.hub.Offer(hubtest.Step{Order: protocol.Order{Step: "agent"}}, hubtest.Command("first", "true"))
		f.run()
		f.hub.AwaitReceipt("first")
		f.hub.Offer(hubtest.Command("second", "true"))
		f.hub.AwaitReceipt("second")
		if contacts := len(f.hub.Calls("get_order")); contacts != 2 || len(f.hub.Runs("agent")) > 2 {
			f.Errorf("%d orders were started, and the agent's runs are %+v", contacts, f.hub.Runs("agent"))
		}
	})
}

func TestAChildChecksRoutingAgainOnThePacket(t *testing.T) {
	step := hubtest.Command("step", "true")
	step.X = []byte(`{"owenwork":{"routing":"conductor"}}`)
	f := newFixture(t, hubtest.Plain, step)
	f.hub.Break(hubtest.Reply(protocol.Bundle{Hash: "newer", Steps: []protocol.BundleStep{{Name: "step", Worker: "command"}}}), "workflows")
	f.run()
	if run := f.hub.AwaitEnd("step"); !strings.Contains(run.Release.Reason, "x.owenwork.routing") {
		t.Errorf("got %+v", run)
	}
}

func TestAMissingBundleIsFetchedAndThenServesWhenTheHubWillNot(t *testing.T) {
	later := hubtest.Command("later", "true")
	later.After = "opener"
	f := newFixture(t, hubtest.Plain, hubtest.Command("first", "true"), later)
	_, drain := f.run()
	f.hub.AwaitReceipt("first")
	drain()
	f.hub.Break(hubtest.Answer(http.StatusNotFound), "workflows")
	f.hub.Offer(hubtest.Command("opener", "true"))
	f.run()
	f.hub.AwaitReceipt("later")
}

func TestAStepWhoseChildKeepsDyingIsTriedAfterAPause(t *testing.T) {
	f := newFixture(t, hubtest.Plain, hubtest.Command("step", "true"))
	f.cfg.Child = []string{"/bin/sh", "-c", "exit 1"}
	began := time.Now()
	f.run()
	f.hub.Await("a second try", func() bool {
		return len(slices.DeleteFunc(f.hub.Runs("step"), func(r hubtest.Run) bool { return r.Release.Cause != protocol.Crashed })) > 1
	})
	if runs := f.hub.Runs("step"); time.Since(began) < failureDelays[0] || len(runs) > 4 {
		t.Errorf("%d runs in %s", len(runs), time.Since(began))
	}
}

func TestAnOrderWhoseChildCannotStartIsHandedBackWithTheReason(t *testing.T) {
	f := newFixture(t, hubtest.Extended, hubtest.Command("step", "true"))
	f.cfg.Child = []string{"/no/such/owenwork"}
	f.run()
	if release := f.hub.AwaitEnd("step").Release; release.Cause != protocol.Crashed || !strings.Contains(release.Reason, "/no/such/owenwork") {
		t.Errorf("got %+v", release)
	}
}

func TestOnlyARunThatWentWrongLeavesALog(t *testing.T) {
	f := newFixture(t, hubtest.Extended, hubtest.Command("bad", "echo broken >&2; exit 3"), hubtest.Command("good", "true"))
	p, drain := f.run()
	good := f.hub.AwaitReceipt("good")
	drain()
	if err := p.Interrupt(t.Context(), nil); err != nil {
		t.Fatal(err)
	}
	if log, _ := os.ReadFile(f.dir.LogPath(f.hub.AwaitReceipt("bad").Run)); !strings.Contains(string(log), "broken") {
		t.Errorf("logged %q", log)
	}
	if _, err := os.Stat(f.dir.LogPath(good.Run)); err == nil {
		t.Error("a good run has a log")
	}
}

func TestACommandInheritsOnlyItsThreeStreams(t *testing.T) {
	f := newFixture(t, hubtest.Extended, hubtest.Command("step", `for fd in 3 4 5 6 7 8 9; do (: <&$fd) 2>/dev/null && echo $fd; done`))
	f.run()
	if open := f.hub.AwaitReceipt("step").OutputTail; open != "" {
		t.Errorf("it has %q", open)
	}
}

func TestAChildThatHasLongBeenIdleExits(t *testing.T) {
	f := newFixture(t, hubtest.Extended)
	pool := newPool(f.newProxy())
	defer pool.drain()
	if err := pool.start(&job{run: f.hub.Claim(hubtest.Command("step", "true"))}); err != nil {
		t.Fatal(err)
	}
	processtest.Receive(t, pool.freed, "the order to finish")
	child := pool.idle[0]
	pool.retireIdle(time.Now().Add(time.Second))
	processtest.Receive(t, child.exited, "the child to exit")
	if slots, _ := f.dir.Slots(); slots != nil {
		t.Errorf("left %q", slots)
	}
}
