package cli

import (
	"github.com/spf13/cobra"

	"owenwork/internal/workloop/item"
)

func (w *workLoop) archive() *cobra.Command {
	return w.mover(&cobra.Command{
		Use:   "archive ITEM",
		Short: "Put a work item away for good",
		Long: `Move a work item to work/archived, finished or not, and withdraw its open
requests. There is no way back.`,
		Example: "  owenwork archive add-a-csv",
		Args:    exactly("ITEM"),
	}, func([]string) string { return item.Archived })
}
