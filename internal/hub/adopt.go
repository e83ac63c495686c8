package hub

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"owenwork/internal/engine"
	"owenwork/internal/hub/store"
	"owenwork/internal/protocol"
	"owenwork/internal/workflow"
)

// Adopt moves an instance to the newest version of its workflow. What is built stays built.
func (h *Hub) Adopt(ctx context.Context, _ Principal, req protocol.AdoptRequest) (*protocol.Ack, error) {
	return h.operateOnce(ctx, req.Workflow, req.RequestID, func(tx *store.Tx, f *store.Flow) (string, error) {
		version, err := published(tx, f.Def().Name)
		if err != nil {
			return "", err
		}
		if steps := movedByAdoption(tx, f, version.Def); len(steps) > 0 {
			return "", conflict("the step %q has run and cannot be undone, and the new version's calls could make it run again; finish on this version, or start a new instance", steps[0])
		}
		return fmt.Sprintf("%s is on version %d of %s", f.ID, version.Number, version.Name), h.adopt(tx, f, version.Def)
	})
}

// movedByAdoption looks at f's whole family on the newest versions. Its flows adopt
// one at a time, and neither half of a move from one to another would show by itself.
func movedByAdoption(tx *store.Tx, f *store.Flow, def *workflow.Def) (steps []string) {
	if def.Hash() == f.Def().Hash() {
		return nil
	}
	newest := func(name string) *workflow.Def {
		version, _ := tx.Latest(name)
		return version.Def
	}
	for m := f; m != nil && steps == nil; m = m.Caller() {
		steps = moved(m, cmp.Or(newest(m.Def().Name), m.Def()), newest)
	}
	return steps
}

func (h *Hub) adopt(tx *store.Tx, f *store.Flow, def *workflow.Def) error {
	if def.Hash() == f.Def().Hash() {
		return nil
	}
	if runs := outdated(f, def); len(runs) > 0 {
		return conflict("the step %q is running, and the new version changes it; try again when it has ended", runs[0].Step)
	}
	// A step can be made irreversible while it runs, so its first contact must not stay in memory.
	for _, run := range f.Leases() {
		h.contacts.apply(f, f.Run(run.ID))
	}
	tx.WithdrawAll(f) // labels and positions may have changed
	if !def.SameRunner && len(f.Family()) == 1 {
		f.Runner = ""
	}
	for _, old := range f.Def().Steps {
		if renamed := successor(f.Def(), old, def); renamed != nil {
			f.Rename(old.Name, renamed.Name)
		}
	}
	for path, child := range callees(f, def) {
		child.Call = path
		f.Attach(path, child.Instance)
	}
	f.Adopt(def, tx.Now)
	f.Tidy(tx.Now)
	h.watchLeases(f)
	for _, m := range f.Family() {
		h.cancelIfUncalled(tx, m)
	}
	return nil
}

// successor returns the step of def that an irreversible step seems to have
// become under a new name, and that must therefore answer for its effect.
func successor(before *workflow.Def, old *workflow.Step, def *workflow.Def) *workflow.Step {
	if !old.Irreversible() || def.Step(old.Name) != nil {
		return nil
	}
	for _, step := range def.Steps {
		sameOutput := slices.ContainsFunc(old.Produces, func(o *workflow.Output) bool { return slices.Contains(outputPaths(step), o.Name) })
		if before.Step(step.Name) == nil && step.Judge == nil && (sameOutput || step.Command+step.Body != "" && step.Command == old.Command && step.Body == old.Body) {
			return step
		}
	}
	return nil
}

// callees returns the child that each calls output of def would have. A call whose output
// was renamed keeps its child, since a new one would repeat the old one's effects.
func callees(f *store.Flow, def *workflow.Def) map[string]*store.Flow {
	children := map[string]*store.Flow{}
	for _, old := range f.Calls() {
		path, child := old.Produces[0].Name, callee(f, old)
		if child == nil {
			continue
		}
		if def.Output(path) == nil {
			i := slices.IndexFunc(def.Steps, func(step *workflow.Step) bool {
				return step.Call != nil && step.Call.Def == old.Call.Def && callee(f, step) == nil && children[step.Produces[0].Name] == nil &&
					(step.Name == old.Name || def.Step(old.Name) == nil && maps.Equal(step.Call.Inputs, old.Call.Inputs))
			})
			if i >= 0 {
				path = def.Steps[i].Produces[0].Name
			}
		}
		children[path] = child
	}
	return children
}

// keptChildren returns the children that go on working under def, by the step of def that calls each.
func keptChildren(f *store.Flow, def *workflow.Def) map[*workflow.Step]*store.Flow {
	kept := map[*workflow.Step]*store.Flow{}
	for path, child := range callees(f, def) {
		if output := def.Output(path); output != nil && output.Step.Call != nil && output.Step.Call.Def == child.Def().Name {
			kept[output.Step] = child
		}
	}
	return kept
}

// outdated returns the live runs of steps that def changes or removes.
func outdated(f *store.Flow, def *workflow.Def) []*engine.Run {
	var runs []*engine.Run
	for _, run := range f.Leases() {
		if !f.Def().Step(run.Step).Same(def.Step(run.Step)) {
			runs = append(runs, run)
		}
	}
	return runs
}

// holds reports whether a is green with this value, whatever the order of its keys.
func holds(a *engine.Artifact, value json.RawMessage) bool {
	return a.State == engine.Green && engine.SameValue(a.Value, value)
}
