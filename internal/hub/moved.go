package hub

import (
	"slices"

	"owenwork/internal/engine"
	"owenwork/internal/hub/store"
	"owenwork/internal/workflow"
)

// moved returns the irreversible steps that have run in f or below it, and that def may have moved
// into a call, out of one or to another. A step's history stays with its instance, so nothing would hold it there.
func moved(f *store.Flow, def *workflow.Def) []string {
	var own, called []string
	for _, old := range f.Def().Steps {
		if def.Step(old.Name) == nil && successor(f.Def(), old, def) == nil && hadEffect(f, old) {
			own = append(own, callers(f)+old.Name)
		}
	}
	children := callees(f, def)
	var kept []*store.Flow
	newOwn, newCalled := false, false
	for _, step := range def.Steps {
		if step.Call == nil {
			newOwn = newOwn || step.Irreversible() && f.Def().Step(step.Name) == nil
		} else if child := children[step.Produces[0].Name]; child != nil && child.Def().Name == step.Call.Def {
			kept = append(kept, child)
		} else if old := f.Def().Step(step.Name); old == nil || old.Call == nil || old.Call.Def != step.Call.Def {
			newCalled = newCalled || callsIrreversible(def, step)
		}
	}
	for _, m := range f.Family() {
		if m == f || !descends(m, f) || m.Cancelled() || slices.ContainsFunc(kept, func(child *store.Flow) bool { return descends(m, child) }) {
			continue
		}
		for _, step := range m.Def().Steps {
			if hadEffect(m, step) {
				called = append(called, callers(m)+step.Name)
			}
		}
	}
	switch {
	case newCalled:
		return append(own, called...)
	case newOwn:
		return called
	}
	return nil
}

func hadEffect(f *store.Flow, step *workflow.Step) bool {
	return step.Irreversible() && slices.ContainsFunc(f.RunsOf(step), func(r *engine.Run) bool { return r.Live() || f.Run(r.ID).Contacted })
}

// callsIrreversible reports whether a calls step of def may lead to an irreversible one.
// A definition that was read from the store does not have its callees, so any of its calls may.
func callsIrreversible(def *workflow.Def, call *workflow.Step) bool {
	needs := def.Needs()
	i := slices.IndexFunc(needs, func(callee *workflow.Def) bool { return callee.Name == call.Call.Def })
	return i < 0 || slices.ContainsFunc(needs[i].Steps, func(step *workflow.Step) bool {
		return step.Irreversible() || step.Call != nil && callsIrreversible(def, step)
	})
}
