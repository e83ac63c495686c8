package engine_test

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	diff "github.com/google/go-cmp/cmp"

	"owenwork/internal/engine"
	"owenwork/internal/workflow"
)

// The format is described in testdata/traces/README.md.
type trace struct {
	Name     string
	Level    string
	Start    time.Time
	Features []string
	Defs     map[string]string
	Steps    []operation
}

type operation struct {
	Op, As, Def, Inst, Path, Run, By, Text string
	Outcome                                engine.Outcome
	Value                                  json.RawMessage
	Provide                                map[string]json.RawMessage
	Capabilities                           []string
	Terminal, Force                        bool
	Ms                                     int64
	Defs                                   map[string]string
	Expect                                 object
}

// An object is compared with the trace's JSON, so it has no fixed shape.
type object = map[string]any

func TestTraces(t *testing.T) {
	dir := cmp.Or(os.Getenv("OWENWORK_TRACES"), "testdata/traces")
	files, err := filepath.Glob(filepath.Join(dir, "*.json"))
	if err != nil || len(files) == 0 {
		t.Fatalf("no traces in %s: %v", dir, err)
	}
	for _, file := range files {
		if filepath.Base(file) == "invalid-defs.json" {
			t.Run("invalid-defs", func(t *testing.T) { refuseAll(t, read[[]trace](t, file)) })
			continue
		}
		trace := read[trace](t, file)
		if !slices.ContainsFunc(trace.Features, func(tag string) bool { return strings.HasPrefix(tag, "hazard.") }) {
			t.Run(trace.Name, func(t *testing.T) { replay(t, trace) })
		}
	}
}

func read[T any](t *testing.T, file string) (v T) {
	t.Helper()
	data, err := os.ReadFile(file)
	if err == nil {
		err = json.Unmarshal(data, &v)
	}
	if err != nil {
		t.Fatalf("%s: %v", file, err)
	}
	return v
}

func load(files map[string]string) (map[string]*workflow.Def, error) {
	dir := fstest.MapFS{}
	for name, text := range files {
		dir[name] = &fstest.MapFile{Data: []byte(text)}
	}
	return workflow.LoadDirLenient(dir)
}

func refuseAll(t *testing.T, samples []trace) {
	for _, sample := range samples {
		t.Run(sample.Name, func(t *testing.T) {
			if _, err := load(sample.Defs); err == nil {
				t.Error("it loaded")
			}
		})
	}
}

func replay(t *testing.T, trace trace) {
	p := &player{now: trace.Start, files: map[string]string{}, instances: map[string]*engine.Instance{}, runs: map[string]string{}}
	if err := p.publish(trace.Defs); err != nil {
		if strings.Contains(err.Error(), "not supported yet") {
			unsupported(t, trace, err)
		}
		t.Fatal(err)
	}
	views := map[string]object{}
	for i, op := range trace.Steps {
		got, err := p.apply(op)
		if errors.Is(err, errors.ErrUnsupported) {
			unsupported(t, trace, err)
		}
		if err != nil {
			got = object{"error": true}
		}
		fold(views, op.Expect["after"])
		delete(op.Expect, "after")
		if d := diff.Diff(op.Expect, normal(t, got)); d != "" {
			t.Fatalf("step %d, %s %s: error %v; result (-want +got):\n%s", i, op.Op, op.Path, err, d)
		}
		// A restored instance derives everything afresh, so it checks the running one's bookkeeping.
		live, restored := object{}, object{}
		for name, in := range p.instances {
			live[name] = p.view(in)
			restored[name] = p.view(engine.Restore(in.Def(), in.Artifacts(), in.Runs(), engine.Options{}))
		}
		for _, got := range []object{live, restored} {
			if d := diff.Diff(normal(t, views), normal(t, got)); d != "" {
				t.Fatalf("step %d, %s %s: instances (-want +got):\n%s", i, op.Op, op.Path, d)
			}
		}
	}
}

// unsupported passes over a trace that needs more than the core of the language.
func unsupported(t *testing.T, trace trace, err error) {
	t.Helper()
	if trace.Level == "core" {
		t.Fatal(err)
	}
	t.Skip(err)
}

