package faults

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"sync"
	"time"

	"owenwork/internal/protocol"
)

// A task is a piece of work that may take several runs: a step of an instance, or one element of a map.
type task struct{ workflow, step, key string }

type eventKind string

const (
	started   eventKind = "started"   // text is the request's id
	answered  eventKind = "answered"  // a person's value for path was acknowledged
	stopped   eventKind = "stopped"   // the operator saw that step had, and is about to retry it
	cancelled eventKind = "cancelled" // a cancel was acknowledged
	retried   eventKind = "retried"   // a person let path be built once more
	claimed   eventKind = "claimed"   // a hub handed the run out
	contacted eventKind = "contacted" // and gave its holder the order
	accepted  eventKind = "accepted"  // its value for path was acknowledged
	failed    eventKind = "failed"    // its receipt was acknowledged as a failure
	refused   eventKind = "refused"   // its submit was turned away
	lost      eventKind = "lost"      // a hub said that it had lapsed or been handed back
	broke     eventKind = "broke"     // a hub answered 500
	settled   eventKind = "settled"   // the operator saw the instance in the state that text names
	ran       eventKind = "ran"       // from the commands' ledger
	struck    eventKind = "struck"    // a fault began
)

// An event is something that a hub said, whether or not anyone else heard it, or that a command or the test did.
type event struct {
	at   time.Time
	kind eventKind
	// Some kinds know only the task's workflow.
	task
	run, path, text string
	// sum identifies a value.
	sum digest
}

func (e event) String() string {
	return fmt.Sprintf("%s %-9s %s %s %s %s %s", e.at.Format("15:04:05.000"), e.kind, e.run, e.step, e.key, e.path, e.text)
}

// A signature is the part of a receipt, or of an agent's value, that says where it came from.
type signature struct {
	Run  string `json:"run"`
	Step string `json:"step"`
	// Redone says that an earlier value was rejected.
	Redone bool `json:"redone,omitempty"`
}

type digest [sha256.Size]byte

// digestOf ignores how the value is spelled.
func digestOf(value json.RawMessage) digest {
	return sha256.Sum256(encode(decode[any](value)))
}

func encode(v any) []byte {
	data, _ := json.Marshal(v)
	return data
}

// decode leaves empty what it cannot read, which the checker then finds to be wrong.
func decode[T any](data []byte) (v T) {
	_ = json.Unmarshal(data, &v)
	return v
}

type history struct {
	mu     sync.Mutex
	events []event
	// tally counts the faults and mishaps by name.
	tally  map[string]int
	paid   map[string]bool // by run
	faults int
}

func newHistory() *history { return &history{tally: map[string]int{}, paid: map[string]bool{}} }

func (h *history) add(e event) {
	h.mu.Lock()
	defer h.mu.Unlock()
	e.at = time.Now()
	h.events = append(h.events, e)
	switch e.kind {
	case accepted:
		h.paid[e.run] = true
	case struck:
		h.faults++
	}
}

func (h *history) count(name string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.tally[name]++
}

// progress returns how many orders have had a result accepted, and how many faults have struck processes.
func (h *history) progress() (orders, faults int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	return len(h.paid), h.faults
}

func (h *history) snapshot() *record {
	h.mu.Lock()
	defer h.mu.Unlock()
	return &record{events: slices.Clone(h.events), tally: maps.Clone(h.tally), orders: len(h.paid), faults: h.faults, instances: map[string]*instance{}}
}

// record returns a link that notes what the hubs answer.
func (h *history) record(next link) link {
	return func(ctx context.Context, req request) (reply, error) {
		answer, err := next(ctx, req)
		switch {
		case err != nil:
		case answer.status == http.StatusOK:
			h.note(req, answer.body)
		case answer.status == http.StatusConflict && req.verb() == "submit":
			h.add(about(req, refused, decode[protocol.Error](answer.body).Message))
		case answer.status == http.StatusInternalServerError:
			h.add(about(req, broke, req.uri+": "+string(answer.body)))
		}
		return answer, err
	}
}

// about returns an event about the run that a request names.
func about(req request, kind eventKind, text string) event {
	run := decode[protocol.RunRef](req.body)
	return event{kind: kind, task: task{workflow: run.Workflow}, run: run.Run, text: text}
}

func (h *history) note(req request, answer []byte) {
	switch req.verb() {
	case "start_run":
		id := decode[protocol.StartResponse](answer).Workflow
		h.add(event{kind: started, task: task{workflow: id}, text: decode[protocol.StartRequest](req.body).RequestID})
	case "provide_input":
		r := decode[protocol.ProvideRequest](req.body)
		h.add(event{kind: answered, task: task{workflow: r.Workflow}, path: r.Name, sum: digestOf(r.Value)})
	case "accept_artifact":
		r := decode[protocol.AcceptRequest](req.body)
		h.add(event{kind: answered, task: task{workflow: r.Workflow}, path: r.Path, sum: digestOf(r.Value)})
	case "retry_artifact":
		r := decode[protocol.RetryRequest](req.body)
		h.add(event{kind: retried, task: task{workflow: r.Workflow}, path: r.Path})
	case "cancel_run":
		id := decode[protocol.CancelRequest](req.body).Workflow
		h.add(event{kind: cancelled, task: task{workflow: id}})
		for _, run := range decode[protocol.CancelResponse](answer).ClosedRuns {
			h.add(event{kind: lost, task: task{workflow: id}, run: run, text: "cancelled"})
		}
	case "whats_next":
		for _, order := range decode[protocol.WhatsNextResponse](answer).Orders {
			h.add(event{kind: claimed, task: task{order.Workflow, order.Step, order.Key}, run: order.Run})
		}
	case "get_order":
		switch r := decode[protocol.GetOrderResponse](answer); {
		case r.Lease.Claimed:
			h.add(event{kind: contacted, task: task{r.Workflow, r.Order.Step, r.Order.Key}, run: r.Run})
		case r.Lease.Outcome == nil || string(r.Lease.Outcome) == `"released"`:
			h.add(about(req, lost, r.Text))
		}
	case "release":
		if decode[protocol.ReleaseResponse](answer).Released {
			h.add(about(req, lost, decode[protocol.ReleaseRequest](req.body).Reason))
		}
	case "submit":
		r, verdict := decode[protocol.SubmitRequest](req.body), decode[protocol.SubmitResponse](answer)
		paths := append([]string{r.Path}, r.Also[:verdict.Also]...)
		e := event{kind: refused, task: task{workflow: r.Workflow}, run: r.Run, path: paths[verdict.Also], text: string(verdict.Outcome)}
		for _, path := range paths[:verdict.Also] {
			h.add(event{kind: accepted, task: e.task, run: r.Run, path: path, text: string(protocol.Green), sum: digestOf(r.Value)})
		}
		if verdict.Failed {
			e.kind = failed
		} else if verdict.Outcome.Accepted() {
			e.kind, e.sum = accepted, digestOf(r.Value)
		}
		h.add(e)
	}
}
