package cli

import (
	"context"

	"github.com/spf13/cobra"
)

func (w *workLoop) advance() *cobra.Command {
	return w.inLoop(&cobra.Command{
		Use:   "advance ITEM",
		Short: "Move a work item to its next stage, finished or not",
		Long: `Move a work item to the next stage of its profile. The journal records the
skills that this skips. A gate stops it and requests an approval.`,
		Example: "  owenwork advance add-a-csv",
		Args:    exactly("ITEM"),
	}, func(ctx context.Context, args []string) error {
		return w.moved(w.loop.Advance(ctx, args[0]))
	})
}
