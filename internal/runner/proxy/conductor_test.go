package proxy

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"owenwork/internal/process/processtest"
	"owenwork/internal/protocol"
	"owenwork/internal/runner/agentfile"
	"owenwork/internal/runner/hold"
	"owenwork/internal/runner/hubtest"
)

// A conducted is a fixture with a conductor's proxy.
type conducted struct {
	*fixture
	*Conductor
	close func()
}

func (f *fixture) conduct(how Conducting) *conducted {
	how.AgentsDir, how.Account = agentfile.Dir(f.TempDir()), "ci"
	how.Quote = func(words ...string) string { return strings.Join(words[1:], " ") }
	c := &conducted{fixture: f, Conductor: f.newProxy().Conduct(how)}
	c.close = sync.OnceFunc(c.Close)
	f.Cleanup(c.close)
	return c
}

func (c *conducted) next(wait time.Duration) *Batch {
	c.Helper()
	batch, err := c.Next(c.Context(), wait)
	if err != nil {
		c.Fatal(err)
	}
	return batch
}

// take returns the next order, which must be of step.
func (c *conducted) take(step string) (AgentOrder, protocol.RunRef) {
	c.Helper()
	batch := c.next(processtest.Patience)
	runs := c.hub.Runs(step)
	if len(batch.Orders) != 1 || len(runs) == 0 || batch.Orders[0].Order != runs[len(runs)-1].String() {
		c.Fatalf("got %+v, want an order of %s", batch, step)
	}
	return batch.Orders[0], runs[len(runs)-1].RunRef
}

// file returns an order's stamped file, or "".
func (c *conducted) file(order AgentOrder) string {
	text, _ := os.ReadFile(filepath.Join(string(c.desk.AgentsDir), order.Agent+".md"))
	return string(text)
}

// cancelled starts a long wait, and returns a function that cancels it.
func (c *conducted) cancelled() (cancel func()) {
	ctx, stop := context.WithCancel(c.Context())
	done := make(chan error)
	go func() {
		_, err := c.Next(ctx, time.Hour)
		done <- err
	}()
	return func() {
		if stop(); processtest.Receive(c, done, "the wait to end") == nil {
			c.Error("a cancelled wait succeeded")
		}
	}
}

func TestAConductorGetsAgentOrdersWhileCommandsRunByThemselves(t *testing.T) {
	inBothDialects(t, func(f *fixture) {
		draft := hubtest.Agent("draft", "")
		draft.After = "build"
		f.hub.Offer(hubtest.Command("build", "true"), draft)
		c := f.conduct(Conducting{Session: "s1"})
		order, run := c.take("draft")
		for _, want := range []string{`"--order", "` + run.String() + `"`, `"--as", "ci", "--session", "s1"`, string(f.dir), `You owe: "draft-out"`, "Do draft."} {
			if !strings.Contains(c.file(order), want) {
				f.Errorf("the file lacks %s:\n%s", want, c.file(order))
			}
		}
		if strings.Contains(c.file(order), hubtest.Token) || len(f.hub.Calls("get_order")) != 1 {
			f.Error("the token is in the file, or the proxy made first contact")
		}

		resp, err := c.Submit(f.Context(), protocol.SubmitRequest{RunRef: run, Path: "draft-out", Value: json.RawMessage("{}")})
		if err != nil || !resp.Closed || c.desk.room() != 1 || c.file(order) != "" {
			f.Errorf("got %+v, %v, with room for %d", resp, err, c.desk.room())
		}
	})
}

func TestAConductorsSubmitOutlastsAHubThatIsAway(t *testing.T) {
	inBothDialects(t, func(f *fixture) {
		f.hub.Offer(hubtest.Agent("draft", ""))
		c := f.conduct(Conducting{})
		_, run := c.take("draft")
		f.hub.Break(hubtest.Answer(http.StatusBadGateway).Times(1), "get_order")
		f.hub.Break(hubtest.Answer(http.StatusServiceUnavailable).Times(1), "submit")
		if _, err := c.deliver(f.Context(), run, hold.Submission{Path: "draft-out", Value: json.RawMessage("{}")}); err != nil || c.desk.room() != 1 {
			f.Errorf("got %v, with room for %d", err, c.desk.room())
		}
	})
}

func TestAPlaceIsTakenUntilTheLastHoldEnds(t *testing.T) {
	inBothDialects(t, func(f *fixture) {
		f.hub.Offer(hubtest.Agent("first", ""))
		c := f.conduct(Conducting{})
		order, run := c.take("first")
		leave, leaveToo := f.dir.PickUp(run.Run), f.dir.PickUp(run.Run)
		f.hub.Offer(hubtest.Agent("second", ""))
		leave()
		if batch := c.next(0); len(batch.Orders) > 0 || batch.Capacity != (Capacity{Cap: 1}) {
			f.Errorf("got %+v", batch)
		}
		f.hub.End(run, "ok")
		leaveToo()
		if c.take("second"); c.file(order) != "" {
			f.Error("the first order's file is still there")
		}
	})
}

