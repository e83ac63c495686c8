package hub

import (
	"context"
	"maps"
	"slices"

	"owenwork/internal/budget"
	"owenwork/internal/engine"
	"owenwork/internal/hub/store"
	"owenwork/internal/workflow"
)

// A Plan says what resuming an instance with a job would do. Its lists name steps.
type Plan struct {
	// Reused are finished, and no change reaches them.
	Reused []string
	// Edited have results, or a run, that the job's edits outdate.
	Edited []string
	// BelowInput and BelowEdit are finished terminal steps that a changed
	// input, or an edit, reaches. They would not run again.
	BelowInput, BelowEdit []string
	// Outdated are the ids of live runs that must end first, and Unsafe their irreversible steps.
	Outdated, Unsafe []string
	// Moved are irreversible steps that have run, and might again in the place that an edit has taken them to.
	Moved []string
	// Budget is the one that it would have.
	Budget budget.Amount
	// Cancelled says that there is nothing to resume.
	Cancelled bool
}

// Plan changes nothing.
func (h *Hub) Plan(ctx context.Context, id string, job Job) (Plan, error) {
	return view(ctx, h, id, func(_ *store.Tx, f *store.Flow) (plan Plan, _ error) {
		plan.Cancelled, plan.Budget = f.Cancelled(), amended(f.Budget, job.Up.Budget)
		if err := checkKeptInputs(f, job); err != nil && !plan.Cancelled {
			return plan, err
		}
		plan.Moved = moved(f, job.Def, job.callee)
		plan.add(f, job, changedInputs(f, job), nil)
		return plan, nil
	})
}

// add plans for f and its children, given the paths of f that a changed input, or an edit elsewhere, reaches.
func (plan *Plan) add(f *store.Flow, job Job, fromInputs, fromEdits []string) {
	def, prefix := job.def(f), callers(f)
	edits, kept := edited(f, def), keptChildren(f, def)
	for _, step := range edits {
		if old := f.Def().Step(step.Name); old != nil && (old.Maps() || lastRun(f, engine.Task{Step: step.Name}) != nil) {
			plan.Edited = append(plan.Edited, prefix+step.Name)
		}
	}
	belowInput, gateEdited := below(f, def, readers(def, fromInputs)), below(f, def, append(readers(def, fromEdits), edits...))
	for _, step := range def.Steps {
		if child := kept[step]; child != nil && anyEdited(child, job) {
			edits = append(edits, step)
		}
	}
	belowEdit := below(f, def, append(readers(def, fromEdits), edits...))

	for _, step := range def.Steps {
		if child := kept[step]; child != nil {
			inputsIf := func(reached bool) []string {
				if !reached {
					return nil
				}
				return slices.Sorted(maps.Keys(step.Call.Inputs))
			}
			plan.add(child, job, inputsIf(belowInput[step]), inputsIf(gateEdited[step]))
			continue
		}
		switch old := f.Def().Step(step.Name); {
		case old == nil:
		case shielded(f, old) && belowInput[step]:
			plan.BelowInput = append(plan.BelowInput, prefix+step.Name)
		case shielded(f, old) && belowEdit[step]:
			plan.BelowEdit = append(plan.BelowEdit, prefix+step.Name)
		case !belowInput[step] && !belowEdit[step] && hasResults(f, old):
			plan.Reused = append(plan.Reused, prefix+step.Name)
		}
	}
	for _, run := range outdated(f, def) {
		plan.Outdated = append(plan.Outdated, run.ID)
		if f.Def().Step(run.Step).Irreversible() {
			plan.Unsafe = append(plan.Unsafe, prefix+run.Step)
		}
	}
}

func hasResults(f *store.Flow, step *workflow.Step) bool {
	if t := tally(f, step); t != nil {
		return t.Done > 0
	}
	return built(f, step) && used(f, step)
}

func anyEdited(f *store.Flow, job Job) bool {
	return len(edited(f, job.def(f))) > 0 || slices.ContainsFunc(f.Calls(), func(step *workflow.Step) bool {
		return callee(f, step) != nil && anyEdited(callee(f, step), job)
	})
}

// checkKeptInputs refuses a value from an earlier run that its input's schema no longer takes.
func checkKeptInputs(f *store.Flow, job Job) error {
	for _, input := range job.Def.Inputs {
		if a := f.Artifact(input.Name); a != nil && a.State == engine.Green && a.Value != nil && job.Inputs[input.Name] == nil {
			if err := input.Schema.Validate(a.Value); err != nil {
				return badRequest("the value that %q has kept does not fit its new schema, so give another with --input: %v", input.Name, err)
			}
		}
	}
	return nil
}

func readers(def *workflow.Def, inputs []string) (steps []*workflow.Step) {
	for _, name := range inputs {
		steps = append(steps, def.Consumers(name)...)
	}
	return steps
}

// below returns steps, and those that a change in what they make or approve reaches.
func below(f *store.Flow, def *workflow.Def, steps []*workflow.Step) map[*workflow.Step]bool {
	reached := map[*workflow.Step]bool{}
	for i := 0; i < len(steps); i++ {
		step := steps[i]
		if reached[step] {
			continue
		}
		reached[step] = true
		outputs := step.Produces
		if step.Judge != nil {
			outputs = append(outputs, def.Output(step.Judge.Path))
		}
		if old := f.Def().Step(step.Name); old == nil || !shielded(f, old) {
			for _, output := range outputs {
				steps = append(steps, def.Readers(output)...)
			}
		}
	}
	return reached
}

// shielded reports whether a step of f has an output that no change can take back.
func shielded(f *store.Flow, step *workflow.Step) bool {
	return step.Judge == nil && slices.ContainsFunc(made(f, step), isShielded)
}
