package loop

import (
	"context"
	"errors"
	"time"

	"owenwork/internal/process"
	"owenwork/internal/workloop/item"
	"owenwork/internal/workloop/journal"
)

const (
	// cancelPoll is how often a command that waits for agents looks whether their runs were cancelled.
	cancelPoll = 250 * time.Millisecond
	// stopWait bounds the wait for that command, which may itself be suspended.
	stopWait = process.Grace + 2*time.Second
)

var errCancelled = errors.New("the run was cancelled")

// Cancel gives up a pending run, so that its skill can be run afresh, and stops its agent if that runs here.
func (l *Loop) Cancel(ctx context.Context, name string) (Collected, error) {
	return l.conclude(ctx, name, func(c *change, run *item.Run) error {
		c.cancel(run, journal.ByCommand)
		return nil
	})
}

func (c *change) cancel(run *item.Run, actor string) {
	c.record(item.EventFailed, actor, item.Outcome{Run: run.ID, Skill: run.Skill, Stage: run.Stage, Error: "cancelled", Cancelled: true})
	c.cancelled = append(c.cancelled, run.ID)
}

// cancelOutdated gives up those of runs that the change has left in an earlier stage, if their
// agents were started here and have not finished. They would go on editing under the next stage's.
func (c *change) cancelOutdated(runs []*item.Run) {
	for _, run := range runs {
		if run.Status == item.RunPending && !c.item.Current(run) && !c.hasFile(run, deliveredFile) && (c.hasFile(run, groupFile) || c.attended(run)) {
			c.cancel(run, journal.ByProgram)
		}
	}
}

// stopCancelled stops the agents of those runs, all of one item, that another command has cancelled.
func (l *Loop) stopCancelled(ctx context.Context, runs []*Handover) {
	it, err := l.load(ctx, runs[0].Item)
	if err != nil {
		return // An agent may be switching branches.
	}
	for _, h := range runs {
		if run := it.Run(h.ID); run != nil && run.Status == item.RunCancelled {
			h.stop(errCancelled)
		}
	}
}

// awaitStop returns once a cancelled run has no agent here. The command that waits
// for the agent gives it time to clean up; if that command was killed, nobody does.
func (l *Loop) awaitStop(run string) {
	lock, err := l.openLock(runDir(run), 0)
	if err != nil {
		return // It was never dispatched from this checkout.
	}
	defer lock.Close()
	for deadline := time.Now().Add(stopWait); !tryLock(lock) && time.Now().Before(deadline); {
		time.Sleep(10 * time.Millisecond)
	}
	l.killOrphans(runDir(run))
}
