package display

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"owenwork/internal/protocol"
)

// maxBranches is how many in one state are listed. They are the result, so it is generous.
const maxBranches = 100

// branchTable says what is on each branch: first the work that is done, then the rest and what stopped it.
func branchTable(b *strings.Builder, branches []protocol.Branch) {
	// An instance's own branch is a detail once its elements have theirs.
	hasElements := slices.ContainsFunc(branches, func(row protocol.Branch) bool { return row.Key != "" })
	var done, rest, own []protocol.Branch
	var states []protocol.StepState
	count := map[protocol.StepState]int{}
	for _, row := range branches {
		if row.Key == "" && hasElements {
			own = append(own, row)
			continue
		}
		if count[row.State]++; count[row.State] == 1 {
			states = append(states, row.State)
		}
		switch {
		case count[row.State] > maxBranches:
		case row.State == protocol.StepDone:
			done = append(done, row)
		default:
			rest = append(rest, row)
		}
	}
	rows := slices.Concat(done, rest)
	if len(rows) == 0 {
		return
	}

	fmt.Fprintf(b, "\n%s\n", bold.Render("Branches:"))
	name := func(row protocol.Branch) string { return label(row.Key, row.Label) }
	branch := func(row protocol.Branch) string { return cmp.Or(Line(row.Branch), "-") }
	spent := func(row protocol.Branch) string {
		if row.Spent.IsZero() {
			return ""
		}
		return row.Spent.String() + "  "
	}
	names, refs, amounts := nameWidth(rows, name), nameWidth(rows, branch), nameWidth(rows, spent)
	for _, row := range rows {
		look := lookOf(row.State)
		line := fmt.Sprintf("  %s %s  %s  %s  %s%s", look.style.Render(look.mark), pad(name(row), names),
			pad(look.style.Render(Line(string(row.State))), len("approval")), pad(branch(row), refs), pad(spent(row), amounts), Line(row.Detail))
		fmt.Fprintln(b, strings.TrimRight(line, " "))
	}
	if !hasElements {
		return
	}
	var counts []string
	for _, state := range states {
		counts = append(counts, fmt.Sprintf("%d %s", count[state], Line(string(state))))
	}
	fmt.Fprintf(b, "  %s\n", strings.Join(counts, ", "))
	for _, row := range own {
		if row.Branch != "" {
			fmt.Fprintf(b, "  %s\n", faint.Render("The other steps of "+Line(row.Label)+" work on "+Line(row.Branch)))
		}
	}
}
