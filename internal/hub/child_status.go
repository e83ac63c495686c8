package hub

import (
	"cmp"
	"slices"
	"time"

	"owenwork/internal/hub/store"
	"owenwork/internal/protocol"
)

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
