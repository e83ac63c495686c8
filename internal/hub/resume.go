package hub

import (
	"context"
	"maps"
	"slices"
	"time"

	"owenwork/internal/engine"
	"owenwork/internal/hub/store"
	"owenwork/internal/workflow"
)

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
