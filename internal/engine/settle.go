package engine

import (
	"maps"
	"slices"
	"time"

	"owenwork/internal/workflow"
)

// A decision is what one pass of settle does to one artifact.
type decision struct {
	state  State
	action string
	kind   Kind
	why    string
	// refresh sets the fingerprint to the present basis, and arm wakes a handler.
	refresh bool
	arm     string
}

type decisions map[string]decision

// settle spreads a change until nothing more follows from it.
func (in *Instance) settle(now time.Time) { in.settleAt(now, false) }

// Poll is the settle in which time itself can change something: an idle evaluator is armed again.
func (in *Instance) Poll(now time.Time) { in.settleAt(now, true) }

// settleAt makes passes, each of which looks only at what the last one changed.
func (in *Instance) settleAt(now time.Time, polling bool) {
	for {
		in.createElementOutputs()
		in.noteWrite(now)

		// Deciding before applying makes the result independent of the order of paths.
		decided, groups := decisions{}, map[*workflow.Group]struct{}{}
		for path := range in.unsettled {
			if a := in.artifacts[path]; a != nil && a.output != nil {
				in.cascade(a, decided)
				groups[a.output.Group] = struct{}{}
			}
		}
		in.unsettled = nil
		for group := range groups {
			in.settleGroup(group, decided)
		}
		in.rearm(decided, now, polling)
		if len(decided) == 0 {
			return
		}
		for _, path := range slices.Sorted(maps.Keys(decided)) {
			in.apply(in.artifacts[path], decided[path], now)
		}
	}
}

func (in *Instance) createElementOutputs() {
	for i := 0; i < len(in.unborn); i++ { // creating one may add to the list
		task := in.unborn[i]
		for _, output := range in.def.Step(task.Step).Produces {
			if path := task.Key + output.Suffix; in.artifacts[path] == nil {
				in.create(path, task.Step)
			}
		}
	}
	in.unborn = nil
}

// cascade decides what a change to its basis means for a.
func (in *Instance) cascade(a *Artifact, decided decisions) {
	if a.State == Retracted || a.State == Green && a.Terminal {
		return
	}
	blocker := in.blocker(a)
	switch {
	case a.State == Skipped:
		if in.revived(a) {
			decided[a.Path] = orphan(a, decision{state: Owed, action: "reopen", kind: Structural, why: "its inputs have changed"})
		}
	case blocker != nil && blocker.State == Skipped:
		decided[a.Path] = decision{state: Skipped, action: "skip", kind: Structural, why: blocker.Path + " was skipped", refresh: true}
	case blocker != nil && blocker.State == Retracted && a.suffix != "":
		decided[a.Path] = decision{state: Retracted, action: "retract", kind: Structural, why: blocker.Path + " was retracted"}
	case a.suspended() && blocker != nil: // the verdict is not in
	case a.suspended() && in.matches(a.Fingerprint, in.basis(a)):
		decided[a.Path] = in.restore(a)
	case a.State.Debt() && !a.IsElement():
	case blocker != nil:
		switch effect := a.output.Step.Effect; {
		case effect != nil && !effect.Idempotent && effect.Pin: // a pin waits for the new value
		case a.awaitsVerdict(blocker):
			decided[a.Path] = decision{state: Rejected, action: "suspend", kind: Structural, why: blocker.Path + " is no longer green"}
		default:
			decided[a.Path] = in.invalidate(a, blocker.Path+" is no longer green")
		}
	default:
		if basis := in.basis(a); len(basis) > 0 && !in.matches(a.Fingerprint, basis) {
			decided[a.Path] = in.invalidate(a, in.moved(a.Fingerprint, basis))
		}
	}
}

// awaitsVerdict reports whether a is built on the very version of blocker that is being
// judged again, or that waits for such a verdict itself. An approval would make it good again.
func (a *Artifact) awaitsVerdict(blocker *Artifact) bool {
	return !a.State.Debt() && a.output.Step.Call == nil && a.Fingerprint[blocker.Path] == blocker.Version &&
		(blocker.State == Submitted || blocker.suspended())
}

func (a *Artifact) suspended() bool { return a.State == Rejected && a.LastReason().Action == "suspend" }

// restore gives a suspended artifact back the state that it had.
func (in *Instance) restore(a *Artifact) decision {
	d := decision{state: Green, action: "restore", kind: Structural}
	if len(in.PendingJudges(a)) > 0 {
		d.state = Submitted
	}
	return d
}

// blocker returns the first entry of a's basis, or of a calls step's gate, that is not green. It may not exist.
func (in *Instance) blocker(a *Artifact) *Artifact {
	step := a.output.Step
	state, over := &in.steps[step.Index], step.Over
	if over != nil && !a.IsElement() {
		first := workflow.Seal(over.Collection)
		if !over.Reduce {
			first = a.Task().Key + over.Suffix
		} else if i := state.elements.next(0); i >= 0 {
			first = workflow.Element(over.Collection, i) + over.Suffix
		}
		if !in.green(first) {
			return in.artifacts[first]
		}
	}
	if state.unready == 0 {
		return nil
	}
	return in.artifacts[step.Consumes[slices.IndexFunc(step.Consumes, func(path string) bool { return !in.green(path) })]]
}

// revived reports whether a skipped artifact's inputs are green, and not what they were.
func (in *Instance) revived(a *Artifact) bool {
	step := a.output.Step
	switch {
	case step.Call != nil:
		return a.lastSkip().By == Engine && in.Ready(step, "")
	case a.IsElement() && in.steps[step.Index].unready > 0, !a.IsElement() && !in.Ready(step, a.Task().Key):
		return false
	}
	basis := in.basis(a)
	return len(basis) > 0 && !in.matches(a.Fingerprint, basis)
}

func (a *Artifact) lastSkip() Reason {
	for _, reason := range slices.Backward(a.Reasons) {
		if reason.Action == "skip" {
			return reason
		}
	}
	return Reason{}
}

// invalidate decides for a built artifact whose basis has moved.
func (in *Instance) invalidate(a *Artifact, why string) decision {
	d := decision{state: Rejected, action: "reject", kind: Structural, why: why}
	switch effect := a.output.Step.Effect; {
	case effect == nil || effect.Idempotent:
	case effect.Pin:
		return decision{state: a.State, action: "pinned", kind: Structural, why: why, refresh: true, arm: effect.Handler}
	default:
		d.kind, d.why = Irreversible, "it has run before and cannot be undone, but "+why
	}
	return orphan(a, d)
}

// orphan retracts an element that d would make a debt, since no firing ever builds one again.
func orphan(a *Artifact, d decision) decision {
	if a.IsElement() {
		d.state, d.action, d.kind = Retracted, "retract", Structural
	}
	return d
}

func (in *Instance) apply(a *Artifact, d decision, now time.Time) {
	if d.refresh {
		a.Fingerprint, a.Mark = in.fingerprint(in.basis(a)), 0
	}
	in.sendBack(a, d.state, Reason{At: now, Action: d.action, Kind: d.kind, By: Engine, Text: d.why})
	if d.arm == "" {
		return
	}
	handler := in.def.Step(d.arm)
	if len(in.Outputs(handler, "")) == 0 {
		defer in.createOutputs()
	}
	for _, output := range handler.Produces {
		armed := in.artifacts[output.Name]
		if armed == nil {
			armed = in.create(output.Name, handler.Name)
		} else if armed.State != Green {
			continue
		}
		in.sendBack(armed, Owed, Reason{At: now, Action: "reopen", Kind: Structural, By: Engine, Text: a.Path + " is pinned, and " + d.why})
	}
}
