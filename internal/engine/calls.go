package engine

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"time"

	"owenwork/internal/workflow"
)

// maxDepth ends a cycle of calls, which publishing one workflow after another can make.
const maxDepth = 64

// Attach makes child the instance that builds the calls output at path.
func (in *Instance) Attach(path string, child *Instance) {
	if child.parent == in {
		delete(in.children, child.call)
	}
	child.parent, child.call = in, path
	put(&in.children, path, child)
}

// Child returns the instance that builds the calls output at path, or nil.
func (in *Instance) Child(path string) *Instance { return in.children[path] }

// Calls returns the definition's calls steps.
func (in *Instance) Calls() []*workflow.Step { return in.calls }

// Result returns the artifact that a called instance gives its caller, or nil.
func (in *Instance) Result() *Artifact {
	if result := in.def.Result(); result != nil {
		return in.artifacts[result.Name]
	}
	return nil
}

// Awaits reports whether the calls output at path is owed and its gate is green.
func (in *Instance) Awaits(path string) bool {
	a := in.artifacts[path]
	return a != nil && a.State == Owed && a.output != nil && in.Ready(a.output.Step, "")
}

// Active reports whether the instance's work is wanted: it has no caller, or an active one that awaits it.
func (in *Instance) Active() bool {
	return in.parent == nil || in.parent.Awaits(in.call) && in.parent.Active()
}

// Debts counts the instance's debts, and reports whether any is stalled, here or in a child that builds one.
func (in *Instance) Debts() (n int, stalled bool) {
	for _, a := range in.artifacts {
		if !a.State.Debt() {
			continue
		}
		n, stalled = n+1, stalled || in.Stalled(a)
		if child := in.children[a.Path]; child != nil && !stalled {
			_, stalled = child.Debts()
		}
	}
	return n, stalled
}

func (in *Instance) tellParent(now time.Time) {
	if in.parent != nil {
		in.parent.Maintain(now)
	}
}

// Maintain starts the children that are due, gives them what has changed in
// their gates, and takes their results. It reports whether it changed anything.
func (in *Instance) Maintain(now time.Time) (changed bool) {
	for _, step := range in.calls {
		a := in.artifacts[step.Produces[0].Name]
		if a == nil || !in.Ready(step, "") {
			continue
		}
		gate := in.fingerprint(step.Consumes)
		if a.refusedAt(gate) {
			continue
		}
		fed, err := in.feed(step, now)
		if err != nil {
			in.refuseCall(a, gate, err, now)
		}
		if err != nil || in.mirror(a, gate, now) {
			in.settle(now)
			changed = true
		}
		changed = changed || fed
	}
	return changed
}

// refusedAt reports whether a calls output's child has refused exactly this gate.
func (a *Artifact) refusedAt(gate Fingerprint) bool {
	return a.State == Rejected && a.Mark == 0 && maps.Equal(a.Fingerprint, gate)
}

// Unstick frees the calls outputs that [Instance.Maintain] would leave for ever:
// one that was taken back, or refused on a gate that has since moved; one
// that was retried although its child has nothing to redo; and one that is
// itself a result, and was rejected. It reports whether it changed anything.
func (in *Instance) Unstick(now time.Time) (changed bool) {
	for _, step := range in.calls {
		a := in.artifacts[step.Produces[0].Name]
		if a == nil || !a.State.Debt() || a.Held() || !in.Ready(step, "") || a.refusedAt(in.fingerprint(step.Consumes)) {
			continue
		}
		child, reason := in.children[a.Path], a.LastReason()
		switch built := child != nil && child.Result() != nil && child.Result().State == Green; {
		case a.State == Rejected && reason.Kind == Judgment && built:
			in.passDown(a, reason.By, reason.Text, now)
		case a.State == Rejected || built && a.Mark >= child.Result().Version:
			a.Mark = 0
			in.sendBack(a, Owed, Reason{At: now, Action: "reopen", Kind: Structural, By: Engine, Text: "its inputs are ready"})
			in.settle(now)
		default:
			continue
		}
		changed = true
	}
	return changed
}

// unfed returns the values of a calls step's gate that its child does not have yet.
func (in *Instance) unfed(step *workflow.Step) map[string]json.RawMessage {
	child, values := in.children[step.Produces[0].Name], map[string]json.RawMessage{}
	for input, source := range step.Call.Inputs {
		value := in.artifacts[source].Value
		if value != nil && (child == nil || child.artifacts[input] == nil || !SameValue(child.artifacts[input].Value, value)) {
			values[input] = value
		}
	}
	return values
}

