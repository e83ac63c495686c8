package cli

import (
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"owenwork/internal/workloop/assets"
	"owenwork/internal/workloop/doctor"
	"owenwork/internal/workloop/project"
	"owenwork/internal/workloop/skills"
)

func (u *upkeep) skills() *cobra.Command {
	return group("skills", "List, check, update and install skills",
		u.listSkills(), u.checkSkills(), u.updateSkills(), u.installSkill(), u.uninstallSkill())
}

func (u *upkeep) listSkills() *cobra.Command {
	return u.inProject(&cobra.Command{
		Use:     "list",
		Short:   "List the skills, and whether each is as it came",
		Example: "  owenwork skills list",
		Args:    exactly(),
	}, func(_ context.Context, p *project.Project, _ []string) error {
		entries, err := skills.List(p)
		if err != nil {
			return err
		}
		yes := map[bool]string{true: "yes", false: "no"}
		rows := [][]string{{"SKILL", "VERSION", "ENABLED", "STATUS", "COMPATIBLE", "SOURCE"}}
		for _, e := range entries {
			row := []string{e.Dir, e.Version, yes[e.Enabled], string(e.Status), yes[e.Compatible], ""}
			if e.SHA != "" {
				row[len(row)-1] = fmt.Sprintf("%s@%.12s", e.Source, e.SHA)
			}
			rows = append(rows, row)
		}
		return u.table(entries, rows)
	})
}

func (u *upkeep) checkSkills() *cobra.Command {
	return u.inProject(&cobra.Command{
		Use:     "check",
		Short:   "Check every skill's manifest, schemas and pin",
		Example: "  owenwork skills check",
		Args:    exactly(),
	}, func(_ context.Context, p *project.Project, _ []string) error {
		return u.printReport(doctor.CheckSkills(p))
	})
}

func (u *upkeep) updateSkills() *cobra.Command {
	var yes bool
	cmd := &cobra.Command{
		Use:     "update",
		Short:   "Restore the bundled skills, and update those that nobody has edited",
		Example: "  owenwork skills update\n  owenwork skills update --yes",
		Args:    exactly(),
	}
	cmd.Flags().BoolVar(&yes, "yes", false, "replace edited files too")
	return u.inProject(cmd, func(ctx context.Context, p *project.Project, _ []string) error {
		reach := assets.Sync
		if yes {
			reach = assets.DropEdits
		}
		return u.printChanges(assets.RepairSkills(ctx, p, reach))
	})
}

func (u *upkeep) installSkill() *cobra.Command {
	var request skills.Request
	cmd := &cobra.Command{
		Use:   "install URL",
		Short: "Copy a skill from a git repository, pinned to a commit",
		Long: `Copy a skill from a git repository, and pin its commit and its files in
remote-skills.lock. If its files change, it will not run until it is pinned again.`,
		Example: "  owenwork skills install ../team-skills --path lint --ref v1.2.0",
		Args:    exactly("URL"),
	}
	flags := cmd.Flags()
	flags.StringVar(&request.Ref, "ref", "", "the branch, tag or commit `REF` (default HEAD)")
	flags.StringVar(&request.Path, "path", "", "the skill's `DIR` in the repository (default the top)")
	flags.StringVar(&request.Name, "name", "", "install it as `NAME` (default the end of its own)")
	flags.BoolVar(&request.Force, "force", false, "replace a skill that was installed before")
	return u.inProject(cmd, func(ctx context.Context, p *project.Project, args []string) error {
		request.URL = args[0]
		if err := request.Check(); err != nil {
			return usageError{err}
		}
		installed, err := skills.Install(ctx, p, request)
		if err != nil {
			return err
		}
		if !isEnabled(p, installed) {
			defer fmt.Fprintln(os.Stderr, "Read it, then add it to skills.enabled in .ox-agent/config.yaml.")
		}
		return u.print(installed, "Installed %s from %s@%.12s.", installed.Dir, installed.Source, installed.SHA)
	})
}

func (u *upkeep) uninstallSkill() *cobra.Command {
	return u.inProject(&cobra.Command{
		Use:     "uninstall SKILL",
		Short:   "Remove an installed skill and its pin",
		Example: "  owenwork skills uninstall lint",
		Args:    exactly("SKILL"),
	}, func(ctx context.Context, p *project.Project, args []string) error {
		removed, err := skills.Uninstall(ctx, p, args[0])
		if err != nil {
			return err
		}
		if isEnabled(p, removed) {
			defer fmt.Fprintln(os.Stderr, "Remove it from skills.enabled in .ox-agent/config.yaml too.")
		}
		return u.print(removed, "Uninstalled %s.", removed.Dir)
	})
}

func isEnabled(p *project.Project, s skills.Installation) bool {
	config, err := p.Config()
	return err == nil && config.Enables(&project.Skill{Dir: s.Dir, Name: s.Name})
}
