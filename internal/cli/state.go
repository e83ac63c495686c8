package cli

import (
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"owenwork/internal/workloop/journal"
	"owenwork/internal/workloop/loop"
)

func (w *workLoop) state() *cobra.Command {
	return group("state", "Work out an item's state from the journal", w.replay(), w.explain())
}

func (w *workLoop) replay() *cobra.Command {
	var save, full bool
	cmd := w.inLoop(&cobra.Command{
		Use:   "replay ITEM",
		Short: "Fold an item's events into its state",
		Long: `Fold an item's events into its state. It starts from the saved snapshot if that
still matches the first of them.`,
		Example: "  owenwork state replay add-a-csv --snapshot",
		Args:    exactly("ITEM"),
	}, func(ctx context.Context, args []string) error {
		if save {
			if err := w.loop.SaveSnapshot(ctx, args[0]); err != nil {
				return err
			}
		}
		s, spared, err := w.loop.Replay(ctx, args[0], full)
		if err != nil {
			return err
		}
		if spared > 0 {
			fmt.Fprintf(os.Stderr, "The snapshot covers %d of the events.\n", spared)
		}
		return w.table(s, [][]string{{"item", s.Item}, {"state", s.State}, {"stage", s.Stage}, {"events", fmt.Sprint(s.Events)}})
	})
	cmd.Flags().BoolVar(&save, "snapshot", false, "save the result in state/snapshots")
	cmd.Flags().BoolVar(&full, "full", false, "ignore the saved snapshot")
	return cmd
}

func (w *workLoop) explain() *cobra.Command {
	return w.inLoop(&cobra.Command{
		Use:     "explain ITEM",
		Short:   "Show how an item came to its state, event by event",
		Example: "  owenwork state explain add-a-csv",
		Args:    exactly("ITEM"),
	}, func(ctx context.Context, args []string) error {
		s, err := w.loop.Status(ctx, args[0])
		if err != nil {
			return err
		}
		rows := [][]string{{s.ID, position(s.Position), s.Title}}
		for _, e := range s.History {
			rows = append(rows, []string{e.Timestamp, e.Type, eventData(e)})
		}
		defer w.suggest(s.Next)
		return w.table(struct {
			loop.Status
			History []journal.Event `json:"history"`
		}{s, s.History}, rows)
	})
}
