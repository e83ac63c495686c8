package cli

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"owenwork/internal/workloop/loop"
)

func (w *workLoop) status() *cobra.Command {
	var all bool
	cmd := w.inLoop(&cobra.Command{
		Use:     "status [ITEM]",
		Short:   "List the work items, or show one and what to type next",
		Example: "  owenwork status\n  owenwork status add-a-csv",
		Args:    exactly("[ITEM]"),
	}, func(ctx context.Context, args []string) error {
		if len(args) == 0 {
			return w.listItems(ctx, all)
		}
		status, err := w.loop.Status(ctx, args[0])
		if err != nil {
			return err
		}
		defer w.suggest(status.Next)
		return w.table(status, statusRows(status))
	})
	cmd.Flags().BoolVar(&all, "all", false, "list archived items too")
	return cmd
}

func (w *workLoop) listItems(ctx context.Context, all bool) error {
	items, err := w.loop.List(ctx, all)
	if err != nil {
		return err
	}
	if len(items) == 0 {
		fmt.Fprintln(os.Stderr, "There are no active work items.")
		w.suggest([]string{"owenwork start TITLE"})
	}
	var rows [][]string
	for _, s := range items {
		rows = append(rows, []string{s.ID, s.State, s.Title})
	}
	return w.table(items, rows)
}

func statusRows(s loop.Status) [][]string {
	state := s.State
	if s.BlockedFrom != "" {
		state += ", from " + s.BlockedFrom
	}
	rows := [][]string{{s.ID, s.Title}, {"state", state}, {"stage", s.Stage}, {"profile", s.Profile}, {"directory", s.Dir}}
	if s.Fork != nil {
		rows = append(rows, []string{"fork", "merged branches left it " + strings.Join(s.Fork, " and ") + "; choose one"})
	}
	for _, step := range s.Steps {
		rows = append(rows, []string{"step", fmt.Sprintf("%s: %s", step.ID, step.State)})
	}
	for _, run := range s.Pending {
		rows = append(rows, []string{"pending", run.ID + " " + run.Skill})
	}
	for _, r := range s.Requests {
		rows = append(rows, []string{r.Kind, r.ID + " " + r.Question})
	}
	if s.Cost != nil {
		rows = append(rows, []string{"spent", spending(s.Cost)})
		for _, a := range s.Cost.Attempts {
			rows = append(rows, []string{"", attempt(a)})
		}
	}
	rows = append(rows, []string{"events", fmt.Sprint(s.Events)})
	for _, e := range s.History[max(len(s.History)-5, 0):] {
		rows = append(rows, []string{"", e.Timestamp + " " + e.Type})
	}
	return rows
}

func spending(cost *loop.Cost) string {
	switch {
	case cost.Exhausted():
		return cost.String() + "; the budget is spent, so no agent starts until drive raises it"
	case !cost.Reserved.IsZero():
		return fmt.Sprintf("%v; running agents hold %v more", cost.Account, cost.Reserved)
	}
	return cost.String()
}

func attempt(a loop.Attempt) string {
	text := fmt.Sprintf("%s %s, %s: ", a.Run, a.Skill, a.Status)
	switch {
	case a.Live:
		return text + "up to " + a.Share.String()
	case a.Assumed:
		return text + a.Spent.String() + ", its share, for want of a figure"
	}
	return text + a.Spent.String()
}
