package cli

import (
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"owenwork/internal/cli/display"
	"owenwork/internal/workloop/item"
)

func (w *workLoop) collect() *cobra.Command {
	return w.inLoop(&cobra.Command{
		Use:   "collect RUN|ITEM",
		Short: "Judge a run's output and do what it asks",
		Long: `Check a run's output against its skill's schema, keep it, and do what it asks:
go on, try again, put a question, or block the item. An item stands for its
pending run, if it has just one.

An output that is missing or is not yet JSON leaves the run pending. One that
breaks the schema fails the run, and "run" starts another.`,
		Example: "  owenwork run collect add-a-csv\n  owenwork run collect run_1793898830958_248664",
		Args:    exactly("RUN|ITEM"),
	}, func(ctx context.Context, args []string) error {
		c, err := w.loop.Collect(ctx, args[0])
		if err != nil {
			return err
		}
		defer w.suggest(c.After.Next)
		if c.Verdict == "" {
			if err := w.print(c, "%s  %s  %s", c.ID, c.Skill, c.Status); err != nil {
				return err
			}
			fmt.Fprintln(os.Stderr, "owenwork:", display.Text(c.Error))
			return errReported
		}
		err = w.print(c, "%s  %s  %s (%s): %s\n%s is %s.",
			c.ID, c.Skill, c.Status, c.Verdict, display.Line(c.Summary), c.Item, position(c.After.Position))
		for _, r := range c.After.Requests {
			waitsFor(r)
		}
		return err
	})
}

func (w *workLoop) pendingRuns() *cobra.Command {
	return w.inLoop(&cobra.Command{
		Use:     "pending",
		Short:   "List the runs that have yet to be collected",
		Example: "  owenwork run pending",
		Args:    exactly(),
	}, func(ctx context.Context, _ []string) error {
		runs, err := w.loop.PendingRuns(ctx)
		if err != nil {
			return err
		}
		if len(runs) == 0 {
			fmt.Fprintln(os.Stderr, "No runs are pending.")
		}
		var rows [][]string
		for _, run := range runs {
			rows = append(rows, []string{run.ID, run.Item, run.Skill, run.CreatedAt})
		}
		return w.table(runs, rows)
	})
}

func (w *workLoop) cancelRun() *cobra.Command {
	return w.inLoop(&cobra.Command{
		Use:   "cancel RUN|ITEM",
		Short: "Give up a pending run",
		Long: `Give up a pending run, so that its skill can be run afresh. An agent that "run"
started in this checkout is stopped; one that took the work elsewhere is not.`,
		Example: "  owenwork run cancel add-a-csv\n  owenwork run cancel run_1793898830958_248664",
		Args:    exactly("RUN|ITEM"),
	}, func(ctx context.Context, args []string) error {
		c, err := w.loop.Cancel(ctx, args[0])
		if err != nil {
			return err
		}
		defer w.suggest(c.After.Next)
		return w.print(c, "%s  %s  %s", c.ID, c.Skill, item.RunCancelled)
	})
}
