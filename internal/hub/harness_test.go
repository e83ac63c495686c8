package hub_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"owenwork/internal/hub"
	"owenwork/internal/hub/store/storetest"
	"owenwork/internal/protocol"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var (
	runner = hub.Principal{Name: "runner", Role: hub.Agent}
	person = hub.Local
)

// A bench is a hub on a real database, with one instance, under a fake clock.
type bench struct {
	*testing.T
	hub   *hub.Hub
	ctx   context.Context
	db    string
	id    string
	close func()
}

// scenario runs fn, on each kind of store, with a new instance of the workflow with the given steps, which may follow inputs.
func scenario(t *testing.T, yaml string, fn func(*bench), callees ...string) {
	t.Helper()
	storetest.Each(t, func(t *testing.T, empty func() string) { scenarioOn(t, empty(), yaml, fn, callees) })
}

func scenarioOn(t *testing.T, db, yaml string, fn func(*bench), callees []string) {
	synctest.Test(t, func(t *testing.T) {
		b := &bench{T: t, ctx: t.Context(), db: db}
		b.open(true)
		defer func() { b.close() }()
		for _, callee := range callees {
			b.publish(callee)
		}
		b.push(yaml)
		b.id = b.start()
		fn(b)
	})
}

func (b *bench) open(timers bool) {
	b.hub = ok(hub.Open(b.ctx, hub.InBubble(b.db)))(b)
	h, stopped := b.hub, make(chan struct{})
	ctx, stop := context.WithCancel(b.ctx)
	go func() {
		defer close(stopped)
		if timers {
			h.Watch(ctx, "", slog.New(slog.NewTextHandler(b.Output(), nil)))
		}
	}()
	b.close = func() {
		stop()
		<-stopped
		if err := h.Close(); err != nil {
			b.Error(err)
		}
	}
}

// restart replaces the hub with a new one on the same database, after it has been down for a while.
func (b *bench) restart(down time.Duration) {
	b.close()
	time.Sleep(down)
	b.open(true)
}

// pass lets time go by, and the timers do their work.
func (b *bench) pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func ok[T any](v T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return v
	}
}

func (b *bench) refused(status int, text string, err error) {
	b.Helper()
	if protocol.StatusOf(err) != status || !strings.Contains(err.Error(), text) {
		b.Fatalf("got status %d, %v; want %d, %q", protocol.StatusOf(err), err, status, text)
	}
}

func second[T any](_ T, err error) error { return err }

func (b *bench) push(yaml string) {
	b.Helper()
	b.publish("name: test\n" + yaml)
}

func (b *bench) publish(yaml string) {
	b.Helper()
	if response := ok(b.hub.Publish(b.ctx, person, protocol.PublishRequest{YAML: yaml}))(b); !response.OK {
		b.Fatal(response.Error)
	}
}

func (b *bench) start() string {
	b.Helper()
	return ok(b.hub.Start(b.ctx, person, protocol.StartRequest{Name: "test"}))(b).Workflow
}

func (b *bench) claim(req protocol.WhatsNextRequest) []protocol.Handout {
	b.Helper()
	req.Claim = true
	return ok(b.hub.WhatsNext(b.ctx, runner, req))(b).Orders
}

// offered claims all that is on offer, which must be these steps.
func (b *bench) offered(steps ...string) []protocol.RunRef {
	b.Helper()
	var got []string
	var runs []protocol.RunRef
	for _, order := range b.claim(protocol.WhatsNextRequest{Limit: 100}) {
		got, runs = append(got, order.Step), append(runs, ref(order))
	}
	if !slices.Equal(got, steps) {
		b.Fatalf("offered %q, want %q", got, steps)
	}
	return runs
}

func ref(order protocol.Handout) protocol.RunRef {
	return protocol.RunRef{Workflow: order.Workflow, Run: order.Run}
}

// take claims the one step on offer and makes first contact.
func (b *bench) take(step string) protocol.RunRef {
	b.Helper()
	run := b.offered(step)[0]
	b.order(run)
	return run
}

