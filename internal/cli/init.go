package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"owenwork/internal/workloop/assets"
	"owenwork/internal/workloop/project"
)

type initFlags struct {
	path                           string
	repair, sync, force, integrate bool
}

func (u *upkeep) init() *cobra.Command {
	var f initFlags
	cmd := &cobra.Command{
		Use:   "init",
		Short: "Set up the work loop in this repository, or repair it",
		Long: `Make .ox-agent/, with the settings, the lifecycle and the bundled skills.

--repair restores what an existing one lacks. With --sync it also brings the
bundled files that nobody has edited up to date with this program.`,
		Example: "  owenwork init --integrate\n  owenwork init --repair --sync",
		Args:    exactly(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			switch {
			case f.sync && !f.repair:
				return usagef("--sync needs --repair")
			case f.force && !f.sync:
				return usagef("--force needs --repair --sync")
			}
			if outer := enclosingProject(); outer != "" && !f.repair && !cmd.Flags().Changed("path") {
				return fmt.Errorf("this directory is already part of the project at %s; for one of its own, run `owenwork init --path .`", outer)
			}
			changes, err := f.run(cmd.Context())
			if err := u.printChanges(changes, err); err != nil {
				return err
			}
			if !u.json && slices.Contains(changes, f.creation()) {
				fmt.Fprintln(os.Stderr, "Next: set project.test_command in .ox-agent/config.yaml, commit, and run `owenwork start \"TITLE\"`.")
			}
			return nil
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&f.path, "path", ".", "the repository's `DIR`")
	flags.BoolVar(&f.repair, "repair", false, "restore what is missing from an existing project")
	flags.BoolVar(&f.sync, "sync", false, "with --repair, also update bundled files that nobody has edited")
	flags.BoolVar(&f.force, "force", false, "with --sync, replace edited files and Ox-Agent's too")
	flags.BoolVar(&f.integrate, "integrate", false, "also do what the integrate command does")
	u.addJSONFlag(flags)
	return cmd
}

// enclosingProject returns the top of the project that a new one here would hide, or "".
// The top of another git repository is where a new one belongs.
func enclosingProject() string {
	for _, name := range []string{".git", project.Dir} {
		if _, err := os.Lstat(name); err == nil {
			return ""
		}
	}
	p, err := project.Find(".")
	if err != nil {
		return ""
	}
	defer p.Close()
	return p.Root()
}

func (f initFlags) run(ctx context.Context) (changes []assets.Change, err error) {
	if !f.repair {
		switch err := assets.Init(f.path); {
		case err == nil:
			changes = append(changes, f.creation())
		case !f.integrate || !errors.Is(err, assets.ErrExists):
			return nil, err
		}
	}
	p, err := project.Find(f.path)
	if err != nil {
		return changes, err
	}
	defer p.Close()
	if f.repair {
		if changes, err = assets.Repair(ctx, p, f.reach()); err != nil {
			return changes, err
		}
	}
	if !f.integrate {
		return changes, nil
	}
	wired, err := assets.Integrate(p)
	return append(changes, wired...), err
}

func (f initFlags) creation() assets.Change {
	return assets.Change{Path: filepath.Join(f.path, project.Dir), Action: "created"}
}

func (f initFlags) reach() assets.Reach {
	switch {
	case f.force:
		return assets.ReplaceAll
	case f.sync:
		return assets.Sync
	}
	return assets.Restore
}

func (u *upkeep) integrate() *cobra.Command {
	return u.inProject(&cobra.Command{
		Use:   "integrate",
		Short: "Tell the repository's agents about the work loop",
		Long: `Keep a block in AGENTS.md that explains the loop, and link .agents/skills and
.claude/skills to the project's skills. Whatever else is there is left alone.`,
		Example: "  owenwork integrate",
		Args:    exactly(),
	}, func(_ context.Context, p *project.Project, _ []string) error {
		return u.printChanges(assets.Integrate(p))
	})
}

// printChanges prints what a command did before it finished, or failed with err.
func (u *upkeep) printChanges(changes []assets.Change, err error) error {
	if len(changes) == 0 {
		if err != nil {
			return err
		}
		return u.print([]assets.Change{}, "Nothing needed changing.")
	}
	return errors.Join(err, u.table(changes, changeRows(changes)))
}

func changeRows(changes []assets.Change) [][]string {
	rows := make([][]string, len(changes))
	for i, c := range changes {
		if rows[i] = []string{c.Action, c.Path}; c.Note != "" {
			rows[i][1] += " (" + c.Note + ")"
		}
	}
	return rows
}
