package display

import (
	"fmt"
	"strconv"
	"strings"

	"owenwork/internal/budget"
	"owenwork/internal/protocol"
)

// attempts lists what the latest runs have cost.
func attempts(b *strings.Builder, cost *protocol.Cost) {
	if cost == nil || len(cost.Attempts) == 0 {
		return
	}
	fmt.Fprintf(b, "\n%s\n", bold.Render("Attempts:"))
	latest := cost.Attempts[max(len(cost.Attempts)-maxRows, 0):]
	if earlier := len(cost.Attempts) - len(latest); earlier > 0 {
		fmt.Fprintf(b, "  %s\n", faint.Render(fmt.Sprintf("%d earlier, which --json lists", earlier)))
	}
	name := func(a protocol.RunCost) string { return label(a.Step, a.Key) }
	spent := func(a protocol.RunCost) string { return a.Spent.String() }
	names, amounts := nameWidth(latest, name), nameWidth(latest, spent)
	for _, a := range latest {
		note := Line(a.Note)
		if a.Live {
			note = "so far"
		} else if a.Assumed {
			note = "charged its share, for want of a figure; " + note
		}
		fmt.Fprintln(b, strings.TrimRight(fmt.Sprintf("  %s  %s  %s", pad(name(a), names), pad(spent(a), amounts), note), "; "))
	}
}

// total writes what the agents have spent in all.
func total(b *strings.Builder, cost *protocol.Cost) {
	if cost == nil {
		return
	}
	fmt.Fprintf(b, "\n%s %v", bold.Render("Spent:"), cost.Account)
	var assumed budget.Amount
	for _, a := range cost.Attempts {
		if a.Assumed {
			assumed = assumed.Plus(a.Spent)
		}
	}
	if !cost.Reserved.IsZero() {
		fmt.Fprintf(b, "; running agents hold %v more", cost.Reserved)
	}
	if !assumed.IsZero() {
		fmt.Fprintf(b, "; %v of that is the shares of runs that ended without a figure", assumed)
	}
	b.WriteString("\n")
}

// raised returns a budget that allows as much again as an exhausted one did.
func raised(a budget.Account) budget.Amount {
	limit, more := a.Limit, a.Spent.Plus(a.Limit)
	if a.Spent.Reaches(budget.Amount{USD: limit.USD}) {
		limit.USD = more.USD
	}
	if a.Spent.Reaches(budget.Amount{Tokens: limit.Tokens}) {
		limit.Tokens = more.Tokens
	}
	return limit
}

func budgetFlags(limit budget.Amount) (flags []string) {
	if limit.USD > 0 {
		flags = append(flags, "--budget-usd", strconv.FormatFloat(limit.USD, 'f', -1, 64))
	}
	if limit.Tokens > 0 {
		flags = append(flags, "--budget-tokens", strconv.FormatInt(limit.Tokens, 10))
	}
	return flags
}

// RaiseFlags returns the flags that would allow as much again as an exhausted budget did.
func RaiseFlags(a budget.Account) []string { return budgetFlags(raised(a)) }