func (b *bench) order(run protocol.RunRef) *protocol.GetOrderResponse {
	b.Helper()
	return ok(b.hub.GetOrder(b.ctx, runner, protocol.ContactRequest{RunRef: run}))(b)
}

func (b *bench) beat(run protocol.RunRef) error {
	return second(b.hub.Heartbeat(b.ctx, runner, protocol.ContactRequest{RunRef: run}))
}

func (b *bench) trySubmit(run protocol.RunRef, path, value string) (*protocol.SubmitResponse, error) {
	return b.hub.Submit(b.ctx, runner, protocol.SubmitRequest{RunRef: run, Path: path, Value: json.RawMessage(value)})
}

// submit wants an answer such as "green closed" or "submitted closed failed".
func (b *bench) submit(run protocol.RunRef, path, value, want string) {
	b.Helper()
	response := ok(b.trySubmit(run, path, value))(b)
	got := string(response.Outcome)
	if response.Closed {
		got += " closed"
	}
	if response.Failed {
		got += " failed"
	}
	if got != want {
		b.Fatalf("submit of %s: %s (%s), want %s", path, got, response.Text, want)
	}
}

func (b *bench) release(run protocol.RunRef, cause protocol.Cause) *protocol.ReleaseResponse {
	b.Helper()
	return ok(b.hub.Release(b.ctx, runner, protocol.ReleaseRequest{Workflow: run.Workflow, Run: run.Run, Cause: cause}))(b)
}

func (b *bench) retry(path, text string) {
	b.Helper()
	ok(b.hub.Retry(b.ctx, person, protocol.RetryRequest{Workflow: b.id, Path: path, Text: text}))(b)
}

func (b *bench) reject(path string) {
	b.Helper()
	ok(b.hub.RejectArtifact(b.ctx, person, protocol.RejectArtifactRequest{Workflow: b.id, Path: path, Reason: "no"}))(b)
}

func (b *bench) accept(path string) error {
	return second(b.hub.Accept(b.ctx, person, protocol.AcceptRequest{Workflow: b.id, Path: path}))
}

func (b *bench) provide(name, value string) {
	b.Helper()
	ok(b.hub.Provide(b.ctx, person, protocol.ProvideRequest{Workflow: b.id, Name: name, Value: json.RawMessage(value)}))(b)
}

func (b *bench) status() *protocol.Status {
	b.Helper()
	return ok(b.hub.Status(b.ctx, person, b.id))(b)
}

func (b *bench) artifact(path string) protocol.Artifact {
	b.Helper()
	return ok(b.hub.Artifacts(b.ctx, b.id, path))(b).Artifacts[0]
}

// stands wants the instance's state and then its steps', as in "failed: test=failed deploy=blocked".
func (b *bench) stands(want string) {
	b.Helper()
	status := b.status()
	got := string(status.State) + ":"
	for _, step := range status.Steps {
		got += fmt.Sprintf(" %s=%s", step.Step, step.State)
	}
	if got != want {
		b.Fatalf("status is\n%s\nwant\n%s", got, want)
	}
}

// says wants the status of a step to mention text.
func (b *bench) says(name, text string) {
	b.Helper()
	steps := b.status().Steps
	step := steps[slices.IndexFunc(steps, func(s protocol.StepStatus) bool { return s.Step == name })]
	if said := step.Detail + "\n" + step.Tail; !strings.Contains(said, text) {
		b.Fatalf("the status of %s says %q, want %q in it", name, said, text)
	}
}

func equal[T comparable](t testing.TB, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("got %v, want %v", got, want)
	}
}

func receipt(exitCode int, tail string) string {
	return fmt.Sprintf(`{"kind":"command-receipt","exitCode":%d,"outputTail":%q}`, exitCode, tail)
}

var (
	passed = receipt(0, "fine\n")
	broken = receipt(1, "2 tests failed\n")
)

// command returns a command step, with any more keys after a comma.
func command(name, consumes, produces, more string) string {
	return fmt.Sprintf("- {name: %s, executor: command, command: run, consumes: [%s], produces: [%s]%s}\n", name, consumes, produces, more)
}
