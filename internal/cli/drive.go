package cli

import (
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"owenwork/internal/cli/display"
	"owenwork/internal/workloop/item"
	"owenwork/internal/workloop/loop"
)

func (w *workLoop) drive() *cobra.Command {
	var limit budgetFlags
	trip := loop.Trip{Order: loop.Order{Budget: loop.DefaultBudget}, Log: safeLog{}}
	cmd := &cobra.Command{
		Use:   "drive ITEM",
		Short: "Run, collect and advance a work item until it needs a person",
		Long: `Run, collect and advance a work item, with nobody watching, until a gate, a
question, max_fix_cycles or the budget stops it. It runs project.test_command
itself before the item ships, and sends the work back if that fails.

Run it again and it carries on. It exits 0 only when the last stage is done.
A budget is for the item's whole life, and stands until another is given.`,
		Example: "  owenwork drive add-a-csv --harness claude --budget-usd 20",
		Args:    exactly("ITEM"),
		PreRunE: notBlank(harnessFlag, "pipeline"),
	}
	choice := addSkillHarnessFlag(cmd)
	limit.add(cmd)
	cmd.Flags().BoolVar(&trip.Unlimited, "no-budget", false, "lift the budget that an earlier drive set")
	cmd.Flags().StringVar(&trip.Pipeline, "pipeline", "", "begin with the pipeline `NAME`, unless the item has been through it")
	return w.inLoop(cmd, func(ctx context.Context, args []string) (err error) {
		if err := limit.check(cmd); err != nil {
			return err
		}
		if trip.Limit = limit.Amount; os.Getenv("OWENWORK_WORK_ITEM") != "" {
			return personOnly("drive") // A skill's agent could raise its own budget.
		}
		if trip.Harness, err = w.integration(*choice); err != nil {
			return err
		}
		if err := trip.Harness.Unattended(); err != nil && *choice == "" {
			return fmt.Errorf("choose an agent with --harness, since by default %w", err)
		}
		ctx, stop := attending(ctx, false)
		defer stop()
		d, err := w.loop.Drive(ctx, args[0], trip)
		if err != nil {
			return err
		}
		again := []string{"owenwork", "drive", d.ID}
		if *choice != "" {
			again = append(again, "--harness", *choice)
		}
		return w.reportDriven(d, again)
	})
}

// reportDriven says where a drive ended, and how to go on with the command again.
func (w *workLoop) reportDriven(d loop.Driven, again []string) error {
	if d.Stopped == loop.StopBudget {
		again = append(again, display.RaiseFlags(d.Cost.Account)...)
	}
	if !d.Done {
		d.Next = nil
		for _, r := range d.Requests {
			d.Next = append(d.Next, loop.Responses(r)...)
		}
		if d.State == item.Blocked && len(d.Requests) == 0 {
			d.Next = append(d.Next, display.Command("owenwork", "unblock", d.ID))
		}
		d.Next = append(d.Next, display.Command(again...))
	}
	defer w.suggest(d.Next)

	text := fmt.Sprintf("%s has finished, and is %s.", d.ID, position(d.Position))
	if !d.Done {
		text = fmt.Sprintf("%s has stopped (%s), and is %s.", d.ID, d.Stopped, position(d.Position))
	}
	if d.Reason != "" {
		text += "\n" + d.Reason
	}
	if d.Cost != nil {
		text += "\nSpent: " + d.Cost.String()
	}
	if err := w.print(d, "%s", text); err != nil || d.Done {
		return err
	}
	for _, r := range d.Requests {
		waitsFor(r)
	}
	return errReported
}
