package engine

import (
	"slices"
	"time"

	"owenwork/internal/workflow"
)

// Adopt pins the instance to def. New outputs appear and changed bases
// cascade, but inputs and leftover artifacts wait for [Instance.Tidy].
func (in *Instance) Adopt(def *workflow.Def, now time.Time) {
	in.affect(in.def.Steps...)
	in.pin(def, now)
}

func (in *Instance) pin(def *workflow.Def, now time.Time) {
	in.reindex(def)
	for path := range in.artifacts {
		mark(&in.unsettled, path)
	}
	in.affect(def.Steps...)
	in.createOutputs()
	in.written = in.written || in.clock.WrittenAt.IsZero()
	in.settle(now)
}

// createOutputs makes those that are missing. A handler's wait until it is armed,
// and so do those below it, which could otherwise be owed for ever.
func (in *Instance) createOutputs() {
	unarmed := slices.DeleteFunc(slices.Clone(in.def.Steps), func(step *workflow.Step) bool {
		return !step.Handler || len(in.Outputs(step, "")) > 0
	})
	dormant := make([]bool, len(in.def.Steps))
	for _, step := range in.def.Below(unarmed) {
		dormant[step.Index] = true
	}
	for _, step := range in.def.Steps {
		for _, output := range step.Produces {
			if in.artifacts[output.Name] == nil && output.Suffix == "" && !step.Handler && !dormant[step.Index] {
				in.create(output.Name, step.Name)
			}
		}
	}
}

// Tidy removes what an adoption leaves that could keep the instance from ever
// finishing: missing inputs, artifacts that nothing produces, children that
// nothing calls, and submissions whose last pending judge is gone.
func (in *Instance) Tidy(now time.Time) {
	for _, input := range in.def.Inputs {
		if in.artifacts[input.Name] == nil {
			in.seed(in.create(input.Name, input.Producer), input, nil)
		}
	}
	for _, a := range in.Artifacts() {
		input, output := in.def.Input(a.Path), a.output
		switch {
		case output != nil && a.Producer != output.Step.Name:
			a.Producer = output.Step.Name
			in.set(a, a.State)
		case input != nil && a.Producer != input.Producer:
			a.Producer = input.Producer
			if in.set(a, a.State); a.State != Green {
				in.seed(a, input, nil)
			}
		case input == nil && output == nil:
			in.drop(a)
		}
		if output != nil && a.State == Submitted {
			in.promote(a)
		}
	}
	for path, child := range in.children {
		if output := in.def.Output(path); output == nil || output.Step.Call == nil || output.Step.Call.Def != child.def.Name {
			delete(in.children, path)
			child.parent = nil
		}
	}
	in.reindex(in.def)
	in.settle(now)
}

func (in *Instance) drop(a *Artifact) {
	delete(in.artifacts, a.Path)
	delete(in.changes.Artifacts, a)
	in.changes.Dropped = append(in.changes.Dropped, a.Path)
}

// Rename gives the runs of a step, none of which is live, to the step that replaces it.
func (in *Instance) Rename(from, to string) {
	runs := in.runs
	in.runs = nil
	clear(in.history)
	clear(in.byStep)
	clear(in.paced)
	clear(in.open)
	for _, run := range runs {
		if run.Step == from {
			run.Step = to
			mark(&in.changes.Runs, run)
		}
		in.addRun(run)
	}
}
