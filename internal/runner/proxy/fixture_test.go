package proxy

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"go.uber.org/goleak"

	"owenwork/internal/process/processtest"
	"owenwork/internal/protocol"
	"owenwork/internal/runner/execute"
	"owenwork/internal/runner/hubtest"
	"owenwork/internal/runner/state"
)

// TestMain lets the test binary double as the exec child: exec ORIGIN --slot PATH.
func TestMain(m *testing.M) {
	if len(os.Args) != 5 || os.Args[1] != "exec" {
		// The race detector would keep each child for a second after it is done, which reads as a leak.
		_ = os.Setenv("GORACE", "atexit_sleep_ms=0")
		goleak.VerifyTestMain(m)
	}
	ctx, _ := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	client, _ := protocol.NewClient(func() (protocol.Endpoint, error) {
		return protocol.Endpoint{Origin: os.Args[2], Token: hubtest.Token}, nil
	})
	if err := execute.New(execute.Config{Client: client, Environ: os.Environ()}).Serve(ctx, os.Args[4]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// A fixture is a hub and the setup of proxies with real children. Its tests run in parallel.
type fixture struct {
	*testing.T
	hub *hubtest.Hub
	cfg Config
	dir state.Dir
}

func newFixture(t *testing.T, dialect hubtest.Dialect, steps ...hubtest.Step) *fixture {
	t.Parallel()
	f := &fixture{T: t, hub: hubtest.New(t, dialect, steps...), dir: state.Dir(t.TempDir())}
	endpoint := f.hub.Listen()
	f.cfg = Config{
		Client: hubtest.Dial(t, endpoint), Child: []string{os.Args[0], "exec", endpoint.Origin},
		StateDir: string(f.dir), CacheDir: t.TempDir(), Cap: 1,
		// So long that whatever depends on a poll fails.
		PollInterval: time.Hour,
		Log:          slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelWarn})),
	}
	t.Cleanup(func() {
		if err := f.newProxy().Interrupt(context.Background(), nil); err != nil {
			t.Error(err)
		}
	})
	return f
}

func inBothDialects(t *testing.T, test func(*fixture)) {
	t.Parallel()
	for _, dialect := range hubtest.Dialects {
		t.Run(string(dialect), func(t *testing.T) { test(newFixture(t, dialect)) })
	}
}

func (f *fixture) newProxy() *Proxy {
	p, err := New(f.cfg)
	if err != nil {
		f.Fatal(err)
	}
	return p
}

// run starts a proxy, and returns it with a function that drains it.
func (f *fixture) run() (p *Proxy, drain func()) {
	p = f.newProxy()
	ctx, stop := context.WithCancel(f.Context())
	done := make(chan error, 1)
	go func() {
		defer close(done)
		done <- p.Run(ctx)
	}()
	drain = func() {
		stop()
		if err := processtest.Receive(f, done, "the proxy to drain"); err != nil {
			f.Error(err)
		}
	}
	f.Cleanup(drain)
	return p, drain
}

// blocking offers a step whose command waits for its cue.
func (f *fixture) blocking(name string) *processtest.Cue {
	cue := processtest.NewCue(f)
	f.hub.Offer(hubtest.Command(name, cue.Block()))
	return cue
}

// record returns the record of a step's first run.
func (f *fixture) record(step string) state.Record {
	f.Helper()
	record, err := state.Peek(f.dir.SlotOf(f.hub.Runs(step)[0].Run))
	if err != nil {
		f.Fatal(err)
	}
	return record
}

// kill kills the child that has a step, and returns when its lock is free. No proxy may be running.
func (f *fixture) kill(step string) {
	record := f.record(step)
	record.Signal(syscall.SIGKILL)
	slot, err := f.dir.Await(f.Context(), f.dir.SlotOf(record.Run))
	if err != nil {
		f.Fatal(err)
	}
	slot.Close()
}

func (f *fixture) expectRuns(step string, want int) {
	f.Helper()
	if got := f.hub.Runs(step); len(got) != want {
		f.Errorf("%s has %d runs, want %d: %+v", step, len(got), want, got)
	}
}

func (f *fixture) expectNoRecords() {
	f.Helper()
	if left, _ := filepath.Glob(filepath.Join(string(f.dir), "*.json")); left != nil {
		f.Errorf("left %q", left)
	}
}
