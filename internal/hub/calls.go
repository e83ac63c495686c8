package hub

import (
	"cmp"
	"slices"
	"time"

	"owenwork/internal/hub/store"
	"owenwork/internal/protocol"
	"owenwork/internal/workflow"
)

// callee returns the child of a calls step, or nil.
func callee(f *store.Flow, step *workflow.Step) *store.Flow {
	if step.Call == nil {
		return nil
	}
	return f.Callee(step.Produces[0].Name)
}

// callers returns the names of the steps through which f was called, each with a slash after it.
func callers(f *store.Flow) string {
	if f.Call == "" {
		return ""
	}
	return callers(f.Caller()) + f.Caller().Def().Output(f.Call).Step.Name + "/"
}

func descends(f, from *store.Flow) bool { return f != nil && (f == from || descends(f.Caller(), from)) }

// childStatuses describes a called flow's steps as its caller lists them, under name.
func childStatuses(child *store.Flow, name string, now time.Time) []protocol.StepStatus {
	rows := stepStatuses(child, now)
	for i, row := range rows {
		rows[i].Workflow, rows[i].Step = cmp.Or(row.Workflow, child.ID), name+"/"+row.Step
	}
	return rows
}

// cleanUps is [droppedCleanUps] for f and all that it calls.
func cleanUps(f *store.Flow, prefix string, now time.Time) (rows []protocol.StepStatus) {
	for _, step := range f.Calls() {
		if child := callee(f, step); child != nil {
			rows = append(rows, cleanUps(child, prefix+step.Name+"/", now)...)
		}
	}
	return append(rows, droppedCleanUps(f, prefix, now)...)
}

// droppedCleanUps describes the unfinished onCancel steps of the children that f no longer calls.
func droppedCleanUps(f *store.Flow, prefix string, now time.Time) (rows []protocol.StepStatus) {
	for _, m := range f.Family() {
		if m.Parent == f.ID && m.Call == "" {
			rows = append(rows, childStatuses(m, prefix+m.Def().Name, now)...)
		}
	}
	return slices.DeleteFunc(rows, func(s protocol.StepStatus) bool {
		return slices.Contains([]protocol.StepState{protocol.StepDone, protocol.StepSkipped, protocol.StepBlocked, protocol.StepCalling, protocol.StepInput}, s.State)
	})
}
