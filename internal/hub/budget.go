package hub

import (
	"cmp"
	"context"
	"time"

	"owenwork/internal/budget"
	"owenwork/internal/hub/store"
	"owenwork/internal/protocol"
	"owenwork/internal/workflow"
)

// Usage records what a run has spent. It is taken from an ended run too, whose charge it corrects.
func (h *Hub) Usage(ctx context.Context, p Principal, req protocol.UsageRequest) (*protocol.Ack, error) {
	if err := req.Used.Check(); err != nil {
		return nil, badRequest("used: %v", err)
	}
	return updateRun(ctx, h, p, req.RunRef, func(tx *store.Tx, f *store.Flow, run *store.Run) (*protocol.Ack, error) {
		contact{at: tx.Now}.record(f, run)
		f.Report(run, req.Used, req.Final)
		return &protocol.Ack{Reply: replyf("the run has spent %v", run.Meter.Used), OK: true, Closed: !run.Live()}, nil
	})
}

// SetBudget changes the budget of an instance's family. Live runs keep their shares.
func (h *Hub) SetBudget(ctx context.Context, _ Principal, req protocol.BudgetRequest) (*protocol.Ack, error) {
	if err := req.Budget.Check(); err != nil {
		return nil, badRequest("budget: %v", err)
	} else if req.Budget.IsZero() {
		return nil, badRequest("budget is required: usd, tokens or both")
	}
	return h.operateOnce(ctx, req.Workflow, req.RequestID, func(_ *store.Tx, f *store.Flow) (string, error) {
		f.Root().Budget = amended(f.Root().Budget, req.Budget)
		return f.Root().ID + " has spent " + account(f).String(), nil
	})
}

// amended returns a budget with the measures that change sets.
func amended(limit, change budget.Amount) budget.Amount {
	return budget.Amount{USD: cmp.Or(change.USD, limit.USD), Tokens: cmp.Or(change.Tokens, limit.Tokens)}
}

// account returns where the budget of f's family stands.
func account(f *store.Flow) budget.Account {
	a := budget.Account{Limit: f.Root().Budget}
	for _, m := range f.Family() {
		spending := m.Spending()
		a.Spent = a.Spent.Plus(spending.Ended)
		for _, run := range spending.Live {
			a.Spent = a.Spent.Plus(run.Meter.Used)
			a.Reserved = a.Reserved.Plus(run.Meter.Share.Minus(run.Meter.Used))
		}
	}
	return a
}

func budgeted(f *store.Flow, step *workflow.Step) bool {
	return !f.Root().Budget.IsZero() && kind(step) == protocol.KindAgent
}

// affordable reports whether the budget lets another run of step start now.
func affordable(f *store.Flow, step *workflow.Step) bool {
	if !budgeted(f, step) {
		return true
	}
	_, ok := account(f).Share(1, f.Spending().Steps[step.Name].Dearest)
	if !ok {
		f.Root().Spending().Ample = false
	}
	return ok
}

// ample reports whether every step of f's family is [affordable].
func ample(f *store.Flow) bool {
	var dearest budget.Amount
	for _, m := range f.Family() {
		dearest = dearest.Max(m.Spending().Dearest)
	}
	_, ok := account(f).Share(1, dearest)
	return ok
}

// share returns what a run of step that has just been claimed, and is not yet tracked, may spend.
func share(f *store.Flow, step *workflow.Step) (share budget.Amount, ok bool) {
	if !budgeted(f, step) {
		return share, true
	}
	return account(f).Share(contenders(f), f.Spending().Steps[step.Name].Dearest)
}

