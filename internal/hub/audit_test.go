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
	"owenwork/internal/workflow"
)

// Audit checks the family of an instance against what follows from its artifacts and runs alone.
func (h *Hub) Audit(ctx context.Context, id string) error {
	_, err := view(ctx, h, id, func(tx *store.Tx, f *store.Flow) (_ any, err error) {
		for _, m := range f.Family() {
			err = errors.Join(err, auditGreens(m), auditLeases(m), auditAttention(tx, m))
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

// auditAttention compares the records that are kept up step by step with a look at the whole flow.
func auditAttention(tx *store.Tx, f *store.Flow) error {
	var names []string
	for _, input := range f.Def().Inputs {
		names = append(names, input.Name)
	}
	for _, step := range f.Def().Steps {
		names = append(names, step.Name)
	}
	names = slices.DeleteFunc(names, func(name string) bool { return len(needs(f, name, 1, tx.Now)) == 0 })
	if slices.Sort(names); !slices.Equal(names, tx.Needy(f)) {
		return fmt.Errorf("%v need a person, but the record has %v", names, tx.Needy(f))
	}
	// Time alone brings an idle trigger near enough to count as running.
	timed := slices.ContainsFunc(f.Family(), func(m *store.Flow) bool {
		return slices.ContainsFunc(m.Def().Steps, func(step *workflow.Step) bool { return step.OnIdle })
	})
	if got, want := tx.Overview(f).State, status(tx, f.Root()).State; got != want && !timed {
		return fmt.Errorf("the instance is %s, but the record has %s", want, got)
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
		_, stalls := in.StalledElements(step, 0)
		fmt.Fprint(&b, stalls, len(in.RejectedElements(step, 100)), in.BlockedOn(step))
		for firing := range in.Unleased(step) {
			fmt.Fprint(&b, firing.Task, firing.Outputs, firing.Cause)
		}
	}
	return fmt.Sprint(b.String(), " done:", in.Done())
}
