package engine

import (
	"cmp"
	"slices"
)

// Merge brings the instance up to date with what another copy of it has stored since: the artifacts
// and runs that changed, and the clock. It costs what they do. The instance must have no changes of its
// own, and the other must not have adopted a definition meanwhile. Those that it had already keep their addresses.
func (in *Instance) Merge(saved Saved) {
	for _, run := range saved.Runs {
		if run.Seq > len(in.runs) {
			in.addRun(run)
			in.trackLease(run)
			continue
		}
		old := in.runs[run.Seq-1]
		if old.Live() != run.Live() || old.Outcome != run.Outcome {
			in.end(old, run.Outcome, run.EndedAt)
		}
		*old = *run
	}
	// An element must be there before what is built on it.
	slices.SortFunc(saved.Artifacts, func(a, b *Artifact) int { return cmp.Compare(len(a.Path), len(b.Path)) })
	for _, stored := range saved.Artifacts {
		a := in.artifacts[stored.Path]
		if a == nil {
			a = in.create(stored.Path, stored.Producer)
		}
		was := *a
		*a = *stored
		a.State, a.shielding = was.State, was.shielding
		in.place(a)
		in.set(a, stored.State)
	}
	// The other copy has seen to all that follows.
	in.clock, in.written = saved.Clock, false
	in.unborn, in.unsettled, in.changes, in.affected = nil, nil, Changes{}, nil
}