// contenders counts the agents of f's family that could run at once, and have no share yet.
func contenders(f *store.Flow) (n int) {
	for _, m := range f.Family() {
		for _, step := range m.Def().Steps {
			if !budgeted(m, step) {
				continue
			}
			if _, due := m.Next(step); due && wanted(m, step) && step.Maps() {
				done, total := m.Tally(step)
				n += max(min(step.Parallel, total-done), m.Open(step))
			} else if due && wanted(m, step) {
				n++
			} else {
				n += m.Open(step)
			}
		}
		for _, run := range m.Spending().Live {
			if budgeted(m, m.Def().Step(run.Step)) {
				n--
			}
		}
	}
	return n
}

// offerBudgeted brings the offers of agent steps up to date, because any
// run of the family, by starting or ending, changes what the others can have.
// While there was and is enough for any of them, that changes no offer.
func (h *Hub) offerBudgeted(tx *store.Tx, f *store.Flow) {
	if f.Root().Budget.IsZero() {
		return
	}
	spending := f.Root().Spending()
	was := spending.Ample
	if spending.Ample = ample(f); was && spending.Ample {
		return
	}
	for _, m := range f.Family() {
		for _, step := range m.Def().Steps {
			if budgeted(m, step) {
				h.offer(tx, m, step, nil)
			}
		}
	}
}

// describeUnaffordable is for a step that is due, and that only the budget stops.
func describeUnaffordable(s *protocol.StepStatus, f *store.Flow) {
	if s.State, s.Detail = protocol.StepBlocked, "waits for the budget that running agents hold"; account(f).Exhausted() {
		s.State, s.Detail = protocol.StepBudget, "the budget is spent"
	}
}

// spentOn returns what all the runs of a step have cost.
func spentOn(f *store.Flow, step *workflow.Step) budget.Amount {
	spending := f.Spending()
	spent := spending.Steps[step.Name].Ended
	for _, run := range spending.Live {
		if run.Step == step.Name {
			spent = spent.Plus(run.Charge())
		}
	}
	return spent
}

// cost returns what f's family has spent, run by run, or nil if there is nothing to say.
func cost(f *store.Flow) *protocol.Cost {
	c := &protocol.Cost{Account: account(f), Attempts: []protocol.RunCost{}}
	if c.Account == (budget.Account{}) {
		return nil
	}
	for _, m := range f.Family() {
		prefix := callers(m)
		for _, r := range m.Runs() {
			if run := m.Run(r.ID); run.Meter != (budget.Meter{}) {
				c.Attempts = append(c.Attempts, protocol.RunCost{
					RunRef: protocol.RunRef{Workflow: m.ID, Run: run.ID}, Step: prefix + run.Step, Key: run.Key, Note: run.Note,
					Spent: run.Charge(), Share: run.Meter.Share, Assumed: run.Charge() != run.Meter.Used, Live: run.Live(),
				})
			}
		}
	}
	return c
}

// endIfCapped closes a run that failed having used its whole share. That is
// the budget's doing and not the agent's, so it spends no attempt.
func endIfCapped(f *store.Flow, run *store.Run, now time.Time) bool {
	capped := run.Meter.Used.Reaches(run.Meter.Share)
	if capped {
		release(f, run, protocol.Interrupted, "it used up its share of the budget, "+run.Meter.Share.String(), now)
	}
	return capped
}

// RaiseShare lets a live run that has used up its share go on, if the budget has more.
func (h *Hub) RaiseShare(ctx context.Context, p Principal, req protocol.UsageRequest) (*protocol.ShareResponse, error) {
	if err := req.Used.Check(); err != nil {
		return nil, badRequest("used: %v", err)
	}
	return updateRun(ctx, h, p, req.RunRef, func(tx *store.Tx, f *store.Flow, run *store.Run) (*protocol.ShareResponse, error) {
		if !run.Live() {
			return nil, leaseEnded(run)
		}
		contact{at: tx.Now}.record(f, run)
		f.Report(run, req.Used, false)
		run.Meter.Share = account(f).Raise(run.Meter)
		return &protocol.ShareResponse{Reply: replyf("the run may spend %v", run.Meter.Share), Share: run.Meter.Share}, nil
	})
}
