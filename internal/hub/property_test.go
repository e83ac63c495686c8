package hub_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"owenwork/internal/engine"
	"owenwork/internal/hub"
	"owenwork/internal/hub/store/storetest"
	"owenwork/internal/protocol"
	"owenwork/internal/workflow"
)

// A model is a random workflow under random operations, on two hubs that share a store.
type model struct {
	hubs         [2]*hub.Hub
	id           string
	irreversible map[string]bool
	runs         []protocol.Handout
	// began has the run of each irreversible task that has had first contact since a person last allowed one.
	began map[task]string
	// permits has the tasks that a person has let run, some of them with anyKey.
	permits map[task]bool
}

const anyKey = "*"

type task struct{ flow, step, key string }

func TestRandomOperationsKeepTheHubsPromises(t *testing.T) {
	storetest.Each(t, randomOperations)
}

func randomOperations(t *testing.T, empty func() string) {
	slow := strings.HasSuffix(t.Name(), "postgres")
	rapid.Check(t, func(t *rapid.T) {
		if slow && rapid.Uint64().Draw(t, "one case in eight")%8 != 7 {
			return
		}
		config := hub.InBubble(empty())
		rapid.SyncTest(t, func(t *rapid.T) {
			m := &model{irreversible: map[string]bool{}, began: map[task]string{}, permits: map[task]bool{}}
			for i := range m.hubs {
				m.hubs[i] = sure(hub.Open(t.Context(), config))
				defer m.hubs[i].Close()
			}
			for i := range names {
				m.publish(t, i)
			}
			m.id = sure(m.hub(t).Start(t.Context(), person, protocol.StartRequest{Name: "test"})).Workflow
			t.Repeat(map[string]func(*rapid.T){
				"": m.check, "claim": m.claim, "sweep": m.sweep, "work": m.work, "work more": m.work, "advance": m.advance, "advance more": m.advance, "answer": m.answer,
				"wait": func(t *rapid.T) { time.Sleep(time.Duration(rapid.IntRange(1, 400).Draw(t, "seconds")) * time.Second) },
			})
			// Each has caught up with the other bit by bit. A new one reads it all at once.
			m.hubs[1] = sure(hub.Open(t.Context(), config))
			defer m.hubs[1].Close()
			m.check(t)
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

// Each of these workflows may call those before it.
var names = []string{"leaf", "middle", "test"}

func (m *model) publish(t *rapid.T, i int) {
	for range 20 {
		yaml := randomWorkflow(t, names[i], names[:i], m.irreversible)
		if sure(m.hub(t).Publish(t.Context(), person, protocol.PublishRequest{YAML: yaml})).OK {
			t.Log(yaml)
			return
		}
	}
	t.Skip("no valid workflow was drawn")
}

// claim checks that the queue holds exactly the steps that status calls ready.
func (m *model) claim(t *rapid.T) {
	steps := sure(m.hub(t).Status(t.Context(), person, m.id)).Steps
	states, got := map[task]protocol.StepState{}, map[task]bool{}
	for _, step := range steps {
		if step.Key == "" {
			states[task{cmp.Or(step.Workflow, m.id), path.Base(step.Step), ""}] = step.State
		}
	}
	for _, order := range sure(m.hub(t).WhatsNext(t.Context(), runner, protocol.WhatsNextRequest{Claim: true, Limit: 100})).Orders {
		m.runs, got[task{order.Workflow, order.Step, ""}] = append(m.runs, order), true
		if state := states[task{order.Workflow, order.Step, ""}]; state != protocol.StepReady && state != protocol.StepRunning {
			t.Fatalf("claimed %s of %s, whose state is %q in %+v", order.Step, order.Def, state, steps)
		}
	}
	for step, state := range states {
		// An idle step stops being ready when another is claimed.
		if state == protocol.StepReady && len(got) == 0 {
			t.Fatalf("%v is ready, and was not claimed", step)
		}
	}
}

// sweep also lapses leases.
func (m *model) sweep(t *rapid.T) {
	m.runs = append(m.runs, sure(m.hub(t).WhatsNext(t.Context(), runner, protocol.WhatsNextRequest{Workflow: m.flow(t)})).Orders...)
}

// flow picks the instance, or one that it has called.
func (m *model) flow(t *rapid.T) string {
	ids := []string{m.id, m.id}
	for _, step := range sure(m.hubs[0].Status(t.Context(), person, m.id)).Steps {
		if step.Workflow != "" && !slices.Contains(ids, step.Workflow) {
			ids = append(ids, step.Workflow)
		}
	}
	return ids[rapid.IntRange(0, len(ids)-1).Draw(t, "flow")]
}

// begin makes first contact, and returns the order if the run is still live.
func (m *model) begin(t *rapid.T, h *hub.Hub, handout protocol.Handout) *protocol.Order {
	order := sure(h.GetOrder(t.Context(), runner, protocol.ContactRequest{RunRef: ref(handout)})).Order
	if key := (task{handout.Workflow, handout.Step, handout.Key}); order != nil && m.irreversible[handout.Def+"/"+handout.Step] {
		if other := m.began[key]; other != "" && other != order.Run {
			t.Fatalf("%v began twice", key)
		}
		if m.began[key] == "" && !m.permits[key] && !m.permits[task{key.flow, key.step, anyKey}] {
			for old := range m.began {
				if old.flow == key.flow && old.step == key.step && old.key != "" && m.replaced(t, old) {
					t.Fatalf("%v began, although it replaces %s", key, old.key)
				}
			}
		}
		m.began[key] = order.Run
	}
	return order
}

// replaced reports whether the engine, and no person or step, has retracted a task's element.
func (m *model) replaced(t *rapid.T, k task) bool {
	response, err := m.hubs[0].Artifacts(t.Context(), k.flow, k.key)
	if !allowed(response, err) {
		return false // an adoption has dropped it
	}
	a := response.Artifacts[0]
	return a.State == "retracted" && a.Reasons[len(a.Reasons)-1].By == engine.Engine
}

// advance does all that is on offer well, so that the later steps are reached too.
func (m *model) advance(t *rapid.T) {
	m.claim(t)
	h := m.hub(t)
	for _, handout := range m.runs {
		order := m.begin(t, h, handout)
		for i := 0; order != nil && i < len(order.Owes); i++ {
			req := protocol.SubmitRequest{RunRef: ref(handout), Path: order.Owes[i].Path, Value: fmt.Appendf(nil, `{"n":%d}`, len(m.runs))}
			if order.Owes[i].Collection {
				req.Members = members(rapid.IntRange(0, 3).Draw(t, "members"))
			}
			allowed(h.Submit(t.Context(), runner, req))
		}
	}
	m.runs = nil
}

func (m *model) work(t *rapid.T) {
	if len(m.runs) == 0 {
		m.claim(t)
		return
	}
	handout := m.runs[rapid.IntRange(max(len(m.runs)-3, 0), len(m.runs)-1).Draw(t, "run")]
	h, ctx, run := m.hub(t), t.Context(), ref(handout)
	owed, inputs := pick(t, "output", handout.ExpectedOutputs...).Path, []string{"o0"}
	if order := m.begin(t, h, handout); order != nil {
		inputs = append([]string{cmp.Or(order.Key, owed)}, order.Inputs...)
	}
	act := pick(t, "act", passed, passed, broken, "release", "ask", "reject", "retract", "skip", "emit", "limited", "alarm", "nothing")
	t.Log(handout.Def, handout.Step, handout.Key)
	switch act {
	case passed, broken:
		req := protocol.SubmitRequest{RunRef: run, Path: owed, Value: []byte(act)}
		if strings.HasSuffix(owed, ".sealed") {
			req.Members = members(2)
		}
		allowed(h.Submit(ctx, runner, req))
	case "release":
		allowed(h.Release(ctx, runner, protocol.ReleaseRequest{Workflow: run.Workflow, Run: run.Run}))
	case "ask":
		allowed(h.Ask(ctx, runner, protocol.AskRequest{RunRef: run, Path: owed, Question: "why?"}))
	case "reject":
		allowed(h.Reject(ctx, runner, protocol.RejectRequest{RunRef: run, Path: pick(t, "input", inputs...), Text: "no"}))
	case "retract":
		allowed(h.Retract(ctx, runner, protocol.RejectRequest{RunRef: run, Path: pick(t, "input", inputs...)}))
	case "skip":
		allowed(h.Skip(ctx, runner, protocol.RejectRequest{RunRef: run, Path: owed}))
	case "emit":
		allowed(h.Emit(ctx, runner, protocol.EmitRequest{RunRef: run, Members: members(2)}))
	case "limited":
		allowed(h.Fail(ctx, runner, protocol.FailRequest{RunRef: run, Text: "429", Limited: true}))
	case "alarm":
		allowed(h.Alarm(ctx, runner, protocol.AlarmRequest{RunRef: run, At: protocol.At(time.Now().Add(time.Minute))}))
	}
}

func (m *model) answer(t *rapid.T) {
	h, ctx, id := m.hub(t), t.Context(), m.flow(t)
	artifacts := sure(h.Artifacts(ctx, id, "")).Artifacts
	a := artifacts[rapid.IntRange(0, len(artifacts)-1).Draw(t, "artifact")]
	about, permits := protocol.RejectArtifactRequest{Workflow: id, Path: pick(t, "path", a.Path, a.Path, a.Producer)}, false
	switch pick(t, "answer", "provide", "accept", "reject", "retry", "skip", "retract", "adopt", "republish", "provide", "accept", "retry", "cancel") {
	case "provide":
		allowed(h.Provide(ctx, person, protocol.ProvideRequest{Workflow: id, Name: "in", Value: fmt.Appendf(nil, `{"dir":"d%d"}`, pick(t, "n", 0, 1))}))
	case "accept":
		allowed(h.Accept(ctx, person, protocol.AcceptRequest{Workflow: id, Path: about.Path}))
	case "reject":
		permits = allowed(h.RejectArtifact(ctx, person, about))
	case "retry":
		permits = allowed(h.Retry(ctx, person, protocol.RetryRequest{Workflow: id, Path: about.Path}))
	case "skip":
		allowed(h.SkipArtifact(ctx, person, about))
	case "retract":
		allowed(h.RetractArtifact(ctx, person, about))
	case "adopt":
		m.publish(t, slices.Index(names, sure(h.Status(ctx, person, id)).Def))
		allowed(h.Adopt(ctx, person, protocol.AdoptRequest{Workflow: id}))
	case "republish":
		m.publish(t, pick(t, "callee", 0, 1))
	case "cancel":
		allowed(h.Cancel(ctx, person, protocol.CancelRequest{Workflow: id}))
	}
	if permits {
		m.permit(t, id, a, about.Path)
	}
}

// permit records that a person has sent back a, which they named by its path or by its step.
func (m *model) permit(t *rapid.T, id string, a protocol.Artifact, named string) {
	permit := task{id, a.Producer, anyKey}
	if collection, index, suffix := workflow.SplitPath(named); suffix != "" {
		permit.key = workflow.Element(collection, index)
	}
	m.permits[permit] = true
	// What they say of a calls output reaches into other instances.
	calls := slices.ContainsFunc(sure(m.hubs[0].Status(t.Context(), person, id)).Steps, func(s protocol.StepStatus) bool {
		return s.Step == a.Producer && s.Kind == ""
	})
	for k := range m.began {
		if k == permit || (task{k.flow, k.step, anyKey}) == permit || calls && k.flow != id {
			delete(m.began, k)
		}
	}
}

func (m *model) check(t *rapid.T) {
	// One hub has the last change in its cache, and the other reads it from the store.
	var status *protocol.Status
	var views [2]string
	for i, h := range m.hubs {
		status = sure(h.Status(t.Context(), person, m.id))
		views[i] = string(sure(json.Marshal([]any{status, sure(h.Artifacts(t.Context(), m.id, "")), sure(h.Progress(t.Context(), m.id, new(hub.Cursor)))})))
		if err := h.Audit(t.Context(), m.id); err != nil {
			t.Fatal(err)
		}
	}
	if views[0] != views[1] {
		t.Fatalf("the hubs disagree:\n%s\n%s", views[0], views[1])
	}
	explained := slices.ContainsFunc(status.Steps, func(s protocol.StepStatus) bool {
		return s.Until != 0 || !slices.Contains([]protocol.StepState{protocol.StepDone, protocol.StepSkipped, protocol.StepBlocked, protocol.StepCalling}, s.State)
	})
	if !status.Done && status.State != protocol.Cancelled && !explained {
		t.Fatalf("unfinished, and no step says why: %+v\n%+v", status.Steps, status.Debts)
	}
}
