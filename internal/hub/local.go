package hub

import (
	"context"
	"slices"
	"time"

	"owenwork/internal/engine"
	"owenwork/internal/hub/store"
	"owenwork/internal/protocol"
)

// The methods in this file and the next are for `up`, which serves one instance
// of its own from a hub in the same process. No route leads to them.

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
		id = newID("wf_")
		tx.Keep(job.Def)
		_, err := h.start(tx, store.Start{
			ID: id, Scope: id, Tag: upTag(source), Def: job.Def, Provide: job.Inputs, Header: store.Header{Up: job.Up},
		})
		return err
	})
	return id, resumed, explain(err)
}

// ReleaseOrphans hands back every live run of an instance but those in held:
// claims that were made, and never reached a worker.
func (h *Hub) ReleaseOrphans(ctx context.Context, id string, held []string) error {
	_, err := update(ctx, h, id, func(tx *store.Tx, f *store.Flow) (any, error) {
		for _, lease := range f.Leases() {
			if run := f.Run(lease.ID); !slices.Contains(held, run.ID) {
				h.contacts.apply(f, run)
				release(f, run, "", "`up` stopped", tx.Now)
			}
		}
		return nil, nil
	})
	return err
}

// Progress is a cheap look at a running instance.
type Progress struct {
	// Runs are those from the position asked for, in claim order.
	Runs                 []RunReport
	StepsDone, StepCount int
	// Busy says that a run is live, or that a command is on offer or only delayed.
	Busy bool
	// Next is the command that is due first, when none is running or due now.
	Next protocol.StepStatus
}

// A RunReport is what [Progress] says of a run.
type RunReport struct {
	Step, Note string
	// Ended is zero while the run is live.
	Started, Ended time.Time
	// Succeeded and Failed are both false for a run that was handed back.
	Succeeded, Failed bool
}

// Progress reports on an instance and its runs from the given position on.
func (h *Hub) Progress(ctx context.Context, id string, from int) (Progress, error) {
	return view(ctx, h, id, func(tx *store.Tx, f *store.Flow) (Progress, error) {
		progress := Progress{StepCount: len(f.Def().Steps), Busy: f.Working()}
		for _, r := range f.Runs()[from:] {
			run := f.Run(r.ID)
			failed := run.Setback != nil || run.SentBack != ""
			progress.Runs = append(progress.Runs, RunReport{
				Step: run.Step, Note: run.Note, Started: run.ClaimedAt, Ended: run.EndedAt,
				Succeeded: run.Outcome == engine.OK && !failed, Failed: failed,
			})
		}
		var next protocol.StepStatus
		for _, step := range f.Def().Steps {
			if built(f, step) {
				progress.StepsDone++
			} else if !progress.Busy && kind(step) == protocol.KindCommand {
				s := stepStatus(f, step, tx.Now)
				progress.Busy = s.State == protocol.StepReady
				if s.State == protocol.StepDelayed && (next.Until == 0 || s.Until < next.Until) {
					next = s
				}
			}
		}
		if !progress.Busy && next.Until != 0 {
			progress.Busy, progress.Next = true, next
		}
		return progress, nil
	})
}

// Quiet receives when a change has left an instance with nothing running or on offer.
func (h *Hub) Quiet() <-chan struct{} { return h.quiet }
