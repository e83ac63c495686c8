package store

import (
	"encoding/json"
	"slices"
	"time"

	"owenwork/internal/engine"
	"owenwork/internal/protocol"
	"owenwork/internal/workflow"
)

// maxFamily ends a tree of calls that publishing one workflow after another has made endless.
const maxFamily = 1000

// A family is a flow and all that it has called. It is loaded, cached and versioned as one.
type family struct {
	// members has each parent before its children, and so the root first.
	members    []*Flow
	byID       map[string]*Flow
	byInstance map[*engine.Instance]*Flow
	scope      string
	revision   int64
	tx         *Tx // the one that has it
}

func (tx *Tx) newFamily(scope string) *family {
	return &family{byID: map[string]*Flow{}, byInstance: map[*engine.Instance]*Flow{}, scope: scope, tx: tx}
}

func (fam *family) newFlow(id string) *Flow {
	f := &Flow{ID: id, Scope: fam.scope, family: fam, runs: map[string]*Run{}, offers: map[string]time.Time{}}
	fam.members, fam.byID[id] = append(fam.members, f), f
	return f
}

func (fam *family) options() engine.Options {
	return engine.Options{LeaseTTL: fam.tx.store.leaseTTL, Lasting: fam.scope != "", CarrySkips: true, Library: fam.library}
}

func (fam *family) library(name string) *workflow.Def {
	if len(fam.members) >= maxFamily {
		return nil
	}
	if own := fam.members[0].Library; own != nil {
		return fam.tx.Definition((*own)[name])
	}
	version, _ := fam.tx.Latest(name)
	return version.Def
}

// Root returns the flow that began f's family.
func (f *Flow) Root() *Flow { return f.family.members[0] }

// Callee returns the flow that builds the calls output at path, or nil.
func (f *Flow) Callee(path string) *Flow { return f.family.byInstance[f.Child(path)] }

// Caller returns the flow that called f, or nil.
func (f *Flow) Caller() *Flow { return f.family.byID[f.Parent] }

// Family returns every flow of f's family, each parent before its children.
// The children that the engine has started since the last call join it here.
func (f *Flow) Family() []*Flow {
	fam := f.family
	for i := 0; i < len(fam.members); i++ {
		parent := fam.members[i]
		for _, step := range parent.Calls() {
			path := step.Produces[0].Name
			if in := parent.Child(path); in != nil && fam.byInstance[in] == nil {
				child := fam.newFlow(protocol.NewID("wf_"))
				child.Instance, child.Parent, child.Call, fam.byInstance[in] = in, parent.ID, path, child
				fam.tx.insert(child, "")
			}
		}
	}
	return fam.members
}

// Busy reports whether any flow of f's family has a live run or an offer.
func (f *Flow) Busy() bool {
	return slices.ContainsFunc(f.family.members, func(m *Flow) bool { return m.Working() || m.Offering() })
}

// A Start describes a new flow.
type Start struct {
	ID, Scope string
	// Tag is for [Tx.Tagged].
	Tag     string
	Def     *workflow.Def
	Provide map[string]json.RawMessage
	Header  Header
}

// Start creates a flow. Its definition must have been stored.
func (tx *Tx) Start(start Start) (*Flow, error) {
	fam := tx.newFamily(start.Scope)
	in, err := engine.New(start.Def, start.Provide, fam.options(), tx.Now)
	if err != nil {
		return nil, err
	}
	f := fam.newFlow(start.ID)
	f.Instance, f.Header, fam.byInstance[in] = in, start.Header, f
	tx.insert(f, start.Tag)
	tx.use(fam)
	return f, tx.err
}

// Flow returns the flow with the given id, or [ErrNotFound].
func (tx *Tx) Flow(id string) (*Flow, error) {
	fam := tx.families[id]
	if fam == nil {
		if h, ok := tx.head(id); ok {
			fam = tx.family(h)
		}
	}
	switch {
	case tx.err != nil:
		return nil, tx.err
	case fam == nil:
		return nil, ErrNotFound
	}
	tx.use(fam)
	return fam.byID[id], nil
}

func (tx *Tx) use(fam *family) {
	fam.tx, tx.families[fam.members[0].ID] = tx, fam
	if !slices.Contains(tx.used, fam) {
		tx.used = append(tx.used, fam)
	}
}

// saveRevision outdates other processes' copies of a family that has changed.
func (tx *Tx) saveRevision(fam *family) {
	changed := false
	for i, f := range slices.Backward(fam.members) {
		f.changed = f.changed || i == 0 && changed
		changed = tx.saveRow(f) || changed
	}
	if changed {
		fam.revision++
	}
}
