package cli

import (
	"context"
	"fmt"
	"os"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"owenwork/internal/cli/display"
	"owenwork/internal/workloop/project"
)

// upkeepCommands returns the commands that look after a project, as opposed to its work items.
func upkeepCommands() []*cobra.Command {
	u := new(upkeep)
	return []*cobra.Command{
		u.init(), u.integrate(), u.doctor(), u.skills(), u.eval(), u.discuss(),
		group("context", "Index what the project has written down, and compile packets from it", u.contextIndex(), newContextCompile()),
	}
}

// upkeep holds what the upkeep commands share.
type upkeep struct {
	json bool
}

// inProject gives cmd the --json flag and a body that runs in the nearest project.
func (u *upkeep) inProject(cmd *cobra.Command, body func(context.Context, *project.Project, []string) error) *cobra.Command {
	addJSONFlag(cmd.Flags(), &u.json)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		p, err := project.Find(".")
		if err != nil {
			return err
		}
		defer p.Close()
		return body(cmd.Context(), p, args)
	}
	return cmd
}

// print prints a result: as JSON, or else as a sentence.
func (u *upkeep) print(result any, format string, args ...any) error {
	if u.json {
		return printJSON(result)
	}
	_, err := fmt.Println(display.Text(fmt.Sprintf(format, args...)))
	return err
}

// table prints a result: as JSON, or else as rows in columns.
func (u *upkeep) table(result any, rows [][]string) error {
	if u.json {
		return printJSON(result)
	}
	w := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		for i := range row {
			row[i] = display.Line(row[i])
		}
		fmt.Fprintln(w, strings.TrimRight(strings.Join(row, "\t"), "\t"))
	}
	return w.Flush()
}
