package cli

import (
	"context"

	"github.com/spf13/cobra"
)

func (w *workLoop) unblock() *cobra.Command {
	var reason string
	cmd := w.inLoop(&cobra.Command{
		Use:     "unblock ITEM",
		Short:   "Return a blocked work item to the state that it was in",
		Example: "  owenwork unblock add-a-csv --reason 'the key has been issued'",
		Args:    exactly("ITEM"),
	}, func(ctx context.Context, args []string) error {
		return w.moved(w.loop.Unblock(ctx, args[0], reason))
	})
	addReasonFlag(cmd, &reason)
	return cmd
}
