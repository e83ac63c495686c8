package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"owenwork/internal/cli/display"
	"owenwork/internal/workloop/item"
	"owenwork/internal/workloop/loop"
)

func (w *workLoop) transition() *cobra.Command {
	return w.mover(&cobra.Command{
		Use:   "transition ITEM STATE",
		Short: "Move a work item along one edge of the lifecycle",
		Long: `Move a work item along one edge of lifecycle/workflow.yaml. If the edge has a
gate, --by passes it; without --by, an approval is requested instead.

After a merge of branches that moved the item differently, this chooses between them.`,
		Example: "  owenwork transition add-a-csv implementing --reason 'the review found a leak'",
		Args: cobra.MatchAll(exactly("ITEM", "STATE"), func(_ *cobra.Command, args []string) error {
			if args[1] == item.Archived {
				return fmt.Errorf("to archive an item, run `%s`", display.Command("owenwork", "archive", args[0]))
			}
			return nil
		}),
	}, func(args []string) string { return args[1] })
}

// mover makes cmd a command that moves an item to the state that target picks.
func (w *workLoop) mover(cmd *cobra.Command, target func(args []string) string) *cobra.Command {
	var by, reason string
	cmd.Flags().StringVar(&by, "by", "", "approve the move as `NAME`, if it has a gate")
	addReasonFlag(cmd, &reason)
	cmd.PreRunE = notBlank("by")
	return w.inLoop(cmd, func(ctx context.Context, args []string) error {
		if err := personOnly("approving with --by"); by != "" && err != nil {
			return err
		}
		return w.moved(w.loop.Transition(ctx, args[0], target(args), by, reason))
	})
}

func addReasonFlag(cmd *cobra.Command, reason *string) {
	cmd.Flags().StringVar(reason, "reason", "", "record why, as `TEXT`")
}

// moved reports a move. One that a gate stopped is a failure.
func (w *workLoop) moved(m loop.Moved, err error) error {
	if err != nil {
		return err
	}
	defer w.suggest(m.Next)
	verb := "is now"
	if !m.Changed {
		verb = "stays"
	}
	if err := w.print(m, "%s %s %s.", m.ID, verb, position(m.Position)); err != nil || m.Gate == nil {
		return err
	}
	waitsFor(m.Gate)
	return errReported
}