func fold(views map[string]object, after any) {
	changes, _ := after.(object)
	for name, change := range changes {
		if views[name] == nil {
			views[name] = object{"state": object{}}
		}
		for field, value := range change.(object) {
			if field == "state" {
				maps.Copy(views[name]["state"].(object), value.(object))
			} else {
				views[name][field] = value
			}
		}
	}
}

// normal returns v as it would be read from JSON.
func normal(t *testing.T, v any) object {
	t.Helper()
	result := object{}
	data, err := json.Marshal(v)
	if err == nil && string(data) != "null" {
		err = json.Unmarshal(data, &result)
	}
	if err != nil {
		t.Fatal(err)
	}
	return result
}

type player struct {
	now       time.Time
	files     map[string]string
	defs      map[string]*workflow.Def
	instances map[string]*engine.Instance
	runs      map[string]string // both ways between a run's name in the trace and its id
	ids       int
}

func (p *player) publish(files map[string]string) (err error) {
	maps.Copy(p.files, files)
	p.defs, err = load(p.files)
	return err
}

func (p *player) apply(op operation) (object, error) {
	switch op.Op {
	case "advance":
		p.now = p.now.Add(time.Duration(op.Ms) * time.Millisecond)
		return nil, nil
	case "publish":
		return nil, p.publish(op.Defs)
	case "create":
		if p.defs[op.Def] == nil {
			return nil, engine.ErrNotFound
		}
		in, err := engine.New(p.defs[op.Def], op.Provide, engine.Options{}, p.now)
		if err == nil {
			p.instances[op.As] = in
		}
		return nil, err
	}

	in, run := p.instances[op.Inst], p.runs[op.Run]
	if in == nil {
		return nil, engine.ErrNotFound
	}
	outcome := func(result engine.Result, err error) (object, error) { return object{"outcome": result.Verdict}, err }
	switch op.Op {
	case "provide":
		return nil, in.Provide(op.Path, op.Value, p.now)
	case "tick":
		return p.tick(op, in), nil
	case "green":
		if op.Run == engine.Human {
			return object{"outcome": engine.Greened}, in.Accept(op.Path, op.Value, op.Terminal, p.now)
		}
		return outcome(in.Commit(run, op.Path, op.Value, op.Terminal, p.now))
	case "close":
		return nil, in.Close(run, op.Outcome, p.now)
	case "heartbeat":
		return nil, in.Heartbeat(run, p.now)
	case "reject":
		return outcome(in.Reject(op.Path, op.By, op.Text, p.now))
	case "retry":
		return nil, in.Retry(op.Path, op.By, op.Text, p.now)
	case "ask":
		return nil, in.Hold(op.Path, op.By, engine.Question, op.Text, p.now)
	case "reap":
		leases := [][]string{}
		for _, run := range in.Reap(op.Force, p.now) {
			leases = append(leases, []string{p.runs[run.ID], string(run.Lapse)})
		}
		slices.SortFunc(leases, slices.Compare)
		return object{"leases": leases}, nil
	case "adopt":
		in.Adopt(p.defs[in.Def().Name], p.now)
		return nil, nil
	case "status":
		return p.status(in), nil
	}
	return nil, fmt.Errorf("%s: %w", op.Op, errors.ErrUnsupported)
}

func (p *player) tick(op operation, in *engine.Instance) object {
	serves := func(f engine.Firing) bool {
		tags := in.Def().Step(f.Step).Capabilities
		return op.Capabilities == nil || len(tags) == 0 || slices.ContainsFunc(op.Capabilities, func(entry string) bool {
			tag, _, _ := strings.Cut(entry, ":")
			return slices.Contains(tags, tag)
		})
	}
	sweep := in.Tick(serves, func() string { p.ids++; return fmt.Sprint("id", p.ids) }, p.now)

	slices.SortFunc(sweep.Claimed, func(a, b *engine.Run) int { return cmp.Or(cmp.Compare(a.Step, b.Step), cmp.Compare(a.Key, b.Key)) })
	orders := []object{}
	for _, run := range sweep.Claimed {
		name := fmt.Sprint("r", len(p.runs)/2+1)
		p.runs[name], p.runs[run.ID] = run.ID, name
		orders = append(orders, order(op.Inst, name, in, run))
	}
	var deferred [][]string
	for task, why := range sweep.Deferred {
		deferred = append(deferred, []string{op.Inst, task.Step, task.Key, string(why)})
	}
	slices.SortFunc(deferred, slices.Compare)
	return with(object{"orders": orders}, object{"deferred": deferred, "reaped": len(sweep.Reaped)})
}

