package hub

import (
	"context"
	"time"

	"owenwork/internal/budget"
	"owenwork/internal/engine"
	"owenwork/internal/hub/store"
	"owenwork/internal/protocol"
	"owenwork/internal/workflow"
)

// Progress is a look at a running instance and its children, at a cost that follows what is new.
type Progress struct {
	// Runs are those that are live, or have ended since the last look.
	Runs []RunReport
	// Maps are the map steps that have begun, in file order.
	Maps                 []MapReport
	StepsDone, StepCount int
	Account              budget.Account
	// Busy says that a run is live, or that a command is on offer or only delayed.
	Busy bool
	// Needy says that something needs a person.
	Needy bool
	// Next is the command that is due first, when none is running or due now.
	Next protocol.StepStatus
}

// A RunReport is what [Progress] says of a run.
type RunReport struct {
	// Step begins with those of its callers, if it has any.
	Step, Key, Note string
	// Ended is zero while the run is live.
	Started, Ended time.Time
	// Succeeded and Failed are both false for a run that was handed back.
	Succeeded, Failed bool
	Spent             budget.Amount
	// New says that no earlier look has reported it.
	New bool
}

// A MapReport is what [Progress] says of a map step.
type MapReport struct {
	Step  string
	Tally protocol.Tally
	Done  bool
}

// A Cursor remembers which runs have been reported.
type Cursor struct {
	// Agents says that its holder runs agent steps as well as commands, so that they too keep the instance busy.
	Agents bool
	flows  map[string]*position
}

func (c *Cursor) awaits(step *workflow.Step) bool {
	return kind(step) == protocol.KindCommand || c.Agents && kind(step) == protocol.KindAgent
}

type position struct {
	seen int
	live []int // by position among the flow's runs
}

// Progress reports on an instance, and moves the cursor on.
func (h *Hub) Progress(ctx context.Context, id string, cursor *Cursor) (Progress, error) {
	return view(ctx, h, id, func(tx *store.Tx, f *store.Flow) (Progress, error) {
		progress := Progress{Account: account(f)}
		var next protocol.StepStatus
		for _, m := range f.Family() {
			prefix := callers(m)
			progress.Runs = append(progress.Runs, cursor.advance(m, prefix)...)
			progress.Busy = progress.Busy || m.Working()
			progress.Needy = progress.Needy || len(tx.Needy(m)) > 0
			for _, step := range m.Def().Steps {
				done := built(m, step)
				if t := tally(m, step); t != nil && t.Total > 0 {
					progress.Maps = append(progress.Maps, MapReport{prefix + step.Name, *t, done})
				}
				if progress.StepCount++; done {
					progress.StepsDone++
				}
				if progress.Busy || !m.Offers(step.Name) || !cursor.awaits(step) {
					continue
				}
				s := stepStatus(m, step, tx.Now)
				if progress.Busy = s.State == protocol.StepReady; s.State == protocol.StepDelayed && (next.Until == 0 || s.Until < next.Until) {
					next = s
					next.Step = prefix + s.Step
				}
			}
		}
		if !progress.Busy && next.Until != 0 {
			progress.Busy, progress.Next = true, next
		}
		return progress, nil
	})
}

func (c *Cursor) advance(f *store.Flow, prefix string) (reports []RunReport) {
	if c.flows == nil {
		c.flows = map[string]*position{}
	}
	if c.flows[f.ID] == nil {
		c.flows[f.ID] = new(position)
	}
	at, runs := c.flows[f.ID], f.Runs()
	look := at.live
	for i := at.seen; i < len(runs); i++ {
		look = append(look, i)
	}
	at.live = nil
	for _, i := range look {
		run := f.Run(runs[i].ID)
		failed := run.Setback != nil || run.SentBack != ""
		reports = append(reports, RunReport{
			Step: prefix + run.Step, Key: run.Key, Note: run.Note, Started: run.ClaimedAt, Ended: run.EndedAt,
			Succeeded: run.Outcome == engine.OK && !failed, Failed: failed, Spent: run.Charge(), New: i >= at.seen,
		})
		if run.Live() {
			at.live = append(at.live, i)
		}
	}
	at.seen = len(runs)
	return reports
}
