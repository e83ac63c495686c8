package execute

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"owenwork/internal/process/processtest"
	"owenwork/internal/protocol"
	"owenwork/internal/runner/hubtest"
	"owenwork/internal/runner/lease"
	"owenwork/internal/runner/state"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// A fixture is a worker and its hub. Its tests run in parallel.
type fixture struct {
	*testing.T
	hub *hubtest.Hub
	cfg Config
	dir state.Dir
	log bytes.Buffer
}

func newFixture(t *testing.T, dialect hubtest.Dialect, environ ...string) *fixture {
	t.Parallel()
	f := &fixture{T: t, hub: hubtest.New(t, dialect)}
	f.cfg = Config{Client: hubtest.Dial(t, f.hub.Listen()), Environ: append(environ, "PATH="+os.Getenv("PATH"))}
	var err error
	if f.dir, err = state.Open(t.TempDir()); err != nil {
		t.Fatal(err)
	}
	return f
}

// start works a run in the background, and returns a function that expects how that ends.
func (f *fixture) start(ctx context.Context, run protocol.RunRef) (expect func(want error)) {
	done := make(chan error, 1)
	go func() { done <- New(f.cfg).Run(ctx, f.dir, run, slog.New(slog.NewTextHandler(&f.log, nil))) }()
	return func(want error) {
		f.Helper()
		if err := processtest.Receive(f, done, "exec to end"); !errors.Is(err, want) {
			f.Fatalf("got %v, want %v", err, want)
		}
	}
}

// receipt works a step to the end.
func (f *fixture) receipt(step hubtest.Step) protocol.Receipt {
	f.Helper()
	f.start(f.Context(), f.hub.Claim(step))(nil)
	f.expectNothingLeft()
	return f.hub.AwaitReceipt(step.Step)
}

func (f *fixture) expectNothingLeft() {
	f.Helper()
	top, _ := filepath.Glob(filepath.Join(string(f.dir), "*.json"))
	below, _ := filepath.Glob(filepath.Join(string(f.dir), "*", "*"))
	if len(top)+len(below) > 0 {
		f.Errorf("left %q and %q", top, below)
	}
}

func (f *fixture) expectCalls(verb string, want int) {
	f.Helper()
	if got := len(f.hub.Calls(verb)); got != want {
		f.Errorf("%d calls of %s, want %d", got, verb, want)
	}
}

// counted returns a command, and a check that it has run exactly once.
func (f *fixture) counted() (command string, expectOnce func()) {
	path := filepath.Join(f.TempDir(), "count")
	return "echo ran >>'" + path + "'", func() {
		f.Helper()
		if got, _ := os.ReadFile(path); string(got) != "ran\n" {
			f.Errorf("the command left %q", got)
		}
	}
}

func TestAResultIsSentUntilTheHubHasItAndTheCommandRunsOnce(t *testing.T) {
	for name, fault := range map[string]hubtest.Fault{
		"throttled":   hubtest.Throttle("1"),
		"unavailable": hubtest.Answer(http.StatusServiceUnavailable),
		"answer lost": hubtest.LoseAnswer(),
		"dropped":     func(http.ResponseWriter, *http.Request, http.Handler) { panic(http.ErrAbortHandler) },
	} {
		for _, dialect := range hubtest.Dialects {
			t.Run(name+"/"+string(dialect), func(t *testing.T) {
				f := newFixture(t, dialect)
				command, expectOnce := f.counted()
				step := hubtest.Command("step", command)
				step.Owes = []protocol.Owed{{Path: "a"}, {Path: "b"}}
				f.hub.Break(fault.Times(2), "submit")
				f.receipt(step)
				expectOnce()
				f.expectCalls("release", 0)
			})
		}
	}
}

func TestTheLeaseIsKeptWhileAResultWaits(t *testing.T) {
	f := newFixture(t, hubtest.Extended)
	f.hub.Terms.TTLMs = 60
	f.hub.Break(hubtest.Answer(http.StatusServiceUnavailable), "submit")
	expect := f.start(t.Context(), f.hub.Claim(hubtest.Command("step", "true")))
	f.hub.AwaitCalls("submit", 1)
	f.hub.AwaitCalls("heartbeat", len(f.hub.Calls("heartbeat"))+3)
	f.hub.Break(nil, "submit")
	expect(nil)
}

func TestAResultIsOnDiskBeforeItIsSentAndOutlivesARevokedToken(t *testing.T) {
	f := newFixture(t, hubtest.Plain)
	command, expectOnce := f.counted()
	run := f.hub.Claim(hubtest.Command("step", command))
	f.hub.Break(func(w http.ResponseWriter, r *http.Request, hub http.Handler) {
		if record, _ := state.Peek(f.dir.SlotOf(run.Run)); record.Progress.Result == nil {
			t.Error("the result is not saved")
		}
		hubtest.Answer(http.StatusUnauthorized)(w, r, hub)
	}, "submit")
	f.start(t.Context(), run)(lease.ErrUnauthorized)

	f.hub.Break(nil, "submit")
	f.start(t.Context(), run)(nil)
	f.hub.AwaitReceipt("step")
	expectOnce()
	f.expectNothingLeft()
}

func TestASignalDoesNotThrowAwayAFinishedResult(t *testing.T) {
	f := newFixture(t, hubtest.Extended)
	ctx, signal := context.WithCancel(t.Context())
	f.hub.Break(hubtest.Fault(func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		signal()
		w.WriteHeader(http.StatusBadGateway)
	}).Times(1), "submit")
	f.start(ctx, f.hub.Claim(hubtest.Command("step", "true")))(nil)
	f.hub.AwaitReceipt("step")
}