func order(inst, name string, in *engine.Instance, run *engine.Run) object {
	step := in.Def().Step(run.Step)
	owes := object{}
	for _, debt := range run.Order.Owes {
		var reasons [][]string
		for _, r := range in.Artifact(debt.Path).Reasons[:debt.Reasons] {
			reason := []string{r.Action, string(r.Kind), r.By}
			if r.By != engine.Engine {
				reason = append(reason, r.Text)
			}
			reasons = append(reasons, reason)
		}
		owed := with(object{"version": debt.Version}, object{"reasons": reasons})
		if step.Judge == nil && in.Def().Output(debt.Path).Schema != nil {
			owed["schemaAppliesTo"] = "value"
		}
		owes[debt.Path] = owed
	}
	order := object{
		"run": name, "inst": inst, "step": run.Step, "key": run.Key, "consumes": run.Order.Consumes, "owes": owes,
		"inputs": sorted(slices.Collect(maps.Keys(run.Order.Fingerprint))), "outputs": slices.Sorted(maps.Keys(owes)),
	}
	if step.Judge != nil {
		order["judge"] = step.Judge.Path
	}
	for key, raw := range map[string]json.RawMessage{"spec": step.Spec, "x": step.X} {
		if raw != nil {
			order[key] = raw
		}
	}
	return with(order, object{
		"prompt": step.Prompt(inst, name, run.Key), "worker": step.Executor, "command": step.Command,
		"model": step.Model, "workdir": step.Workdir, "capabilities": step.Capabilities,
	})
}

func (p *player) status(in *engine.Instance) object {
	debts, blocked, pending, values := object{}, object{}, object{}, object{}
	for _, a := range in.Artifacts() {
		switch task, reason := (engine.Task{Step: a.Producer}), a.LastReason(); {
		case a.State.Debt():
			debt := with(object{"kind": reason.Kind}, object{"failedRuns": in.FailedRuns(task), "attempts": in.Attempts(task)})
			if a.Held() && reason.Kind == engine.Question {
				debt["question"] = reason.Text
			}
			debts[a.Path] = debt
		case a.State == engine.Submitted:
			pending[a.Path] = sorted(in.PendingJudges(a))
		case a.Value != nil:
			values[a.Path] = a.Value
		}
	}
	for _, step := range in.Def().Steps {
		with(blocked, object{step.Name: sorted(in.BlockedOn(step))})
	}
	drift := p.defs[in.Def().Name].Hash() != in.Def().Hash()
	return with(object{}, object{"debts": debts, "blocked": blocked, "pending": pending, "values": values, "defDrift": drift})
}

func (p *player) view(in *engine.Instance) object {
	state := object{}
	var eligible, stalled, inFlight []string
	for _, a := range in.Artifacts() {
		state[a.Path] = []any{a.State, a.Version, a.JudgmentRejects, a.SchemaRejects}
		if in.Stalled(a) {
			stalled = append(stalled, a.Path)
		}
	}
	for _, step := range in.Def().Steps {
		for _, firing := range in.Firings(step) {
			eligible = append(eligible, strings.TrimSuffix(firing.Step+"@"+firing.Key, "@"))
		}
	}
	for _, run := range in.Leases() {
		inFlight = append(inFlight, p.runs[run.ID])
	}
	return object{"state": state, "done": in.Done(), "eligible": sorted(eligible), "stalled": sorted(stalled), "inFlight": sorted(inFlight)}
}

// with adds to o the optional fields that are not empty, zero or false.
func with(o, optional object) object {
	for key, value := range optional {
		if data, _ := json.Marshal(value); !slices.Contains([]string{`null`, `""`, `0`, `false`, `[]`, `{}`}, string(data)) {
			o[key] = value
		}
	}
	return o
}

func sorted(list []string) []string {
	list = append([]string{}, list...)
	slices.Sort(list)
	return list
}
