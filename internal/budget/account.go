package budget

import "math"

// A Meter is what is known of one run's spending.
type Meter struct {
	// Share is what the run was allowed, if there was a budget.
	Share Amount `json:"share,omitzero"`
	// Used is the running total that it has reported. Final says that nothing is missing from it.
	Used  Amount `json:"used,omitzero"`
	Final bool   `json:"final,omitempty"`
}

// Charge returns what a run that has ended costs: its figure, or without a final one its whole share.
func (m Meter) Charge() Amount {
	if m.Final {
		return m.Used
	}
	return m.Used.Max(m.Share)
}

// An Account is where a budget stands.
type Account struct {
	Limit Amount `json:"budget,omitzero"`
	// Spent has the charges of ended runs, and what live ones have reported.
	Spent Amount `json:"spent"`
	// Reserved is the rest of the shares of live runs.
	Reserved Amount `json:"reserved,omitzero"`
}

// Exhausted reports whether the budget is spent, so that no agent may start until it is raised.
func (a Account) Exhausted() bool { return a.Spent.Reaches(a.Limit) }

// Share returns what the next run may spend. It is zero if there is no limit. If ok is
// false the run must not start: the budget is exhausted, or live runs hold too much of it.
//
// What is free is split among ways runs, this one included, that could start now. But
// a run that is cut short wastes all it spent, so a share is at least twice dearest, the
// most that a like run has cost: as a budget runs low, fewer agents run at once.
// A run that is alone leaves half, for one that comes due meanwhile or in case it dies.
func (a Account) Share(ways int, dearest Amount) (share Amount, ok bool) {
	if a.Spent.Plus(a.Reserved).Reaches(a.Limit) {
		return Amount{}, false
	}
	free, n := a.Limit.Minus(a.Spent).Minus(a.Reserved), int64(max(ways, 1))
	if a.Reserved.IsZero() {
		n = max(n, 2)
	}
	even := Amount{math.Ceil(math.Round(free.USD*micro)/float64(n)) / micro, (free.Tokens + n - 1) / n}
	wanted := even.Max(dearest.Plus(dearest))
	short := a.Limit.USD > 0 && wanted.USD > free.USD || a.Limit.Tokens > 0 && wanted.Tokens > free.Tokens
	if short && !a.Reserved.IsZero() {
		return Amount{}, false
	}
	return Amount{min(wanted.USD, free.USD), min(wanted.Tokens, free.Tokens)}, true
}

// Raise returns the share of a live run of the account that asks for more. One that has used
// its share up gets as much again, or else what is free. To ask twice is to ask once.
func (a Account) Raise(m Meter) Amount {
	free, raised := a.Limit.Minus(a.Spent).Minus(a.Reserved), m.Share
	if m.Used.Reaches(Amount{USD: m.Share.USD}) {
		raised.USD = round(round(m.Used.USD) + min(m.Share.USD, free.USD))
	}
	if m.Used.Reaches(Amount{Tokens: m.Share.Tokens}) {
		raised.Tokens = m.Used.Tokens + min(m.Share.Tokens, free.Tokens)
	}
	if a.Exhausted() || m.Used.Reaches(raised) {
		return m.Share
	}
	return raised
}

// String returns, say, "$1.20, 53,000 tokens of a budget of $5.00".
func (a Account) String() string {
	if a.Limit.IsZero() {
		return a.Spent.String()
	}
	return a.Spent.String() + " of a budget of " + a.Limit.String()
}
