package hub

import (
	"slices"

	"owenwork/internal/engine"
	"owenwork/internal/hub/store"
	"owenwork/internal/workflow"
)

// A library returns the new version of a called workflow, or nil.
type library func(name string) *workflow.Def

// moved returns the irreversible steps that have run in f or below it, and that def and the new versions
// of its callees may have moved to another instance. A step's history stays behind, so nothing would hold it there.
func moved(f *store.Flow, def *workflow.Def, versions library) (steps []string) {
	m := moves{library: versions, seen: map[string]bool{}}
	m.compare(f, def)
	for _, d := range m.departures {
		if slices.ContainsFunc(m.arrivals, func(at *store.Flow) bool { return at != d.from }) {
			steps = append(steps, callers(d.from)+d.step.Name)
		}
	}
	return steps
}

// moves gathers where irreversible steps leave a family of flows, and where they come to it.
type moves struct {
	library    library
	departures []departure
	// arrivals has the flows that gain one, and nil for a child that has yet to be started.
	arrivals []*store.Flow
	seen     map[string]bool // the workflows that have been searched for one
}

type departure struct {
	from *store.Flow
	step *workflow.Step
}

func (m *moves) compare(f *store.Flow, def *workflow.Def) {
	for _, old := range f.Def().Steps {
		heir := def.Step(old.Name)
		if heir == nil {
			heir = successor(f.Def(), old, def)
		}
		if hadEffect(f, old) && !old.Same(heir) && (heir == nil || !heir.Irreversible()) {
			m.departures = append(m.departures, departure{f, old})
		}
	}
	kept := keptChildren(f, def)
	for _, step := range def.Steps {
		switch old, child := f.Def().Step(step.Name), kept[step]; {
		case child != nil && m.library(step.Call.Def) != nil:
			m.compare(child, m.library(step.Call.Def))
		case child == nil && step.Call != nil && m.leadsToEffect(step.Call.Def):
			m.arrivals = append(m.arrivals, nil)
		case step.Irreversible() && !step.Same(old) && (old == nil || !old.Irreversible()):
			m.arrivals = append(m.arrivals, f)
		}
	}
	for _, step := range f.Calls() {
		child := callee(f, step)
		if child != nil && !slices.ContainsFunc(def.Steps, func(step *workflow.Step) bool { return kept[step] == child }) {
			m.drop(child)
		}
	}
}

// drop is for a child that is no longer called.
func (m *moves) drop(f *store.Flow) {
	for _, step := range f.Def().Steps {
		if child := callee(f, step); child != nil {
			m.drop(child)
		} else if hadEffect(f, step) {
			m.departures = append(m.departures, departure{f, step})
		}
	}
}

// leadsToEffect reports whether a new call of a workflow would reach an irreversible step. It
// searches each workflow once, since one arrival is enough and published calls can form a cycle.
func (m *moves) leadsToEffect(name string) bool {
	if m.seen[name] {
		return false
	}
	m.seen[name] = true
	def := m.library(name)
	return def == nil || slices.ContainsFunc(def.Steps, func(step *workflow.Step) bool {
		return step.Irreversible() || step.Call != nil && m.leadsToEffect(step.Call.Def)
	})
}

func hadEffect(f *store.Flow, step *workflow.Step) bool {
	return step.Irreversible() && slices.ContainsFunc(f.RunsOf(step), func(r *engine.Run) bool { return r.Live() || f.Run(r.ID).Contacted })
}