// lagging reports whether the instance's caller has newer inputs for it, which would void any work begun now.
func (in *Instance) lagging() bool {
	return in.parent != nil && in.parent.Awaits(in.call) && len(in.parent.unfed(in.parent.def.Output(in.call).Step)) > 0
}

// feed starts a calls step's child, or provides the values that it lacks.
func (in *Instance) feed(step *workflow.Step, now time.Time) (changed bool, err error) {
	child, values := in.children[step.Produces[0].Name], in.unfed(step)
	if child == nil {
		return true, in.spawn(step, values, now)
	}
	names := slices.Sorted(maps.Keys(values))
	for _, name := range names {
		input := child.def.Input(name)
		if input == nil || child.artifacts[name] == nil {
			return false, fmt.Errorf("%s, as it was started, has no input %q", child.def.Name, name)
		}
		if err := check(input.Schema, input.Name, values[name]); err != nil {
			return false, err
		}
	}
	for _, name := range names {
		child.store(child.artifacts[name], Green, values[name])
	}
	if len(names) > 0 {
		child.settle(now)
		child.Maintain(now)
	}
	return len(names) > 0, nil
}

func (in *Instance) spawn(step *workflow.Step, values map[string]json.RawMessage, now time.Time) error {
	depth := 1
	for ancestor := in.parent; ancestor != nil; ancestor = ancestor.parent {
		depth++
	}
	def := in.options.Library(step.Call.Def)
	switch {
	case depth > maxDepth:
		return fmt.Errorf("calls are nested more than %d deep", maxDepth)
	case def == nil || def.Result() == nil:
		return fmt.Errorf("there is no workflow %q with exactly one output", step.Call.Def)
	}
	for _, name := range slices.Sorted(maps.Keys(step.Call.Inputs)) {
		if def.Input(name) == nil {
			return fmt.Errorf("%s no longer has the input %q", def.Name, name)
		}
	}
	child, err := New(def, values, in.options, now)
	if err == nil {
		in.Attach(step.Produces[0].Name, child)
	}
	return err
}

func (in *Instance) refuseCall(a *Artifact, gate Fingerprint, err error, now time.Time) {
	reason := Reason{At: now, Action: "reject", Kind: Structural, By: Engine, Text: err.Error()}
	if errors.Is(err, ErrInvalid) {
		reason.Action, reason.Kind = "schema-reject", Validation
		a.SchemaRejects++
	}
	a.Fingerprint, a.Mark = gate, 0
	in.sendBack(a, Rejected, reason)
}

// mirror brings a calls output into line with its child, and reports whether that changed it.
func (in *Instance) mirror(a *Artifact, gate Fingerprint, now time.Time) (changed bool) {
	if a.State == Rejected {
		return false
	}
	child := in.children[a.Path]
	result := child.Result()
	usable := result != nil && result.State == Green
	switch {
	case usable && child.Done():
		if a.Mark < result.Version && (a.State != Green || !SameValue(a.Value, result.Value)) {
			in.store(a, Green, result.Value)
			a.Fingerprint, a.Mark, changed = gate, result.Version, true
		}
	case a.State == Green:
		if usable {
			a.Mark = 0
		}
		in.sendBack(a, Owed, Reason{At: now, Action: "reopen", Kind: Structural, By: Engine, Text: child.def.Name + " has work to do again"})
		changed = true
	}
	return changed
}

// forward passes the reject of a calls output on to its child's result.
func (in *Instance) forward(a *Artifact, by, text string, now time.Time) (Result, error) {
	if child := in.children[a.Path]; a.State != Green || child == nil || child.Result() == nil {
		return Result{}, refuse(ErrState, "%q has no result from %s to reject", a.Path, a.output.Step.Call.Def)
	}
	in.passDown(a, by, text, now)
	in.Maintain(now)
	return Result{Verdict: SentBack}, nil
}

func (in *Instance) passDown(a *Artifact, by, text string, now time.Time) {
	child := in.children[a.Path]
	child.reject(child.Result(), "parent:"+by, text, now)
	a.Mark = child.Result().Version
	in.sendBack(a, Owed, Reason{At: now, Action: "reopen", Kind: Structural, By: Engine, Text: "its result was rejected"})
	in.settle(now)
}

// SameValue reports whether two values are equal, whatever the order of their keys.
func SameValue(a, b json.RawMessage) bool {
	parse := func(data []byte) (v any) {
		decoder := json.NewDecoder(bytes.NewReader(data))
		decoder.UseNumber()
		_ = decoder.Decode(&v) // a value is valid, or absent
		return v
	}
	return bytes.Equal(a, b) || reflect.DeepEqual(parse(a), parse(b))
}
