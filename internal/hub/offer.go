package hub

import (
	"time"

	"owenwork/internal/engine"
	"owenwork/internal/hub/store"
	"owenwork/internal/protocol"
	"owenwork/internal/workflow"
)

// reconcile follows an operation through: it holds what the failure policy
// says to hold, and brings the offers of the affected steps up to date.
func (h *Hub) reconcile(tx *store.Tx, f *store.Flow) {
	for tasks := f.TakeAffected(); len(tasks) > 0; tasks = f.TakeAffected() {
		for _, task := range tasks {
			h.offer(tx, f, task.Step)
		}
	}
	if f.Working() {
		return
	}
	if f.Finished() {
		f.DueAt = time.Time{}
	}
	if !f.Offering() {
		tx.After(func(error) { h.quiet.send() })
	}
}

// offer puts a step on offer or takes it off. If a claim is parked for it, the
// claim gets it in this same transaction, which saves a chain a sync a step.
func (h *Hub) offer(tx *store.Tx, f *store.Flow, name string) {
	step := f.Def().Step(name)
	if step == nil {
		tx.Withdraw(f, name)
		return
	}
	var soonest time.Time
	for _, firing := range f.Firings(step) {
		at, r := readyAt(f, step, firing, tx.Now)
		switch {
		case r.hold != "" && step.Judge == nil:
			hold(f, firing, r, tx.Now)
		case at.IsZero():
		case !at.After(tx.Now) && h.handOver(tx, f, step, firing):
		case soonest.IsZero() || at.Before(soonest):
			soonest = at
		}
	}
	if soonest.IsZero() {
		tx.Withdraw(f, name)
	} else {
		tx.Offer(f, name, queues(f, step), soonest)
	}
}

// readyAt returns when a runner may claim a firing, or the zero time if
// something other than time stands in the way.
func readyAt(f *store.Flow, step *workflow.Step, firing engine.Firing, now time.Time) (time.Time, ruling) {
	if f.Cancelled() || step.Kind() == workflow.Human || f.Lease(firing.Task) != nil {
		return time.Time{}, ruling{}
	}
	r := rule(f, step, firing.Task)
	if r.hold != "" {
		return time.Time{}, r
	}
	_, gated := f.Gate(firing, now)
	return latest(now, latest(gated, r.notBefore)), r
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

// kind returns the kind of order that a step gives.
func kind(step *workflow.Step) string {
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
		queues = append(queues, store.Queue{Runner: f.Runner, Pool: pool, Kind: kind(step)})
	}
	return queues
}

// keep reserves all of a flow's work for one runner.
func keep(tx *store.Tx, f *store.Flow, runner string) {
	f.Runner = runner
	for step, readyAt := range tx.WithdrawAll(f) {
		tx.Offer(f, step, queues(f, f.Def().Step(step)), readyAt)
	}
}
