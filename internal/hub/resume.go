package hub

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"time"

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
	// Cancelled says that there is nothing to resume.
	Cancelled bool
}

// Plan changes nothing.
func (h *Hub) Plan(ctx context.Context, id string, job Job) (Plan, error) {
	return view(ctx, h, id, func(_ *store.Tx, f *store.Flow) (plan Plan, _ error) {
		plan.Cancelled = f.Cancelled()
		if err := checkKeptInputs(f, job); err != nil && !plan.Cancelled {
			return plan, err
		}
		var fromEdits []string
		edits := edited(f, job.Def)
		for _, step := range edits {
			fromEdits = append(fromEdits, writes(step)...)
			if lastRun(f, engine.Task{Step: step.Name}) != nil {
				plan.Edited = append(plan.Edited, step.Name)
			}
		}
		belowInput, belowEdit := below(f, job.Def, changedInputs(f, job)), below(f, job.Def, fromEdits)
		for _, step := range edits {
			belowEdit[step] = true
		}
		for _, step := range job.Def.Steps {
			switch old := f.Def().Step(step.Name); {
			case old == nil || !built(f, old):
			case shielded(f, old) && belowInput[step]:
				plan.BelowInput = append(plan.BelowInput, step.Name)
			case shielded(f, old) && belowEdit[step]:
				plan.BelowEdit = append(plan.BelowEdit, step.Name)
			case !belowInput[step] && !belowEdit[step]:
				plan.Reused = append(plan.Reused, step.Name)
			}
		}
		for _, run := range outdated(f, job.Def) {
			plan.Outdated = append(plan.Outdated, run.ID)
			if f.Def().Step(run.Step).Irreversible() {
				plan.Unsafe = append(plan.Unsafe, run.Step)
			}
		}
		return plan, nil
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

// writes returns the paths whose state a step decides.
func writes(step *workflow.Step) []string {
	if step.Judge != nil {
		return []string{step.Judge.Path}
	}
	return outputPaths(step)
}

// below returns the steps that a change to paths reaches.
func below(f *store.Flow, def *workflow.Def, paths []string) map[*workflow.Step]bool {
	reached := map[*workflow.Step]bool{}
	for i := 0; i < len(paths); i++ {
		for _, step := range def.Consumers(paths[i]) {
			if !reached[step] && !shielded(f, step) {
				paths = append(paths, outputPaths(step)...)
			}
			reached[step] = true
		}
	}
	return reached
}

// shielded reports whether a step has an output that no change can take back.
func shielded(f *store.Flow, step *workflow.Step) bool {
	return slices.ContainsFunc(step.Produces, func(output *workflow.Output) bool {
		a := f.Artifact(output.Name)
		return a != nil && a.State == engine.Green && a.Terminal
	})
}

// Resume moves an instance to the job's definition and inputs, and has edited
// steps run again, with those that failed or stalled before since. Questions
// and irreversible steps go on waiting for a person.
func (h *Hub) Resume(ctx context.Context, id string, job Job, since time.Time) error {
	_, err := h.operate(ctx, id, func(tx *store.Tx, f *store.Flow) (string, error) {
		edits := edited(f, job.Def)
		tx.Keep(job.Def)
		if err := h.adopt(tx, f, job.Def); err != nil {
			return "", err
		}
		f.Up = job.Up
		for _, name := range changedInputs(f, job) {
			must(f.Provide(name, job.Inputs[name], tx.Now))
		}
		for _, step := range edits {
			rerun(f, step, tx.Now, func(a *engine.Artifact) bool { return a.State != engine.Owed && !shielded(f, step) })
		}
		for _, step := range f.Def().Steps {
			failed := func(a *engine.Artifact) bool { return f.Stalled(a) && a.LastReason().At.Before(since) }
			if step.Judge != nil {
				cause := heldJudge(f, step)
				failed = func(*engine.Artifact) bool { return cause != nil && cause.EndedAt.Before(since) }
			}
			rerun(f, step, tx.Now, failed)
		}
		return "", nil
	})
	return err
}

// rerun has a step make, or judge, those of its artifacts that match again.
func rerun(f *store.Flow, step *workflow.Step, now time.Time, match func(*engine.Artifact) bool) {
	for _, path := range writes(step) {
		a := f.Artifact(path)
		if !match(a) || a.Held() && a.LastReason().Kind != engine.Failure {
			continue
		}
		if !step.Irreversible() {
			pardon(f, engine.Task{Step: step.Name})
		}
		if step.Judge == nil {
			must(f.Retry(path, engine.Engine, "", now))
		} else if !a.Terminal {
			f.Rejudge(step.Judge, now)
		}
	}
}
