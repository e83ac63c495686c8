package engine

import (
	"maps"
	"slices"
	"time"
)

// settle takes back every built artifact whose basis has moved, and then
// whatever was built on those. It looks only at what the last pass changed.
func (in *Instance) settle(now time.Time) {
	type decision struct {
		artifact *Artifact
		why      string
	}
	for len(in.unsettled) > 0 {
		paths := slices.Sorted(maps.Keys(in.unsettled))
		in.unsettled = nil

		// Deciding before applying makes the result independent of the order of paths.
		var decisions []decision
		for _, path := range paths {
			if a := in.artifacts[path]; a != nil {
				if why := in.invalidated(a); why != "" {
					decisions = append(decisions, decision{a, why})
				}
			}
		}
		for _, d := range decisions {
			reason := Reason{At: now, Action: "reject", Kind: Structural, By: Engine, Text: d.why}
			if effect := in.def.Output(d.artifact.Path).Step.Effect; effect != nil && !effect.Idempotent {
				reason.Kind, reason.Text = Irreversible, "it has run before and cannot be undone, but "+d.why
			}
			in.sendBack(d.artifact, Rejected, reason)
		}
	}
}

// invalidated returns why a can no longer stand, or "".
func (in *Instance) invalidated(a *Artifact) string {
	exposed := a.State == Submitted || a.State == Green && !a.Terminal
	basis := in.basis(a.Path)
	if !exposed || len(basis) == 0 {
		return ""
	}
	return in.moved(a.Fingerprint, basis)
}
