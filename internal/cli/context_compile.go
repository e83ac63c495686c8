package cli

import (
	"context"
	"path"
	"strings"

	"github.com/spf13/cobra"

	"owenwork/internal/cli/display"
	"owenwork/internal/workloop/loop"
	"owenwork/internal/workloop/project"
)

func newContextCompile() *cobra.Command {
	w := new(workLoop)
	var order loop.Order
	var file string
	cmd := w.inLoop(&cobra.Command{
		Use:     "compile ITEM --skill NAME",
		Short:   "Print the packet that a skill would get, without making a run",
		Example: "  owenwork context compile add-a-csv --skill specify",
	}, func(ctx context.Context, args []string) error {
		packet, err := w.loop.Compile(ctx, args[0], order, file)
		if err != nil {
			return err
		}
		if file != "" {
			return w.print(packet, "%s", path.Join(project.Dir, file))
		}
		text, err := project.EncodeJSON(packet)
		if err != nil {
			return err
		}
		return w.print(packet, "%s", display.JSON(strings.TrimSpace(string(text))))
	})
	addSkillFlags(cmd, &order)
	addPacketFlag(cmd, &order)
	cmd.Flags().StringVarP(&file, "output", "o", "", "write it to `PATH`, which starts at "+project.Dir)
	cobra.CheckErr(cmd.MarkFlagRequired("skill"))
	return cmd
}
