package hub_test

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"owenwork/internal/hub"
	"owenwork/internal/protocol"
)

// A model is a random workflow under random operations, on two hubs that share a store.
type model struct {
	hubs         [2]*hub.Hub
	id           string
	steps        int
	irreversible map[string]bool
	runs         []protocol.Handout
	// began has the run of each irreversible step that has had first contact since a person last allowed one.
	began map[string]string
}

func TestRandomOperationsKeepTheHubsPromises(t *testing.T) {
	dir, n := t.TempDir(), 0
	rapid.Check(t, func(t *rapid.T) {
		rapid.SyncTest(t, func(t *rapid.T) {
			n++
			m := &model{irreversible: map[string]bool{}, began: map[string]string{}}
			for i := range m.hubs {
				m.hubs[i] = sure(hub.Open(t.Context(), hub.Config{DB: filepath.Join(dir, fmt.Sprint(n))}))
				defer m.hubs[i].Close()
			}
			m.publish(t)
			m.id = sure(m.hub(t).Start(t.Context(), person, protocol.StartRequest{Name: "test"})).Workflow
			t.Repeat(map[string]func(*rapid.T){
				"": m.check, "claim": m.claim, "sweep": m.sweep, "work": m.work, "work more": m.work, "answer": m.answer,
				"wait": func(t *rapid.T) { time.Sleep(time.Duration(rapid.IntRange(1, 400).Draw(t, "seconds")) * time.Second) },
			})
		})
	})
}

func sure[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// allowed lets a refusal pass, but no failure of the hub's own.
func allowed[T any](_ T, err error) bool {
	if err != nil && !protocol.Refused(err) {
		panic(err)
	}
	return err == nil
}

func (m *model) hub(t *rapid.T) *hub.Hub { return m.hubs[rapid.IntRange(0, 1).Draw(t, "hub")] }

// publish makes a new version, in which the step sN builds oN, and perhaps pN, from earlier ones.
func (m *model) publish(t *rapid.T) {
	yaml, paths := "name: test\ninputs: [{name: in}]\nsteps:\n", []string{"in"}
	m.steps = rapid.IntRange(1, 4).Draw(t, "steps")
	for i := range m.steps {
		name, output := fmt.Sprint("s", i), fmt.Sprint("o", i)
		consumes := rapid.SliceOfNDistinct(rapid.SampledFrom(paths), 1, 2, rapid.ID).Draw(t, "consumes")
		produces := rapid.SampledFrom([]string{"%[1]s", "%[1]s, p%[1]s", "{name: %[1]s, judges: [{name: j, executor: command, command: run}]}"}).Draw(t, "produces")
		more := rapid.SampledFrom([]string{"", ", maxAttempts: 2", ", cadence: 1m", ", x: {owenwork: {onFailure: reject}}"}).Draw(t, "more")
		if _, drawn := m.irreversible[name]; !drawn {
			m.irreversible[name] = rapid.Bool().Draw(t, "irreversible")
		}
		if m.irreversible[name] {
			more += rapid.SampledFrom([]string{", terminal: true", ", effect: {idempotent: false}"}).Draw(t, "how")
		}
		yaml += command(name, strings.Join(consumes, ", "), fmt.Sprintf(produces, output), more)
		paths = append(paths, output)
	}
	if response := sure(m.hub(t).Publish(t.Context(), person, protocol.PublishRequest{YAML: yaml})); !response.OK {
		t.Fatal(response.Error)
	}
}

// claim checks that the queue holds exactly the steps that status calls ready.
func (m *model) claim(t *rapid.T) {
	var ready, got []string
	for _, step := range sure(m.hub(t).Status(t.Context(), person, m.id)).Steps {
		if step.State == protocol.StepReady {
			ready = append(ready, step.Step)
		}
	}
	for _, order := range sure(m.hub(t).WhatsNext(t.Context(), runner, protocol.WhatsNextRequest{Claim: true, Limit: 100})).Orders {
		m.runs, got = append(m.runs, order), append(got, order.Step)
	}
	if !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(ready))) {
		t.Fatalf("claimed %v, but %v were ready", got, ready)
	}
}

