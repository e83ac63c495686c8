// Package hubtest is a small hub for the runner's tests, which speaks either dialect of the protocol.
package hubtest

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"owenwork/internal/process/processtest"
	"owenwork/internal/protocol"
)

// Token is the bearer token that a served hub takes.
const Token = "olp_test_token"

// Workflow is the instance of a [Step] that names none, and Def the name of every instance's definition.
const (
	Workflow = "wf_1"
	Def      = "demo"
)

// A Dialect is how much of the protocol a hub knows.
type Dialect string

const (
	// Plain has none of our additions: it cannot park, limit or filter a claim, its orders
	// name no worker, it states no TTL, and it answers 500 about a run that is over, even to a repeated submit.
	Plain Dialect = "plain"
	// Extended is our hub's.
	Extended Dialect = "extended"
)

// Dialects lists them all.
var Dialects = []Dialect{Plain, Extended}

// A Step is a piece of work. It is offered until a run of it is paid, with any receipt.
type Step struct {
	// Order is the packet. Workflow and Owes have defaults, and Worker is set if there is a Command.
	protocol.Order
	// After is a step that has to be paid first.
	After string
}

// Command returns a step that runs a command.
func Command(name, command string) Step {
	return Step{Order: protocol.Order{Step: name, Command: command}}
}

// Agent returns a step for an agent, with the given x, which may be empty.
func Agent(name, x string) Step {
	step := Step{Order: protocol.Order{Step: name, Prompt: "Do " + name + "."}}
	if x != "" {
		step.X = json.RawMessage(x)
	}
	return step
}

// A Run is one claim of a step.
type Run struct {
	protocol.RunRef
	Step string
	Open bool
	// Outcome is empty for an open run, and for one that lapsed.
	Outcome  string
	Receipts []protocol.Receipt
	Paid     []string
	Release  protocol.ReleaseRequest

	order     protocol.Order
	requestID string
}

// A Hub is an [http.Handler] that remembers all that it is asked.
type Hub struct {
	// Terms are what an extended hub says of every lease. Set them before the first call.
	Terms protocol.Lease
	// Pickup is how long it says that it waits for first contact. It never acts on that.
	Pickup time.Duration

	t       testing.TB
	dialect Dialect

	mu      sync.Mutex
	steps   []Step
	runs    []*Run
	cursor  int64
	calls   map[string][]json.RawMessage
	faults  map[string]Fault
	changed chan struct{}
}

// New returns a hub that offers steps.
func New(t testing.TB, dialect Dialect, steps ...Step) *Hub {
	h := &Hub{
		Terms: protocol.Lease{TTLMs: 300_000}, t: t, dialect: dialect,
		calls: map[string][]json.RawMessage{}, faults: map[string]Fault{}, changed: make(chan struct{}),
	}
	h.Offer(steps...)
	return h
}

// Listen serves the hub on loopback until the test ends.
func (h *Hub) Listen() protocol.Endpoint {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+Token {
			Answer(http.StatusUnauthorized)(w, r, nil)
			return
		}
		h.ServeHTTP(w, r)
	}))
	h.t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	return protocol.Endpoint{Origin: server.URL, Token: Token}
}

// Dial returns a client for a hub, this package's or a real one, that is closed when the test ends.
func Dial(t testing.TB, endpoint protocol.Endpoint) *protocol.Client {
	client, err := protocol.NewClient(func() (protocol.Endpoint, error) { return endpoint, nil })
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(client.Close)
	return client
}

func (h *Hub) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	verb, _, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/api/"), "/")
	body, _ := io.ReadAll(r.Body)
	r.Body = io.NopCloser(bytes.NewReader(body))
	var fault Fault
	h.update(func() { h.calls[verb], fault = append(h.calls[verb], body), h.faults[verb] })
	if fault == nil {
		h.answer(w, r)
	} else {
		fault(w, r, http.HandlerFunc(h.answer))
	}
}

// update changes the hub and wakes whoever waits for that.
func (h *Hub) update(change func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	change()
	close(h.changed)
	h.changed = make(chan struct{})
}

func (h *Hub) nextChange() <-chan struct{} {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.changed
}

// Offer adds steps.
func (h *Hub) Offer(steps ...Step) {
	h.update(func() {
		for _, s := range steps {
			s.Workflow = cmp.Or(s.Workflow, Workflow)
			if s.Command != "" {
				s.Worker = cmp.Or(s.Worker, protocol.KindCommand)
			}
			if s.Owes == nil {
				s.Owes = []protocol.Owed{{Path: s.Step + "-out"}}
			}
			h.steps = append(h.steps, s)
		}
		h.cursor++
	})
}

// Claim adds a step and claims it, as for an exec that is started by hand.
func (h *Hub) Claim(step Step) (run protocol.RunRef) {
	h.Offer(step)
	h.update(func() { run = h.claim(h.steps[len(h.steps)-1], "").RunRef })
	return run
}

func (h *Hub) claim(s Step, requestID string) *Run {
	run := &Run{Step: s.Step, Open: true, order: s.Order, requestID: requestID}
	run.RunRef = protocol.RunRef{Workflow: s.Workflow, Run: fmt.Sprint("run_", len(h.runs)+1)}
	run.order.Run = run.Run
	h.runs = append(h.runs, run)
	return run
}

// End ends a run, if it is open, behind its runner's back. With no outcome it lapses, which wakes nobody.
func (h *Hub) End(ref protocol.RunRef, outcome string) {
	h.update(func() {
		if run := h.find(ref); run.Open {
			run.Open, run.Outcome = false, outcome
		}
	})
}

func (h *Hub) find(ref protocol.RunRef) *Run {
	if i := slices.IndexFunc(h.runs, func(r *Run) bool { return r.RunRef == ref }); i >= 0 {
		return h.runs[i]
	}
	return nil
}

// Runs returns the claims of a step, oldest first.
func (h *Hub) Runs(step string) (runs []Run) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, run := range h.runs {
		if run.Step == step {
			runs = append(runs, *run)
		}
	}
	return runs
}

// Calls returns the bodies of the requests for a verb, such as "submit".
func (h *Hub) Calls(verb string) []json.RawMessage {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clone(h.calls[verb])
}

// Await returns once done, which it asks after every change, says so.
func (h *Hub) Await(what string, done func() bool) {
	h.t.Helper()
	// One deadline for the whole wait: a runner that polls is always changing something.
	ctx, cancel := context.WithTimeout(h.t.Context(), processtest.Patience)
	defer cancel()
	for changed := h.nextChange(); !done(); changed = h.nextChange() {
		select {
		case <-changed:
		case <-ctx.Done():
			h.t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// AwaitCalls returns once a verb has been called n times.
func (h *Hub) AwaitCalls(verb string, n int) {
	h.t.Helper()
	h.Await(fmt.Sprintf("call %d of %s", n, verb), func() bool { return len(h.Calls(verb)) >= n })
}

// AwaitEnd returns a step's first run, once that has ended.
func (h *Hub) AwaitEnd(step string) Run {
	h.t.Helper()
	h.Await("a run of "+step+" to end", func() bool { runs := h.Runs(step); return len(runs) > 0 && !runs[0].Open })
	return h.Runs(step)[0]
}

// AwaitReceipt returns the receipt that paid a step.
func (h *Hub) AwaitReceipt(step string) protocol.Receipt {
	h.t.Helper()
	paid := func(r Run) bool { return r.Outcome == "ok" }
	h.Await(step+" to be paid", func() bool { return slices.ContainsFunc(h.Runs(step), paid) })
	runs := h.Runs(step)
	return runs[slices.IndexFunc(runs, paid)].Receipts[0]
}
