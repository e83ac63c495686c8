package cli

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"owenwork/internal/cli/display"
	"owenwork/internal/harness"
	"owenwork/internal/workloop/loop"
	"owenwork/internal/workloop/project"
)

// loopCommands returns the commands that take work items from start to archive.
func loopCommands() []*cobra.Command {
	w := new(workLoop)
	return []*cobra.Command{
		w.start(), w.status(), w.run(), w.review(), w.ship(),
		w.advance(), w.transition(), w.unblock(), w.archive(),
		w.input(), w.events(), w.state(),
	}
}

// workLoop holds what the work loop's commands share.
type workLoop struct {
	upkeep
	loop *loop.Loop
}

// inLoop gives cmd the --json flag and a body that runs with the nearest project's loop open.
func (w *workLoop) inLoop(cmd *cobra.Command, body func(context.Context, []string) error) *cobra.Command {
	return w.inProject(cmd, func(ctx context.Context, p *project.Project, args []string) (err error) {
		w.loop, err = loop.Open(ctx, p, func(err error) { fmt.Fprintln(os.Stderr, "warning:", display.Text(err.Error())) })
		if err != nil {
			return err
		}
		return body(ctx, args)
	})
}

// suggest tells the user what to type next.
func (w *workLoop) suggest(commands []string) {
	label := "Next:"
	for _, command := range commands {
		fmt.Fprintln(os.Stderr, label, display.Text(command))
		label = "     "
	}
}

// personOnly guards against an agent that speaks for a person by mistake; it is no security barrier.
func personOnly(what string) error {
	if os.Getenv(harness.RunVariable) != "" {
		return fmt.Errorf("%s is for a person, and %s says that an agent's run is doing it; run the command from your own shell", what, harness.RunVariable)
	}
	return nil
}

// notBlank refuses the flags that were given with nothing in them, as an unset shell variable leaves them.
func notBlank(flags ...string) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, _ []string) error {
		for _, name := range flags {
			if flag := cmd.Flag(name); flag.Changed && strings.TrimSpace(flag.Value.String()) == "" {
				return usagef("--%s is blank", name)
			}
		}
		return nil
	}
}

// optional returns the only argument, or "".
func optional(args []string) string { return strings.Join(args, "") }
