package engine_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"owenwork/internal/engine"
	"owenwork/internal/workflow"
)

// A player applies a trace's operations, and describes the results in the trace's terms.
type player struct {
	start, now time.Time
	files      map[string]string
	defs       map[string]*workflow.Def
	instances  map[string]*engine.Instance
	runs       map[string]string // both ways between a run's name in the trace and its id
	ids        int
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
		in, err := engine.New(p.defs[op.Def], op.Provide, engine.Options{Library: func(name string) *workflow.Def { return p.defs[name] }}, p.now)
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
			return outcome(in.Accept(op.Path, op.Value, op.Terminal, p.now))
		}
		return outcome(in.Commit(run, op.Path, op.Value, op.Terminal, p.now))
	case "emit":
		before := in.Artifacts()
		result, err := outcome(in.Emit(run, op.Values, p.now))
		var created []string
		for _, a := range in.Artifacts() {
			if a.IsElement() && !slices.Contains(before, a) {
				created = append(created, a.Path)
			}
		}
		return with(result, object{"created": created}), err
	case "seal":
		if op.Value == nil {
			op.Value = []byte(`{}`)
		}
		return outcome(in.Seal(run, op.Value, p.now))
	case "retract":
		return nil, in.Retract(op.Path, op.By, op.Text, p.now)
	case "skip":
		return nil, in.Skip(op.Path, op.By, op.Text, p.now)
	case "setAlarm":
		in.SetAlarm(in.Def().Step(op.Step), p.start.Add(time.Duration(op.At)*time.Millisecond))
		return nil, nil
	case "clearAlarm":
		in.SetAlarm(in.Def().Step(op.Step), time.Time{})
		return nil, nil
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
	panic("unknown operation " + op.Op)
}

func (p *player) findChildren() {
	var find func(string, *engine.Instance)
	find = func(name string, in *engine.Instance) {
		p.instances[name] = in
		for _, step := range in.Calls() {
			if path := step.Produces[0].Name; in.Child(path) != nil {
				find(name+"/"+path, in.Child(path))
			}
		}
	}
	for name, in := range maps.Clone(p.instances) {
		find(name, in)
	}
}

// A sweep is what a tick did in an instance and the children that it descended into.
type sweep struct {
	claims   []claim
	deferred [][]string
	reaped   int
	dueAt    []int64
}

type claim struct {
	inst string
	in   *engine.Instance
	*engine.Run
}

func (p *player) tick(op operation, in *engine.Instance) object {
	var s sweep
	p.descend(&s, op, op.Inst, in)
	slices.SortFunc(s.claims, func(a, b claim) int {
		return cmp.Or(cmp.Compare(a.inst, b.inst), cmp.Compare(a.Step, b.Step), cmp.Compare(a.Key, b.Key))
	})
	orders := []object{}
	for _, c := range s.claims {
		name := fmt.Sprint("r", len(p.runs)/2+1)
		p.runs[name], p.runs[c.ID] = c.ID, name
		orders = append(orders, order(c.inst, name, c.in, c.Run))
	}
	slices.SortFunc(s.deferred, slices.Compare)
	result := with(object{"orders": orders}, object{"deferred": s.deferred, "reaped": s.reaped})
	if s.dueAt != nil {
		result["dueAt"] = slices.Min(s.dueAt)
	}
	return result
}

func (p *player) descend(s *sweep, op operation, name string, in *engine.Instance) {
	serves := func(f engine.Firing) bool {
		tags := in.Def().Step(f.Step).Capabilities
		return op.Capabilities == nil || len(tags) == 0 || slices.ContainsFunc(op.Capabilities, func(entry string) bool {
			tag, _, _ := strings.Cut(entry, ":")
			return slices.Contains(tags, tag)
		})
	}
	ticked := in.Tick(serves, func() string { p.ids++; return fmt.Sprint("id", p.ids) }, p.now)
	s.reaped += len(ticked.Reaped)
	for _, run := range ticked.Claimed {
		s.claims = append(s.claims, claim{name, in, run})
	}
	for _, d := range ticked.Deferred {
		s.deferred = append(s.deferred, []string{name, d.Step, d.Key, string(d.Why)})
	}
	for _, step := range in.Def().Steps {
		if step.OnIdle {
			s.dueAt = append(s.dueAt, in.IdleAt(step).Sub(p.start).Milliseconds())
		}
	}
	for _, step := range in.Calls() {
		path := step.Produces[0].Name
		if child := in.Child(path); child != nil && !op.Shallow && in.Awaits(path) {
			p.descend(s, op, name+"/"+path, child)
		}
	}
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
		if output := in.Def().Output(debt.Path); step.Judge == nil && output.Schema != nil {
			owed["schemaAppliesTo"] = map[bool]string{false: "value", true: "member"}[output.IsSeal()]
		}
		owes[debt.Path] = owed
	}
	order := object{
		"run": name, "inst": inst, "step": run.Step, "key": run.Key, "consumes": run.Order.Consumes, "owes": owes,
		"inputs": sorted(slices.Collect(maps.Keys(run.Order.Fingerprint))), "outputs": slices.Sorted(maps.Keys(owes)),
	}
	if step.Judge != nil {
		order["judge"] = step.Judge.Path
	} else { // owenloop gives a judge no directory
		with(order, object{"workdir": run.Order.Workdir})
	}
	if _, index, _ := workflow.SplitPath(run.Key); index >= 0 {
		order["index"] = index
	}
	for key, raw := range map[string]json.RawMessage{"spec": step.Spec, "x": step.X} {
		if raw != nil {
			order[key] = raw
		}
	}
	return with(order, object{
		"prompt": step.Prompt(inst, name, run.Key), "worker": step.Executor, "command": step.Command,
		"model": step.Model, "cause": run.Order.Cause, "capabilities": step.Capabilities,
	})
}

func (p *player) status(in *engine.Instance) object {
	debts, blocked, pending, values := object{}, object{}, object{}, object{}
	for _, a := range in.Artifacts() {
		switch task, reason := a.Task(), a.LastReason(); {
		case a.State.Debt():
			debt := with(object{"kind": reason.Kind}, object{"failedRuns": in.FailedRuns(task), "attempts": in.Attempts(task)})
			if a.Held() && reason.Kind == engine.Question {
				debt["question"] = reason.Text
			}
			if child := in.Child(a.Path); child != nil {
				count, stalled := child.Debts()
				debt["child"] = object{"done": child.Done(), "debts": count, "stalled": stalled}
			}
			debts[a.Path] = debt
		case a.State == engine.Submitted:
			pending[a.Path] = sorted(in.PendingJudges(a))
		case a.State == engine.Green && a.Value != nil:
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
		for firing := range in.Firings(step) {
			if name := strings.TrimSuffix(firing.Step+"@"+firing.Key, "@"); firing.Cause != engine.Idle && !slices.Contains(eligible, name) {
				eligible = append(eligible, name)
			}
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