// sweep also lapses leases.
func (m *model) sweep(t *rapid.T) {
	m.runs = append(m.runs, sure(m.hub(t).WhatsNext(t.Context(), runner, protocol.WhatsNextRequest{Workflow: m.id})).Orders...)
}

func (m *model) work(t *rapid.T) {
	if len(m.runs) == 0 {
		m.claim(t)
		return
	}
	order := rapid.SampledFrom(m.runs[max(len(m.runs)-3, 0):]).Draw(t, "run")
	h, ctx, run := m.hub(t), t.Context(), ref(order)
	if sure(h.GetOrder(ctx, runner, protocol.ContactRequest{RunRef: run})).Lease.Claimed && m.irreversible[order.Step] {
		if other := m.began[order.Step]; other != "" && other != run.Run {
			t.Fatalf("%s began twice", order.Step)
		}
		m.began[order.Step] = run.Run
	}
	path := rapid.SampledFrom(order.ExpectedOutputs).Draw(t, "output").Path
	switch act := rapid.SampledFrom([]string{passed, passed, passed, broken, "release", "ask", "reject", "nothing"}).Draw(t, "act"); act {
	case passed, broken:
		allowed(h.Submit(ctx, runner, protocol.SubmitRequest{RunRef: run, Path: path, Value: []byte(act)}))
	case "release":
		allowed(h.Release(ctx, runner, protocol.ReleaseRequest{Workflow: m.id, Run: run.Run}))
	case "ask":
		allowed(h.Ask(ctx, runner, protocol.AskRequest{RunRef: run, Path: path, Question: "why?"}))
	case "reject":
		allowed(h.Reject(ctx, runner, protocol.RejectRequest{RunRef: run, Path: "o0", Text: "no"}))
	}
}

func (m *model) answer(t *rapid.T) {
	h, ctx, i := m.hub(t), t.Context(), rapid.IntRange(0, 3).Draw(t, "step")
	path, permits := fmt.Sprint("o", i), false
	switch rapid.SampledFrom([]string{"provide", "accept", "reject", "retry", "adopt"}).Draw(t, "answer") {
	case "provide":
		allowed(h.Provide(ctx, person, protocol.ProvideRequest{Workflow: m.id, Name: "in", Value: fmt.Appendf(nil, `{"n":%d}`, i)}))
	case "accept":
		allowed(h.Accept(ctx, person, protocol.AcceptRequest{Workflow: m.id, Path: path}))
	case "reject":
		permits = allowed(h.RejectArtifact(ctx, person, protocol.RejectArtifactRequest{Workflow: m.id, Path: path}))
	case "retry":
		permits = allowed(h.Retry(ctx, person, protocol.RetryRequest{Workflow: m.id, Path: path}))
	case "adopt":
		m.publish(t)
		allowed(h.Adopt(ctx, person, protocol.AdoptRequest{Workflow: m.id}))
	}
	if permits {
		delete(m.began, fmt.Sprint("s", i))
	}
}

func (m *model) check(t *rapid.T) {
	// One hub has the last change in its cache, and the other reads it from the store.
	status := sure(m.hubs[0].Status(t.Context(), person, m.id))
	if a, b := sure(json.Marshal(status)), sure(json.Marshal(sure(m.hubs[1].Status(t.Context(), person, m.id)))); !slices.Equal(a, b) {
		t.Fatalf("the hubs disagree:\n%s\n%s", a, b)
	}
	explained := slices.ContainsFunc(status.Steps, func(s protocol.StepStatus) bool {
		return s.State != protocol.StepDone && s.State != protocol.StepBlocked
	})
	if !status.Done && !explained {
		t.Fatalf("unfinished, and no step says why: %+v", status.Steps)
	}
	leased := map[string]bool{}
	for _, lease := range status.InFlight {
		if leased[lease.Step] {
			t.Fatalf("%s has two leases", lease.Step)
		}
		leased[lease.Step] = true
	}
}
