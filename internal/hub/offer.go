package hub

import (
	"time"

	"owenwork/internal/engine"
	"owenwork/internal/hub/store"
	"owenwork/internal/protocol"
	"owenwork/internal/workflow"
)

// reconcile follows an operation through f's family: it passes inputs and results between
// callers and children, holds what the failure policy says to hold, and brings the offers up to date.
func (h *Hub) reconcile(tx *store.Tx, f *store.Flow) {
	for changed := true; changed; {
		changed = false
		for _, m := range f.Family() {
			if h.cancelIfUncalled(tx, m); !m.Cancelled() {
				unstuck := m.Unstick(tx.Now)
				changed = m.Maintain(tx.Now) || unstuck || changed
			}
		}
	}
	for _, m := range f.Family() {
		if m.Served != m.Active() {
			m.Served = m.Active()
			h.offerAll(tx, m)
		}
		for tasks := m.TakeAffected(); len(tasks) > 0; tasks = m.TakeAffected() {
			h.offerAffected(tx, m, tasks)
		}
	}
	h.offerBudgeted(tx, f)
	for _, m := range f.Family() {
		if m.Finished() && !m.Working() {
			m.DueAt = time.Time{}
		}
		watchIdle(m)
	}
	h.attend(tx, f.Root())
	if !f.Busy() {
		tx.After(func(error) { h.quiet.send() })
	}
}

func (h *Hub) offerAll(tx *store.Tx, f *store.Flow) {
	for _, step := range f.Def().Steps {
		h.offer(tx, f, step, nil)
	}
}

// offerAffected takes tasks in the order that the engine gives them, which has a step's together.
func (h *Hub) offerAffected(tx *store.Tx, f *store.Flow, tasks []engine.Task) {
	for i, task := range tasks {
		step := f.Def().Step(task.Step)
		if step == nil {
			tx.Withdraw(f, task.Step)
			continue
		}
		// An element's hold must not wait until all those before it have been claimed.
		if task.Key != "" && f.Lease(task) == nil {
			if firing, due := f.Firing(step, task.Key); due {
				consider(f, step, firing, tx.Now)
			}
		}
		if i+1 == len(tasks) || tasks[i+1].Step != task.Step {
			h.offer(tx, f, step, nil)
		}
	}
}

// offer gives what a step has to c, if there is one, and then to parked claims. They get it in this same
// transaction, which saves a chain a sync a step. The step is on offer afterwards if it has more.
func (h *Hub) offer(tx *store.Tx, f *store.Flow, step *workflow.Step, c *claim) {
	f.Review(step)
	var soonest time.Time
	for firing := range f.Prompt(step, tx.Now) {
		at, r := consider(f, step, firing, tx.Now)
		if at.Equal(tx.Now) && h.handOver(tx, f, step, firing, c) {
			continue
		}
		if !at.IsZero() && (soonest.IsZero() || at.Before(soonest)) {
			soonest = at
		}
		if r.hold != "" {
			continue
		}
		if !r.notBefore.After(tx.Now) {
			break // what stopped this firing stops the rest
		}
		f.Postpone(firing, r.notBefore)
	}
	if soonest.IsZero() {
		tx.Withdraw(f, step.Name)
	} else {
		tx.Offer(f, step.Name, queues(f, step), soonest)
	}
}

// consider is [readyAt], and carries out a ruling to hold.
func consider(f *store.Flow, step *workflow.Step, firing engine.Firing, now time.Time) (time.Time, ruling) {
	at, r := readyAt(f, step, firing, now)
	if r.hold != "" && step.Judge == nil {
		hold(f, firing, r, now)
	}
	return at, r
}

// wanted reports whether the flow has any use for a step's work.
func wanted(f *store.Flow, step *workflow.Step) bool {
	if f.Cancelled() {
		return step.OnCancel != nil && len(step.Consumes) == len(step.OnCancel.Consumes)
	}
	return f.Active()
}

// readyAt returns when a runner may claim a firing, or the zero time if
// something other than time stands in the way.
func readyAt(f *store.Flow, step *workflow.Step, firing engine.Firing, now time.Time) (time.Time, ruling) {
	if !wanted(f, step) || step.Kind() == workflow.Human || f.Lease(firing.Task) != nil {
		return time.Time{}, ruling{}
	}
	r := rule(f, step, firing.Task)
	gate, until := f.Gate(firing, now)
	switch {
	case r.hold != "":
		return time.Time{}, r
	case gate != "" && until.IsZero(), !affordable(f, step):
		return time.Time{}, ruling{}
	}
	return latest(latest(now, firing.Due), latest(until, r.notBefore)), r
}

func claimable(f *store.Flow, step *workflow.Step, firing engine.Firing, now time.Time) bool {
	at, _ := readyAt(f, step, firing, now)
	return at.Equal(now)
}

func latest(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

// kind returns the kind of order that a step gives, if it gives any.
func kind(step *workflow.Step) string {
	if step.Call != nil {
		return ""
	}
	if step.Kind() == workflow.Command && step.Conducted {
		return protocol.KindConducted
	}
	return step.Kind()
}

func pools(step *workflow.Step) []string {
	if len(step.Capabilities) == 0 {
		return []string{protocol.DefaultPool}
	}
	return step.Capabilities
}

func queues(f *store.Flow, step *workflow.Step) []store.Queue {
	var queues []store.Queue
	for _, pool := range pools(step) {
		queues = append(queues, store.Queue{Runner: f.Root().Runner, Pool: pool, Kind: kind(step)})
	}
	return queues
}

// keep reserves all the work of f's family for one runner.
func keep(tx *store.Tx, f *store.Flow, runner string) {
	f.Root().Runner = runner
	for _, m := range f.Family() {
		for step, readyAt := range tx.WithdrawAll(m) {
			tx.Offer(m, step, queues(m, m.Def().Step(step)), readyAt)
		}
	}
}
