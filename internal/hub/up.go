package hub

import (
	"context"
	"encoding/json"
	"slices"

	"owenwork/internal/hub/store"
	"owenwork/internal/protocol"
	"owenwork/internal/workflow"
)

// The methods in this file, plan.go, resume.go and progress.go are for `up`, which serves
// one instance of its own from a hub in the same process. No route leads to them.

// Local is the operator of a hub that is opened in process, where the file's mode is the only guard.
var Local = Principal{Name: "local", Role: Admin}

// Runner returns the principal that works the orders of an `up`'s instance, across restarts.
func Runner(id string) Principal { return Principal{Name: "up", Role: Agent, Scope: id} }

func upTag(source string) string { return "up:" + source }

// Last returns the newest instance begun from source, or "", and whether it is done.
func (h *Hub) Last(ctx context.Context, source string) (id string, done bool, err error) {
	err = h.store.View(ctx, func(tx *store.Tx) error {
		id = tx.Tagged(upTag(source), false)
		done = id != tx.Tagged(upTag(source), true)
		return nil
	})
	return id, done, explain(err)
}

// Begin returns the newest unfinished instance begun from source. If there is
// none, or with fresh, it starts one that only a [Runner] is served from.
func (h *Hub) Begin(ctx context.Context, source string, job Job, fresh bool) (id string, resumed bool, err error) {
	err = h.store.Update(ctx, func(tx *store.Tx) error {
		id = tx.Tagged(upTag(source), true)
		if resumed = id != "" && !fresh; resumed {
			return nil
		}
		id = protocol.NewID("wf_")
		_, err := h.start(tx, store.Start{
			ID: id, Scope: id, Tag: upTag(source), Def: job.Def, Provide: job.Inputs,
			Header: store.Header{Up: job.Up, Library: job.keep(tx), Budget: job.Up.Budget},
		})
		return err
	})
	return id, resumed, explain(err)
}

// ReleaseOrphans hands back every live run of an instance but those in held:
// claims that were made, and never reached a worker.
func (h *Hub) ReleaseOrphans(ctx context.Context, id string, held []string) error {
	_, err := update(ctx, h, id, func(tx *store.Tx, f *store.Flow) (any, error) {
		for _, m := range f.Family() {
			for _, lease := range m.Leases() {
				if run := m.Run(lease.ID); !slices.Contains(held, run.ID) {
					h.contacts.apply(m, run)
					release(m, run, "", "`up` stopped", tx.Now)
				}
			}
		}
		return nil, nil
	})
	return err
}

// Quiet receives when a change has left an instance with nothing running or on offer.
func (h *Hub) Quiet() <-chan struct{} { return h.quiet }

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