func TestARefusedResultIsLoggedAndItsOrderHandedBack(t *testing.T) {
	f := newFixture(t, hubtest.Plain)
	f.hub.Break(hubtest.Reply(protocol.SubmitResponse{Outcome: protocol.SchemaRejected}), "submit")
	f.start(t.Context(), f.hub.Claim(hubtest.Command("step", `printf 'the \033[31mtail'`)))(lease.ErrRejected)
	if release := f.hub.AwaitEnd("step").Release; !strings.Contains(release.Reason, "schema-rejected") {
		t.Errorf("got %+v", release)
	}
	if !strings.Contains(f.log.String(), `the \x1b[31mtail`) {
		t.Errorf("logged %q", &f.log)
	}
	f.expectNothingLeft()
}

func TestNoCommandStartsUnlessTheLeaseIsHeld(t *testing.T) {
	for outcome, want := range map[string]error{"ok": nil, "no_work": lease.ErrReleased, "": lease.ErrLost} {
		t.Run(outcome, func(t *testing.T) {
			f := newFixture(t, hubtest.Plain)
			run := f.hub.Claim(hubtest.Command("step", "true"))
			f.hub.End(run, outcome)
			f.start(t.Context(), run)(want)
			f.expectCalls("submit", 0)
			f.expectCalls("release", 0)
			f.expectNothingLeft()
		})
	}
}

func TestAnOrderThatIsNotACommandIsHandedBack(t *testing.T) {
	for name, order := range map[string]protocol.Order{
		"agent":        {Step: "step"},
		"other worker": {Step: "step", Command: "true", Worker: "human"},
		"owes nothing": {Step: "step", Command: "true", Owes: []protocol.Owed{}},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, hubtest.Plain)
			f.start(t.Context(), f.hub.Claim(hubtest.Step{Order: order}))(ErrMisrouted)
			f.expectCalls("release", 1)
			f.expectNothingLeft()
		})
	}
}

func TestARunInHandIsNotStartedAgain(t *testing.T) {
	f := newFixture(t, hubtest.Extended)
	cue := processtest.NewCue(t)
	run := f.hub.Claim(hubtest.Command("step", cue.Block()))
	expect := f.start(t.Context(), run)
	cue.AwaitBegun()
	if err := New(f.cfg).Run(t.Context(), f.dir, run, slog.New(slog.DiscardHandler)); err == nil {
		t.Error("a second exec took the order")
	}
	cue.Proceed()
	expect(nil)
	f.expectCalls("get_order", 1)
}

func TestALostLeaseKillsTheCommandAndSendsNothing(t *testing.T) {
	for _, dialect := range hubtest.Dialects {
		t.Run(string(dialect), func(t *testing.T) {
			f := newFixture(t, dialect)
			f.cfg.Interval = 10 * time.Millisecond
			cue := processtest.NewCue(t)
			run := f.hub.Claim(hubtest.Command("step", cue.Block()))
			expect := f.start(t.Context(), run)
			cue.AwaitBegun()
			f.hub.End(run, "")
			expect(lease.ErrLost)
			cue.AwaitGone()
			f.expectCalls("submit", 0)
			f.expectCalls("release", 0)
			f.expectNothingLeft()
		})
	}
}

func TestAStoppedCommandHasNoReceiptEvenIfItExitsZero(t *testing.T) {
	f := newFixture(t, hubtest.Extended)
	cue := processtest.NewCue(t)
	ctx, signal := context.WithCancel(t.Context())
	expect := f.start(ctx, f.hub.Claim(hubtest.Command("step", "trap 'exit 0' TERM; ("+cue.Block()+") & wait")))
	cue.AwaitBegun()
	signal()
	expect(ErrKilled)
	if run := f.hub.AwaitEnd("step"); run.Release.Cause != protocol.Interrupted || run.Receipts != nil {
		t.Errorf("got %+v", run)
	}
}

func TestASignalInterruptsAHubThatNeverAnswers(t *testing.T) {
	f := newFixture(t, hubtest.Plain)
	run := f.hub.Claim(hubtest.Command("step", "true"))
	f.hub.Break(hubtest.Hang(), "get_order")
	ctx, signal := context.WithCancel(t.Context())
	expect := f.start(ctx, run)
	f.hub.AwaitCalls("get_order", 1)
	signal()
	expect(ErrKilled)
	f.expectCalls("release", 0)

	// Nothing had started, so the order can still be run.
	f.hub.Break(nil, "get_order")
	f.start(t.Context(), run)(nil)
	f.hub.AwaitReceipt("step")
}

func TestMaxLeaseKillsTheCommand(t *testing.T) {
	f := newFixture(t, hubtest.Extended)
	f.hub.Terms.ExpiresInMs = 200
	f.start(t.Context(), f.hub.Claim(hubtest.Command("step", "sleep 300")))(lease.ErrExpired)
	f.expectCalls("submit", 0)
}

func TestRoutingFailsClosed(t *testing.T) {
	for x, want := range map[string]bool{
		``: false, `{}`: false, `{"owenwork":{"onFailure":"continue"}}`: false, `{"owenwork":{"routing":"proxy"}}`: false,
		`{"owenwork":{"routing":"conductor"}}`: true, `{"owenwork":{"routing":"Proxy"}}`: true,
		`{"owenwork":{"routing":null}}`: true, `{"owenwork":"proxy"}`: true,
	} {
		if got := Conducted([]byte(x)); got != want {
			t.Errorf("%s: got %t", x, got)
		}
	}
}
