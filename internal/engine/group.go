package engine

import (
	"slices"

	"owenwork/internal/workflow"
)

// winner returns the green member of an exclusive group that shuts a out, or nil.
func (in *Instance) winner(a *Artifact) *Artifact {
	if a.output == nil || a.output.Group == nil || !a.output.Group.Exclusive {
		return nil
	}
	for _, path := range a.output.Group.Of {
		if path != a.Path && in.green(path) {
			return in.artifacts[path]
		}
	}
	return nil
}

// settleGroup skips the losers of an exclusive group, and brings them back when it has no winner.
func (in *Instance) settleGroup(group *workflow.Group, decided decisions) {
	if group == nil || !group.Exclusive {
		return
	}
	for _, path := range group.Of {
		a := in.artifacts[path]
		if a == nil {
			continue
		}
		switch winner := in.winner(a); {
		case winner != nil && a.State.outstanding():
			decided[path] = decision{state: Skipped, action: "skip", kind: Exclusive, why: winner.Path + " was chosen", refresh: true}
		case winner == nil && a.State == Skipped && a.lastSkip().Kind == Exclusive:
			decided[path] = decision{state: Owed, action: "reopen", kind: Structural, why: "no member of " + group.Name + " is green"}
		}
	}
}

// excused counts the debts that do not keep the instance from being done: the
// rest of a satisfied atLeastOne group, and what waits for an idleness that need never come.
func (in *Instance) excused() (n int) {
	for _, step := range in.optional {
		if in.waitsForIdle(step) {
			n += in.steps[step.Index].debts
		}
	}
	for _, group := range in.atLeastOne {
		for _, path := range group.Of {
			a := in.artifacts[path]
			n += count(a != nil && a.State == Owed && slices.ContainsFunc(group.Of, in.green) && !in.waitsForIdle(a.output.Step))
		}
	}
	return n
}

func (in *Instance) waitsForIdle(step *workflow.Step) bool {
	switch {
	case !slices.Contains(in.optional, step):
		return false
	case !step.Maps():
		return step.Evaluator() || !in.Ready(step, "")
	}
	source := in.def.Output(workflow.Element(step.Over.Collection, 0) + step.Over.Suffix)
	return in.steps[step.Index].unready > 0 || step.Over.Suffix != "" && source != nil && in.waitsForIdle(source.Step)
}
