package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"owenwork/internal/workloop/project"
)

func (u *upkeep) contextIndex() *cobra.Command {
	return u.inProject(&cobra.Command{
		Use:   "index",
		Short: "Bring context/index.yaml up to date",
		Long: `List the files of context/ and discussions/ in context/index.yaml, and count
what has changed. The index is for Ox-Agent; our packets never depend on it.`,
		Example: "  owenwork context index",
		Args:    exactly(),
	}, func(_ context.Context, p *project.Project, _ []string) error {
		c, err := p.IndexContext(time.Now())
		if err != nil {
			return err
		}
		return u.print(c, "Files indexed: %d (%d added, %d changed, %d removed).", c.Files, c.Added, c.Changed, c.Removed)
	})
}
