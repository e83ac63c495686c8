package hub

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"owenwork/internal/budget"
	"owenwork/internal/engine"
	"owenwork/internal/hub/store"
	"owenwork/internal/protocol"
	"owenwork/internal/workflow"
)

// A Job is what `up` was asked to run. Its Inputs have passed [CheckInputs].
type Job struct {
	Def    *workflow.Def
	Inputs map[string]json.RawMessage
	Up     protocol.Up
}

// def returns the job's version of the workflow that f runs, or f's own if the job has none.
func (job Job) def(f *store.Flow) *workflow.Def {
	if f.Parent == "" {
		return job.Def
	}
	if def := job.callee(f.Def().Name); def != nil && !f.Cancelled() {
		return def
	}
	return f.Def()
}

// callee is the job's [library].
func (job Job) callee(name string) *workflow.Def {
	for _, def := range job.Def.Needs() {
		if def.Name == name {
			return def
		}
	}
	return nil
}

// keep stores the job's definitions, and returns the hashes of those that it may call.
func (job Job) keep(tx *store.Tx) *map[string]string {
	tx.Keep(job.Def)
	hashes := map[string]string{}
	for _, def := range job.Def.Needs() {
		tx.Keep(def)
		hashes[def.Name] = def.Hash()
	}
	return &hashes
}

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

// callee returns the child of a calls step, or nil.
func callee(f *store.Flow, step *workflow.Step) *store.Flow {
	if step.Call == nil {
		return nil
	}
	return f.Callee(step.Produces[0].Name)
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

// edited returns the steps of def that are new, or not what the flow ran.
func edited(f *store.Flow, def *workflow.Def) []*workflow.Step {
	if def.Hash() == f.Def().Hash() {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(def.Steps), func(step *workflow.Step) bool { return step.Same(f.Def().Step(step.Name)) })
}

func changedInputs(f *store.Flow, job Job) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(job.Inputs)), func(name string) bool {
		return f.Artifact(name) != nil && holds(f.Artifact(name), job.Inputs[name])
	})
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

func isShielded(a *engine.Artifact) bool { return a.State == engine.Green && a.Terminal }

// Resume moves an instance to the job's definition and inputs, and has edited
// steps run again, with those that failed or stalled before since. Questions
// and irreversible steps go on waiting for a person.
func (h *Hub) Resume(ctx context.Context, id string, job Job, since time.Time) error {
	_, err := h.operate(ctx, id, func(tx *store.Tx, f *store.Flow) (string, error) {
		f.Up, f.Library = job.Up, job.keep(tx)
		f.Budget = amended(f.Budget, job.Up.Budget)
		for _, m := range f.Family() {
			if m.Cancelled() {
				continue
			}
			edits := edited(m, job.def(m))
			if err := h.adopt(tx, m, job.def(m)); err != nil {
				return "", err
			}
			for _, step := range edits {
				step = m.Def().Step(step.Name)
				rerun(m, step, tx.Now, func(a *engine.Artifact) bool {
					return a.State != engine.Owed && a.State != engine.Retracted && !isShielded(a) && (!a.Held() || failed(m, a))
				})
			}
			rerunFailed(m, since, tx.Now)
		}
		for _, name := range changedInputs(f, job) {
			must(f.Provide(name, job.Inputs[name], tx.Now))
		}
		return "", nil
	})
	return err
}

func rerunFailed(f *store.Flow, since, now time.Time) {
	for _, step := range f.Def().Steps {
		match := func(a *engine.Artifact) bool {
			refused := step.Call != nil && a.State == engine.Rejected && f.Ready(step, "")
			return (refused || failed(f, a)) && a.LastReason().At.Before(since)
		}
		if step.Judge != nil {
			cause := heldJudge(f, step)
			asked := cause != nil && cause.Setback != nil && cause.Setback.Kind == store.Asked
			match = func(*engine.Artifact) bool { return cause != nil && !asked && cause.EndedAt.Before(since) }
		}
		rerun(f, step, now, match)
	}
}

// rerun has a step make, or judge, those of its artifacts that match again.
func rerun(f *store.Flow, step *workflow.Step, now time.Time, match func(*engine.Artifact) bool) {
	for _, a := range made(f, step) {
		if !match(a) {
			continue
		}
		if !step.Irreversible() {
			pardon(f, engine.Task{Step: step.Name, Key: a.Task().Key})
		}
		if step.Judge == nil {
			must(f.Retry(a.Path, engine.Engine, "", now))
		} else {
			f.Rejudge(step.Judge, now)
		}
	}
}
