package hub

import (
	"slices"
	"time"

	"owenwork/internal/hub/store"
	"owenwork/internal/protocol"
)

// attend ends an operation on a family. It brings two records up to date, so that nobody has
// to load every instance to know them: what needs a person, and the family's state.
func (h *Hub) attend(tx *store.Tx, root *store.Flow) {
	for _, f := range root.Family() {
		for _, name := range unreviewed(tx, f) {
			var need protocol.StepStatus
			if rows := needs(f, name, 1, tx.Now); len(rows) > 0 {
				need = rows[0]
			}
			if tx.SetNeed(f, name, need.State) {
				announceNeed(tx, f, need)
			}
		}
	}
	// The record of a running family is not kept up, which would cost a write a step.
	if before := tx.Overview(root).State; before != protocol.Running || !surelyRunning(root) {
		summary := summarize(root, stepStatuses(root, tx.Now))
		if tx.SetOverview(root, summary); summary.State != before {
			announceState(tx, root, summary.State)
		}
	}
}

// unreviewed names the inputs and steps of f that may have come to need a person, or ceased to.
func unreviewed(tx *store.Tx, f *store.Flow) (names []string) {
	for _, input := range f.Def().Inputs {
		names = append(names, input.Name)
	}
	// A call can fail, or recover, by what happens in its child alone.
	for _, step := range append(f.TakeUnreviewed(), f.Calls()...) {
		names = append(names, step.Name)
	}
	if f.Cancelled() || f.Done() || f.Redefined() {
		names = append(names, tx.Needy(f)...)
	}
	return names
}

// needs describes what only a person can do for an input or a step of f: its own row, and those of its first n elements.
func needs(f *store.Flow, name string, n int, now time.Time) []protocol.StepStatus {
	step := f.Def().Step(name)
	switch {
	case step == nil && f.Def().Input(name) != nil && !f.Cancelled() && f.Active():
		if s, owed := inputStatus(f, name); owed {
			return []protocol.StepStatus{s}
		}
		return nil
	case step == nil || !wanted(f, step):
		return nil
	}
	s, rows := briefStatus(f, step, now), stoppedElements(f, step, n)
	if describeStopped(&s, f, step); s.State.NeedsPerson() || s.OutOfBudget() {
		return slices.Insert(rows, 0, s)
	}
	return rows
}

// surelyRunning is a quick test of what [summarize] would say. An idle trigger is on offer long before it counts as work.
func surelyRunning(root *store.Flow) bool {
	return !root.Cancelled() && !root.Done() && slices.ContainsFunc(root.Family(), func(f *store.Flow) bool {
		if f.Cancelled() || !f.Active() {
			return false
		}
		if f.Working() {
			return true
		}
		for _, step := range f.Def().Steps {
			if !step.OnIdle && f.Offers(step.Name) {
				return true
			}
		}
		return false
	})
}
