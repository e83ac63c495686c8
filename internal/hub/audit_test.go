package hub

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"owenwork/internal/engine"
	"owenwork/internal/hub/store"
)

// Audit checks the family of an instance against what follows from its artifacts and runs alone.
func (h *Hub) Audit(ctx context.Context, id string) error {
	_, err := view(ctx, h, id, func(tx *store.Tx, f *store.Flow) (_ any, err error) {
		for _, m := range f.Family() {
			err = errors.Join(err, auditGreens(m), auditLeases(m))
			if got, want := dump(m.Instance), dump(recomputed(m, tx.Now)); got != want {
				err = errors.Join(err, fmt.Errorf("the instance is\n%s\nbut from scratch it is\n%s", got, want))
			}
		}
		return nil, err
	})
	return err
}

func auditGreens(f *store.Flow) error {
	for _, a := range f.Artifacts() {
		output := f.Def().Output(a.Path)
		if a.State != engine.Green || a.Terminal || output == nil || output.Step.Effect != nil && output.Step.Effect.Pin {
			continue
		}
		step, inputs := output.Step, output.Step.Consumes
		if !a.IsElement() {
			inputs = f.Inputs(step, a.Task().Key)
		}
		for _, path := range inputs {
			// A call's gate may get a new version with the value that its child already has.
			if in := f.Artifact(path); in == nil || in.State != engine.Green || step.Call == nil && in.Version != a.Fingerprint[path] {
				return fmt.Errorf("%s is green on a stale %s", a.Path, path)
			}
		}
	}
	return nil
}

func auditLeases(f *store.Flow) error {
	for _, run := range f.Runs() {
		if run.Live() && f.Lease(run.Task) != run {
			return fmt.Errorf("%v has two leases", run.Task)
		}
	}
	return nil
}

// recomputed indexes a copy of f afresh, and settles every artifact.
func recomputed(f *store.Flow, now time.Time) *engine.Instance {
	saved := engine.Saved{Def: f.Def(), Runs: f.Runs(), Clock: f.Clock()}
	for _, a := range f.Artifacts() {
		clone := *a
		clone.Reasons = slices.Clone(a.Reasons)
		saved.Artifacts = append(saved.Artifacts, &clone)
	}
	in := engine.Restore(saved, engine.Options{CarrySkips: true})
	in.Adopt(f.Def(), now)
	return in
}

func dump(in *engine.Instance) string {
	var b strings.Builder
	for _, a := range in.Artifacts() {
		fmt.Fprintf(&b, "%s:%s@%d ", a.Path, a.State, a.Version)
	}
	for _, step := range in.Def().Steps {
		for firing := range in.Unleased(step) {
			fmt.Fprint(&b, firing.Task, firing.Outputs, firing.Cause)
		}
	}
	return fmt.Sprint(b.String(), " done:", in.Done())
}
