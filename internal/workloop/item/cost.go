package item

import "owenwork/internal/budget"

func (it *Item) charge(c Charge) {
	if run := it.Run(c.Run); run != nil && c.Used.Check() == nil {
		run.charge = &c
	}
}

func (it *Item) raise(r Raise) {
	if run := it.Run(r.Run); run != nil && r.Share.Check() == nil {
		run.Share = r.Share
	}
}

// RaisedShare returns the share of a run whose agent has used this much and asks for more.
func (it *Item) RaisedShare(run *Run, used budget.Amount) budget.Amount {
	a := it.Account()
	a.Spent, a.Reserved = a.Spent.Plus(used), a.Reserved.Minus(run.Share).Plus(run.Share.Minus(used))
	return a.Raise(budget.Meter{Share: run.Share, Used: used})
}

// Meter returns what is known of the run's spending.
func (r *Run) Meter() budget.Meter {
	if r.charge == nil {
		return budget.Meter{Share: r.Share}
	}
	return budget.Meter{Share: r.Share, Used: r.charge.Used, Final: r.charge.Final}
}

// Denied returns the tools that the run's agent wanted and was refused.
func (r *Run) Denied() []string {
	if r.charge == nil {
		return nil
	}
	return r.charge.Denied
}

// Spending reports whether the run's agent is still at work, as far as the journal knows.
func (r *Run) Spending() bool { return r.Status == RunPending && r.charge == nil }

// Account returns where the item's budget stands.
func (it *Item) Account() budget.Account {
	a := budget.Account{Limit: it.Budget}
	for _, run := range it.Runs {
		if run.Spending() {
			a.Reserved = a.Reserved.Plus(run.Share)
		} else {
			a.Spent = a.Spent.Plus(run.Meter().Charge())
		}
	}
	return a
}

// Share returns what a run of a skill may spend, if it is one of ways that could start now. If ok is false it must not start.
func (it *Item) Share(skill string, ways int) (share budget.Amount, ok bool) {
	if it.Budget.IsZero() {
		return share, true
	}
	var dearest budget.Amount
	for _, run := range it.Runs {
		if run.Skill == skill {
			dearest = dearest.Max(run.Meter().Used)
		}
	}
	return it.Account().Share(ways, dearest)
}
