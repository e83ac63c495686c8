package harness

import (
	"errors"
	"fmt"

	"owenwork/internal/budget"
)

// Usage is what an agent has spent.
type Usage struct {
	// InputTokens leaves out CachedTokens, which were read from the provider's cache at a fraction of the price.
	InputTokens  int64   `json:"inputTokens,omitempty"`
	CachedTokens int64   `json:"cachedTokens,omitempty"`
	OutputTokens int64   `json:"outputTokens,omitempty"`
	CostUSD      float64 `json:"costUsd,omitempty"`
}

// Tokens is what a budget of tokens counts: all that the model read and wrote.
func (u Usage) Tokens() int64 { return u.InputTokens + u.CachedTokens + u.OutputTokens }

// Amount returns u as a budget counts it.
func (u Usage) Amount() budget.Amount { return budget.Amount{USD: u.CostUSD, Tokens: u.Tokens()} }

// Plus returns the sum of u and v.
func (u Usage) Plus(v Usage) Usage {
	return Usage{u.InputTokens + v.InputTokens, u.CachedTokens + v.CachedTokens, u.OutputTokens + v.OutputTokens, u.CostUSD + v.CostUSD}
}

// since returns what a running total has gained.
func (u Usage) since(earlier Usage) Usage {
	return Usage{
		max(0, u.InputTokens-earlier.InputTokens), max(0, u.CachedTokens-earlier.CachedTokens),
		max(0, u.OutputTokens-earlier.OutputTokens), max(0, u.CostUSD-earlier.CostUSD),
	}
}

// ErrOverBudget says that the agent was stopped because its budget ran out.
var ErrOverBudget = errors.New("the agent used up its share of the budget")

// Measures returns an error if b caps something that the integration's agents do not report.
func (in Integration) Measures(b budget.Amount) error {
	switch {
	case in.Adapter == Claude || b.IsZero():
		return nil
	case in.Adapter == SpawnCLI:
		return in.reports(b)
	case in.Adapter != Codex:
		return fmt.Errorf("the harness %s reports no usage, so it cannot keep a budget; leave the budget out, or use --harness claude or codex", in.Name)
	case b.USD > 0:
		return fmt.Errorf("the harness %s reports tokens but no cost, so it cannot keep --budget-usd; use --budget-tokens", in.Name)
	}
	return nil
}