func TestTheOrderOfAKilledHoldIsHandedBack(t *testing.T) {
	f := newFixture(t, hubtest.Extended, hubtest.Agent("draft", ""))
	_, run := f.conduct(Conducting{}).take("draft")
	f.dir.PickUp(run.Run)()
	if got := f.hub.AwaitEnd("draft"); got.Outcome != "no_work" {
		t.Errorf("got %+v", got)
	}
}

func TestALapsedPickupFreesItsPlace(t *testing.T) {
	f := newFixture(t, hubtest.Extended, hubtest.Agent("first", ""), hubtest.Agent("second", ""))
	f.hub.Pickup = time.Millisecond
	c := f.conduct(Conducting{})
	c.take("first")
	if c.take("second"); len(f.hub.Calls("release")) > 0 {
		t.Error("it handed back an order that a hold elsewhere may have")
	}
}

func TestAnOrderThatIsOfferedAgainKeepsItsPlace(t *testing.T) {
	f := newFixture(t, hubtest.Extended, hubtest.Agent("draft", ""))
	f.cfg.Cap = 2
	c := f.conduct(Conducting{})
	lapsed, run := c.take("draft")
	f.hub.End(run, "")
	if c.take("draft"); c.desk.room() != 1 || c.file(lapsed) != "" {
		t.Errorf("there is room for %d", c.desk.room())
	}
}

func TestARestartedProxyCountsAndRestampsOpenOrders(t *testing.T) {
	inBothDialects(t, func(f *fixture) {
		f.hub.Offer(hubtest.Agent("draft", `{"claude-code":{"maxTurns":7}}`))
		before := f.conduct(Conducting{})
		order, _ := before.take("draft")
		before.close()
		f.hub.Offer(hubtest.Agent("later", ""))

		after := f.conduct(Conducting{})
		want := strings.ReplaceAll(before.file(order), before.desk.id, after.desk.id)
		if batch := after.next(0); batch.Free != 0 || len(batch.Orders) > 0 || after.file(order) != want {
			f.Errorf("got %+v and\n%s", batch, after.file(order))
		}
	})
}

func TestCancellingWithinTheSettleMarginHandsTheOrderBack(t *testing.T) {
	inBothDialects(t, func(f *fixture) {
		f.hub.Offer(hubtest.Agent("draft", ""))
		c := f.conduct(Conducting{SettleMargin: time.Hour})
		cancel := c.cancelled()
		f.hub.AwaitCalls("workflows", 1)
		if _, err := c.Next(f.Context(), 0); err == nil {
			f.Error("a second wait was let in")
		}
		cancel()
		if files, _ := os.ReadDir(string(c.desk.AgentsDir)); f.hub.Runs("draft")[0].Open || len(files) > 0 || c.desk.room() != 1 {
			f.Errorf("left %+v and %v", f.hub.Runs("draft"), files)
		}
		f.expectNoRecords()
	})
}

func TestCancellingAParkedClaimHandsBackWhatItTook(t *testing.T) {
	f := newFixture(t, hubtest.Extended)
	c := f.conduct(Conducting{})
	c.next(0)
	f.hub.Offer(hubtest.Agent("draft", ""))
	f.hub.Break(hubtest.Fault(func(_ http.ResponseWriter, r *http.Request, hub http.Handler) {
		hub.ServeHTTP(httptest.NewRecorder(), r)
		<-r.Context().Done()
	}).Times(1), "whats_next")
	cancel := c.cancelled()
	f.hub.Await("the claim", func() bool { return len(f.hub.Runs("draft")) > 0 })
	if cancel(); f.hub.Runs("draft")[0].Open {
		t.Error("the order is stranded")
	}
}

func TestWhatIsNotStampedComesAtOnceWithALineToRun(t *testing.T) {
	inBothDialects(t, func(f *fixture) {
		routed := hubtest.Command("deploy", "false")
		routed.X = json.RawMessage(`{"owenwork":{"routing":"conductor"}}`)
		f.hub.Offer(routed, hubtest.Agent("draft", ""))
		f.cfg.Cap = 2
		c := f.conduct(Conducting{NoStamp: true, SettleMargin: time.Hour})
		batch := c.next(0)
		if len(batch.Commands) != 1 || !strings.HasPrefix(batch.Commands[0].Exec, "exec wf_1/run_1 --origin http") || len(batch.Orders) != 1 {
			f.Fatalf("got %+v", batch)
		}
		order := batch.Orders[0]
		if order.Agent != "" || !strings.HasPrefix(order.Hold, "hold --order wf_1/run_2") || order.Packet.Prompt != "Do draft." || batch.Free != 0 {
			f.Errorf("got %+v", order)
		}
	})
}

func TestAnOrderThatCannotBeStampedIsHandedBackWithTheReason(t *testing.T) {
	inBothDialects(t, func(f *fixture) {
		f.hub.Offer(hubtest.Agent("bad", `{"claude-code":{"tools":1}}`), hubtest.Agent("good", ""))
		f.cfg.Cap = 2
		batch := f.conduct(Conducting{}).next(0)
		release := f.hub.AwaitEnd("bad").Release
		if len(batch.Orders) != 1 || len(batch.Problems) != 1 || release.Cause != protocol.Crashed || !strings.Contains(release.Reason, "x.claude-code.tools") {
			f.Errorf("got %+v and %+v", batch, release)
		}
	})
}
