package cli

import (
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"owenwork/internal/cli/display"
	"owenwork/internal/harness"
	"owenwork/internal/settings"
	"owenwork/internal/workloop/item"
	"owenwork/internal/workloop/loop"
	"owenwork/internal/workloop/project"
)

// loopCommands returns the commands that take work items from start to archive.
func loopCommands() []*cobra.Command {
	w := new(workLoop)
	return []*cobra.Command{
		w.init(), w.start(), w.status(), steers(w.run()), steers(w.drive()), steers(w.review()), steers(w.ship()),
		steers(w.advance()), steers(w.transition()), steers(w.unblock()), steers(w.archive()),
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
		w.loop, err = loop.Open(ctx, p, func(err error) { warn("%v", err) })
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

// steers makes cmd refuse the agents of a drive, which could otherwise go round its tests.
func steers(cmd *cobra.Command) *cobra.Command {
	run := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if id := os.Getenv(loop.DriveVariable); id != "" {
			return fmt.Errorf("`%s` is for a person while drive is at work, and %s says that an agent of %s is doing it; give your answer, and drive does the rest",
				cmd.CommandPath(), loop.DriveVariable, id)
		}
		return run(cmd, args)
	}
	return cmd
}

// integration returns the one that --harness chose, or else the project's default.
func (w *workLoop) integration(choice string) (harness.Integration, error) {
	config, err := settings.Load(settings.Values{})
	if err != nil {
		return harness.Integration{}, err
	}
	in, err := harness.Choose(choice, func() ([]harness.Integration, error) {
		own, err := w.loop.Integrations()
		if err != nil || choice == "" {
			return own, err
		}
		all, err := installedIntegrations(config) // which has the machine's too
		return append(own, all...), err
	})
	if config.Models != nil {
		in = in.WithModels(*config.Models)
	}
	return in, err
}

// safeLog makes the lines of agents safe for a terminal.
type safeLog struct{}

func (safeLog) Write(p []byte) (int, error) {
	_, err := os.Stderr.WriteString(display.Text(string(p)))
	return len(p), err
}

// position says where an item stands, to follow "is".
func position(p item.Position) string {
	if p.State == item.Archived || p.State == item.Shipped || p.State == p.Stage {
		return p.State
	}
	return p.State + ", at the stage " + p.Stage
}

func waitsFor(r *item.Request) {
	fmt.Fprintf(os.Stderr, "Waiting for the %s %s: %s\n", display.Line(r.Kind), r.ID, display.Text(r.Question))
}
