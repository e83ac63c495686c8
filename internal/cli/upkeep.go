package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"owenwork/internal/cli/display"
	"owenwork/internal/workloop/project"
)

// upkeepCommands returns the commands that look after a project, as opposed to its work items.
func upkeepCommands() []*cobra.Command {
	u := new(upkeep)
	return []*cobra.Command{
		u.integrate(), u.doctor(), u.skills(), u.eval(), u.discuss(),
		group("context", "Index what the project has written down, and compile packets from it", u.contextIndex(), newContextCompile()),
	}
}

// upkeep holds what the upkeep commands share.
type upkeep struct{ printer }

// inProject gives cmd the --json flag and a body that runs in the nearest project.
func (u *upkeep) inProject(cmd *cobra.Command, body func(context.Context, *project.Project, []string) error) *cobra.Command {
	u.addJSONFlag(cmd.Flags())
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		p, err := project.Find(".")
		if errors.Is(err, project.ErrNotFound) {
			return noProject(cmd, args)
		} else if err != nil {
			return err
		}
		defer p.Close()
		return body(cmd.Context(), p, args)
	}
	return cmd
}

// noProject also helps someone who wanted a workflow, and guessed a command of the work loop.
func noProject(cmd *cobra.Command, args []string) error {
	switch db, _ := nearestDB(); {
	case len(args) == 1 && namesFile(args[0]):
		return fmt.Errorf("%w\nTo run a workflow: %s", project.ErrNotFound, display.Command("owenwork", "up", args[0]))
	case db != "" && cmd.Name() == "status":
		return fmt.Errorf("%w\nFor the workflows that have run here: owenwork flow list", project.ErrNotFound)
	}
	return project.ErrNotFound
}
