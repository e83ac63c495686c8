package cli

import (
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"owenwork/internal/cli/display"
)

func (w *workLoop) start() *cobra.Command {
	return w.inLoop(&cobra.Command{
		Use:   "start TITLE...",
		Short: "Create a work item",
		Long: `Create a work item. Its title is the request that agents will work from.
Other commands take its id, or the start of its id or of its title's slug.`,
		Example: "  owenwork start Add a CSV export",
		Args: func(_ *cobra.Command, args []string) error {
			if strings.TrimSpace(strings.Join(args, "")) == "" {
				return errors.New("TITLE is missing")
			}
			return nil
		},
	}, func(ctx context.Context, args []string) error {
		status, err := w.loop.Start(ctx, strings.TrimSpace(strings.Join(args, " ")))
		if err != nil {
			return err
		}
		defer w.suggest(status.Next)
		return w.print(status, "%s  %s", status.ID, display.Line(status.Title))
	})
}
