package loop

import (
	"owenwork/internal/budget"
	"owenwork/internal/workloop/item"
)

// Cost is what an item's agents have spent.
type Cost struct {
	budget.Account
	Attempts []Attempt `json:"attempts"`
}

// An Attempt is what one run cost.
type Attempt struct {
	Run    string         `json:"run_id"`
	Skill  string         `json:"skill"`
	Status item.RunStatus `json:"status"`
	Spent  budget.Amount  `json:"spent"`
	Share  budget.Amount  `json:"share,omitzero"`
	// Assumed says that the run is charged its share for want of a final figure, and Live that it is still at work.
	Assumed bool `json:"assumed,omitempty"`
	Live    bool `json:"live,omitempty"`
}

func costOf(it *item.Item) *Cost {
	cost := &Cost{Account: it.Account(), Attempts: []Attempt{}}
	if cost.Account == (budget.Account{}) {
		return nil
	}
	for _, run := range it.Runs {
		if meter := run.Meter(); meter != (budget.Meter{}) {
			a := Attempt{Run: run.ID, Skill: run.Skill, Status: run.Status, Share: run.Share, Live: run.Spending()}
			if !a.Live {
				a.Spent, a.Assumed = meter.Charge(), meter.Charge() != meter.Used
			}
			cost.Attempts = append(cost.Attempts, a)
		}
	}
	return cost
}
