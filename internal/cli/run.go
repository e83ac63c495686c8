package cli

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"owenwork/internal/cli/display"
	"owenwork/internal/workloop/item"
	"owenwork/internal/workloop/loop"
)

func (w *workLoop) run() *cobra.Command {
	var order loop.Order
	cmd := w.dispatcher(&cobra.Command{
		Use:   "run ITEM",
		Short: "Give a work item's next skill to an agent",
		Long: `Give an agent the next skill of the item's stage, or the ready steps of a
pipeline, which run side by side. A pipeline that is under way is continued, and
a run that is still pending is shown again rather than repeated.

When the agent has written its output, "run collect" judges it.`,
		Example: "  owenwork run add-a-csv\n  owenwork run add-a-csv --pipeline plan --harness ./my-agent.yaml",
		PreRunE: notBlank("skill", "stage", "pipeline", "harness"),
	}, &order)
	addSkillFlags(cmd, &order)
	cmd.Flags().StringVar(&order.Pipeline, "pipeline", "", "run the ready steps of the pipeline `NAME`")
	cmd.MarkFlagsMutuallyExclusive("pipeline", "skill")
	cmd.MarkFlagsMutuallyExclusive("pipeline", "stage")
	cmd.AddCommand(steers(w.collect()), w.pendingRuns(), steers(w.cancelRun()))
	return cmd
}

func (w *workLoop) review() *cobra.Command {
	return w.dispatcher(&cobra.Command{
		Use:     "review ITEM",
		Short:   "Run the ready steps of the review pipeline",
		Example: "  owenwork review add-a-csv",
	}, &loop.Order{Pipeline: "review"})
}

func (w *workLoop) ship() *cobra.Command {
	return w.dispatcher(&cobra.Command{
		Use:   "ship ITEM",
		Short: "Run the ready steps of the ship pipeline",
		Long: `Run the ready steps of the ship pipeline. When they have all passed, an item at
the shipping stage waits for a person's approval; only that makes it shipped.`,
		Example: "  owenwork ship add-a-csv",
	}, &loop.Order{Pipeline: "ship"})
}

func addSkillFlags(cmd *cobra.Command, order *loop.Order) {
	cmd.Flags().StringVar(&order.Skill, "skill", "", "use the skill `NAME`")
	cmd.Flags().StringVar(&order.Stage, "stage", "", "work as at the stage `NAME`, not the item's own")
}

// addPacketFlag adds --budget, which is a packet's advice and limits no spending. It also makes cmd take one item.
func addPacketFlag(cmd *cobra.Command, order *loop.Order) {
	cmd.Flags().IntVar(&order.Budget, "budget", loop.DefaultBudget, "advise the agent to read about `N` tokens of background")
	cmd.Args = cobra.MatchAll(exactly("ITEM"), func(*cobra.Command, []string) error {
		if order.Budget < 1 {
			return fmt.Errorf("--budget is %d; give 1 or more", order.Budget)
		}
		return nil
	})
}

func addSkillHarnessFlag(cmd *cobra.Command) *string {
	return cmd.Flags().String(harnessFlag, "", "give skills to `NAME`: claude, codex, or an integration's name or file")
}

// dispatcher makes cmd a command that carries out an order.
func (w *workLoop) dispatcher(cmd *cobra.Command, order *loop.Order) *cobra.Command {
	choice := addSkillHarnessFlag(cmd)
	addPacketFlag(cmd, order)
	return w.inLoop(cmd, func(ctx context.Context, args []string) (err error) {
		if order.Harness, err = w.integration(*choice); err != nil {
			return err
		}
		ctx, stop := attending(ctx, false)
		defer stop()
		d, err := w.loop.Dispatch(ctx, args[0], *order, safeLog{})
		if err != nil {
			return err
		}
		defer w.suggest(d.Item.Next)
		if err := w.printDispatched(d); err != nil {
			return err
		}
		return explainDispatched(d)
	})
}

func (w *workLoop) printDispatched(d loop.Dispatched) error {
	// The first run's keys stand at the top, where a script that runs one skill at a time looks for them.
	result := struct {
		*loop.Handover
		loop.Dispatched
	}{Dispatched: d}
	if len(d.Runs) > 0 {
		result.Handover = d.Runs[0]
	}
	if w.json {
		return printJSON(result)
	}
	var text strings.Builder
	for _, h := range d.Runs {
		fmt.Fprintf(&text, "%s  %s  %s\n", h.ID, h.Skill, h.Status)
		if h.Status == item.RunPending && !h.Answered {
			fmt.Fprintf(&text, "  instructions  %s\n  packet        %s\n  output        %s\n", h.Instructions, h.Packet, h.Output)
		}
	}
	if left := item.Unfinished(d.Steps); d.Pipeline != "" && len(left) == 0 {
		fmt.Fprintf(&text, "The pipeline %s is complete, and %s is %s.\n", d.Pipeline, d.Item.ID, position(d.Item.Position))
	} else if d.Pipeline != "" {
		for _, step := range left {
			fmt.Fprintf(&text, "step %s: %s\n", step.ID, step.State)
		}
	}
	_, err := fmt.Print(display.Text(text.String()))
	return err
}

// explainDispatched says what stands in the way. It is a failure if an agent failed, or if only a person can go on.
func explainDispatched(d loop.Dispatched) (err error) {
	for _, h := range d.Runs {
		switch {
		case h.Error != "":
			fmt.Fprintf(os.Stderr, "owenwork: %s: %s\n", h.ID, display.Text(h.Error))
			err = errReported
		case h.Status != item.RunPending || h.Answered:
		case h.Reused:
			fmt.Fprintf(os.Stderr, "%s was pending already and has no output yet; `owenwork run cancel %[1]s` gives it up.\n", h.ID)
		default:
			fmt.Fprintf(os.Stderr, "%s has no output yet. Its agent is to follow the instructions and the packet, and write one.\n", h.ID)
		}
	}
	if d.Unaffordable && len(d.Runs) == 0 {
		fmt.Fprintf(os.Stderr, "owenwork: no agent may start: %s has spent %v; `owenwork drive` can raise that\n", d.Item.ID, d.Item.Cost.Account)
		return errReported
	}
	if d.Gate != nil || len(d.Runs) == 0 && slices.ContainsFunc(d.Steps, func(s item.Step) bool { return s.State == item.StepAsking }) {
		for _, r := range d.Item.Requests {
			waitsFor(r)
		}
		return errReported
	}
	return err
}
