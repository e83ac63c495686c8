package cli

import (
	"github.com/spf13/cobra"

	"owenwork/internal/release"
)

func newVersion() *cobra.Command {
	var out printer
	cmd := &cobra.Command{
		Use:     "version",
		Short:   "Print the version",
		Example: "  owenwork version --json",
		Args:    exactly(),
		RunE: func(*cobra.Command, []string) error {
			return out.print(map[string]string{"version": release.Version()}, "owenwork version %s", release.Version())
		},
	}
	out.addJSONFlag(cmd.Flags())
	return cmd
}
