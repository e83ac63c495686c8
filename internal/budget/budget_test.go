package budget_test

import (
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"owenwork/internal/budget"
)

func usd(n float64) budget.Amount { return budget.Amount{USD: n} }

func TestShare(t *testing.T) {
	for _, c := range []struct {
		name          string
		account       budget.Account
		ways          int
		dearest, want budget.Amount
		refused       bool
	}{
		{name: "no budget sets no cap", account: budget.Account{Spent: usd(9)}, ways: 4, dearest: usd(3)},
		{name: "a lone run has half of what is left", account: budget.Account{Limit: usd(1), Spent: usd(0.4)}, ways: 1, want: usd(0.3)},
		{name: "one that joins it has the rest", account: budget.Account{Limit: usd(1), Reserved: usd(0.5)}, ways: 1, want: usd(0.5)},
		{name: "runs split what is free", account: budget.Account{Limit: usd(10), Spent: usd(1), Reserved: usd(3)}, ways: 3, want: usd(2)},
		{name: "a share has room for a like run", account: budget.Account{Limit: usd(10)}, ways: 10, dearest: usd(2), want: usd(4)},
		{name: "a run waits for a useful share", account: budget.Account{Limit: usd(10), Reserved: usd(9)}, ways: 1, dearest: usd(2), refused: true},
		{name: "the last run has the rest", account: budget.Account{Limit: usd(10), Spent: usd(9)}, ways: 4, dearest: usd(2), want: usd(1)},
		{name: "spent to the cent", account: budget.Account{Limit: usd(0.3), Spent: usd(0.1).Plus(usd(0.2))}, refused: true},
		{name: "either measure stops it", account: budget.Account{Limit: budget.Amount{USD: 5, Tokens: 10}, Spent: budget.Amount{Tokens: 10}}, refused: true},
		{name: "a share is never zero, which is no cap", account: budget.Account{Limit: budget.Amount{USD: 1e-6, Tokens: 1}}, ways: 9, want: budget.Amount{USD: 1e-6, Tokens: 1}},
		{name: "only what is limited is capped", account: budget.Account{Limit: budget.Amount{Tokens: 100}}, ways: 2, dearest: usd(1), want: budget.Amount{Tokens: 50}},
	} {
		if got, ok := c.account.Share(c.ways, c.dearest); got != c.want || ok == c.refused {
			t.Errorf("%s: got %v, %v", c.name, got, ok)
		}
	}
}

func TestRunsThatKeepToTheirSharesKeepToTheBudget(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		a := budget.Account{Limit: usd(float64(rapid.IntRange(1, 5000).Draw(t, "cents")) / 100)}
		var live []budget.Amount
		var dearest budget.Amount
		t.Repeat(map[string]func(*rapid.T){
			"start": func(t *rapid.T) {
				share, ok := a.Share(rapid.IntRange(0, 9).Draw(t, "ways"), dearest)
				if ok && share.IsZero() || !ok && len(live) == 0 && !a.Exhausted() {
					t.Fatalf("%+v gave %v, %v", a, share, ok)
				} else if ok {
					live, a.Reserved = append(live, share), a.Reserved.Plus(share)
				}
			},
			"raise": func(t *rapid.T) {
				if len(live) == 0 {
					t.Skip()
				}
				i := rapid.IntRange(0, len(live)-1).Draw(t, "run")
				raised := a.Raise(budget.Meter{Share: live[i], Used: live[i]})
				if full := a.Spent.Plus(a.Reserved).Reaches(a.Limit); full != (raised == live[i]) || a.Raise(budget.Meter{Share: raised, Used: usd(0)}) != raised {
					t.Fatalf("%+v raised %v to %v", a, live[i], raised)
				}
				a.Reserved, live[i] = a.Reserved.Minus(live[i]).Plus(raised), raised
			},
			"end": func(t *rapid.T) {
				if len(live) == 0 {
					t.Skip()
				}
				i := rapid.IntRange(0, len(live)-1).Draw(t, "run")
				m := budget.Meter{Share: live[i], Used: usd(live[i].USD * rapid.Float64Range(0, 1).Draw(t, "part")), Final: rapid.Bool().Draw(t, "final")}
				a.Spent, a.Reserved, dearest = a.Spent.Plus(m.Charge()), a.Reserved.Minus(m.Share), dearest.Max(m.Used)
				live = slices.Delete(live, i, i+1)
			},
			"": func(t *rapid.T) {
				if a.Spent.Plus(a.Reserved).USD > a.Limit.USD {
					t.Fatalf("past the budget: %+v", a)
				}
			},
		})
	})
}

func TestAmountsThatNothingCouldCostAreRefused(t *testing.T) {
	for _, a := range []budget.Amount{usd(-1), usd(math.NaN()), usd(math.Inf(1)), {Tokens: -1}, {Tokens: math.MaxInt64}} {
		if a.Check() == nil {
			t.Errorf("%+v passed", a)
		}
	}
}

func TestString(t *testing.T) {
	for want, a := range map[string]budget.Amount{
		"$0.00": {}, "$0.004": usd(0.004), "$1.20, 1,234,567 tokens": {USD: 1.2, Tokens: 1234567}, "999 tokens": {Tokens: 999},
	} {
		if a.String() != want {
			t.Errorf("got %q, want %q", a, want)
		}
	}
}
