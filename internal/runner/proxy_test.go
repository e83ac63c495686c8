package runner

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"owenwork/e2e/rig"
	"owenwork/internal/process/processtest"
	"owenwork/internal/protocol"
	"owenwork/internal/runner/hubtest"
	"owenwork/internal/runner/proxy"
)

func TestAProxyCompletesOrdersForAHubWithNoneOfOurAdditions(t *testing.T) {
	last := hubtest.Command("last", `echo "$OWENWORK_ACCOUNT in $(basename "$PWD")"`)
	last.After = "fails"
	m := newMachine(t, hubtest.Plain, hubtest.Step{Order: protocol.Order{Step: "agent"}}, hubtest.Command("fails", "exit 1"), last)
	for i := range 12 {
		step := hubtest.Command(fmt.Sprint("wide", i), "true")
		step.Workflow = fmt.Sprint("wf_wide", i%2)
		m.hub.Offer(step)
	}
	m.settings(`{"dispatchCap": 2, "typo": true}`)
	p := m.proxy("--as", "ci", "--name", "box", "--serve-pools", "a, b", "--poll-interval", "20")
	for i := range 12 {
		m.hub.AwaitReceipt(fmt.Sprint("wide", i))
	}
	if got := m.hub.AwaitReceipt("last").OutputTail; got != "ci in "+filepath.Base(m.home)+"\n" {
		t.Errorf("got %q", got)
	}
	m.hub.AwaitCalls("presence_ping", 1)
	if ping := string(m.hub.Calls("presence_ping")[0]); !strings.Contains(ping, `"name":"box","serve_pools":["a","b"]`) {
		t.Errorf("announced %s", ping)
	}
	p.signal(syscall.SIGTERM).expectExit(0, "typo")
}

func TestOnceExitsAndLetsGoOfItsStreamsWhileItsOrderRunsOn(t *testing.T) {
	for _, dialect := range hubtest.Dialects {
		t.Run(string(dialect), func(t *testing.T) {
			cue := processtest.NewCue(t)
			m := newMachine(t, dialect, hubtest.Command("step", cue.Block()))
			m.proxy("--once", "--workflow", hubtest.Workflow).expectExit(0, "started")
			cue.Proceed()
			m.hub.AwaitReceipt("step")
		})
	}
}

func TestRoutingToAConductorClaimsNothing(t *testing.T) {
	m := newMachine(t, hubtest.Plain, hubtest.Command("step", "true"))
	m.settings(`{"commandRouting": "conductor"}`)
	if m.proxy("--once").expectExit(0, "commandRouting"); m.hub.Calls("whats_next") != nil {
		t.Error("it asked for work")
	}
}

func TestAProxyThatCannotWorkSaysWhyAndExitsOne(t *testing.T) {
	m := newMachine(t, hubtest.Plain)
	m.proxy("--state-dir", m.writeFile("file", "")).expectExit(1, "state directory")
	m.env = append(m.env, "OWENWORK_TOKEN=revoked")
	m.proxy().expectExit(1, "set OWENWORK_TOKEN")
	m.settings(`{"dispatchCap": "3"}`)
	m.proxy().expectExit(1, "settings.json: dispatchCap must be a positive integer")
}

func TestAProxyDeliversWhatAnExecStartedByHandCouldNot(t *testing.T) {
	m := newMachine(t, hubtest.Plain)
	m.hub.Break(hubtest.Answer(http.StatusBadGateway), "submit")
	p := m.exec(m.hub.Claim(hubtest.Command("step", "true")))
	m.hub.AwaitCalls("submit", 1)
	p.kill()
	m.hub.Break(nil, "submit")
	m.proxy("--once").expectExit(0, "delivered a saved result")
	m.hub.AwaitReceipt("step")
}

func TestKillingTheProxyAtAnyMomentRunsEachCommandOnce(t *testing.T) {
	const steps = 100
	m := newMachine(t, hubtest.Extended)
	var want []string
	for i := range steps {
		want = append(want, fmt.Sprint("step", i))
		m.hub.Offer(hubtest.Command(want[i], "echo $OWENWORK_STEP >>ran"))
	}
	unpaid := func(step string) bool {
		return !slices.ContainsFunc(m.hub.Runs(step), func(run hubtest.Run) bool { return run.Outcome == "ok" })
	}
	for random := rand.New(rand.NewPCG(1, 2)); slices.ContainsFunc(want, unpaid); {
		// As a pickup window would, take back what a proxy claimed and never recorded.
		for _, step := range want {
			for _, run := range m.hub.Runs(step) {
				if _, err := os.Stat(m.stateDir().SlotOf(run.Run)); err != nil {
					m.hub.End(run.RunRef, "")
				}
			}
		}
		calls := func() int {
			return len(m.hub.Calls("whats_next")) + len(m.hub.Calls("get_order")) + len(m.hub.Calls("submit"))
		}
		before, claims, more := calls(), len(m.hub.Calls("whats_next")), 1+random.IntN(12)
		p := m.proxy("--cap", "4")
		m.hub.Await("the moment to kill", func() bool { return calls() >= before+more || len(m.hub.Calls("whats_next")) > claims+1 })
		p.kill()
	}
	ran, _ := os.ReadFile(filepath.Join(m.home, "ran"))
	got := strings.Fields(string(ran))
	slices.Sort(got)
	if slices.Sort(want); !slices.Equal(got, want) {
		t.Errorf("ran %q", got)
	}
}

func TestAChildFindsTheNextHubThroughItsFile(t *testing.T) {
	cue := processtest.NewCue(t)
	m := newMachine(t, hubtest.Extended, hubtest.Command("step", cue.Block()))
	m.hub.Terms = protocol.Lease{Lasting: true}
	announce := func(origin string) string {
		endpoint, _ := json.Marshal(protocol.Endpoint{Origin: origin, Token: hubtest.Token})
		return m.writeFile("hub.json", string(endpoint))
	}
	p, err := proxy.New(proxy.Config{
		Client: hubtest.Dial(t, m.hub.Listen()), Child: []string{rig.Binary(), "exec", "--hub-file", announce(m.origin)},
		StateDir: string(m.stateDir()), Cap: 1, Log: slog.New(slog.DiscardHandler),
	})
	if err == nil {
		err = p.Once(t.Context())
	}
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = p.Interrupt(context.Background(), nil) }()
	cue.AwaitBegun()

	// First a stranger has the port, then there is no hub at all, then ours is back elsewhere.
	m.hub.Break(hubtest.Answer(http.StatusUnauthorized), "heartbeat", "submit")
	m.hub.AwaitCalls("heartbeat", len(m.hub.Calls("heartbeat"))+2)
	_ = os.Remove(filepath.Join(m.home, "hub.json"))
	cue.Proceed()
	cue.AwaitGone()
	m.hub.Break(nil, "heartbeat", "submit")
	announce(m.hub.Listen().Origin)
	if got := m.hub.AwaitReceipt("step"); *got.ExitCode != 0 || got.Run != "run_1" {
		t.Errorf("got %+v", got)
	}
}
