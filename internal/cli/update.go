package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"owenwork/internal/process"
	"owenwork/internal/release"
	"owenwork/internal/workloop/assets"
	"owenwork/internal/workloop/project"
)

type updateCommand struct {
	printer
	check, binaryOnly bool
	tag               string
}

type updateResult struct {
	// Installed is the version that was there when the command began.
	Installed string          `json:"installed"`
	Release   string          `json:"release"`
	Newer     bool            `json:"newer"`
	Updated   bool            `json:"updated"`
	Assets    []assets.Change `json:"assets,omitempty"`
}

func newUpdate() *cobra.Command {
	c := new(updateCommand)
	cmd := &cobra.Command{
		Use:   "update",
		Short: "Replace this program with its latest release",
		Long: `Download a release, check it against the published checksums, and put it in this
program's place in one step. Whatever is running carries on.

Inside a project, the new program then updates the bundled files that nobody has
edited, as "init --repair --sync" does.`,
		Example: "  owenwork update --check\n  owenwork update --version v1.2.3 --binary-only",
		Args:    exactly(),
		RunE:    c.run,
	}
	flags := cmd.Flags()
	flags.BoolVar(&c.check, "check", false, "say what is installed and what is released, and change nothing")
	flags.StringVar(&c.tag, "version", "", "install the release with this `TAG`, even an older one")
	flags.BoolVar(&c.binaryOnly, "binary-only", false, "leave the project's files alone")
	c.addJSONFlag(flags)
	return cmd
}

func (c *updateCommand) run(cmd *cobra.Command, _ []string) (err error) {
	ctx, stop := interruptible(cmd.Context())
	defer stop()
	if cmd.Flags().Changed("version") {
		if c.tag, err = release.ParseTag(c.tag); err != nil {
			return usagef("--version: %w", err)
		}
	}
	r, err := release.Find(ctx, c.tag)
	if err != nil {
		return err
	}
	result := updateResult{Installed: release.Version(), Release: r.Tag, Newer: r.Newer()}
	switch {
	case r.Tag == result.Installed || c.tag == "" && !r.Newer():
		return c.print(result, "%s is installed, and the release is %s: nothing to update.", result.Installed, r.Tag)
	case c.check:
		return c.print(result, "%s is installed, and %s is available.", result.Installed, r.Tag)
	}

	self, err := os.Executable()
	if err == nil {
		// A link, such as ox-agent, stays a link.
		self, err = filepath.EvalSymlinks(self)
	}
	if err != nil {
		return fmt.Errorf("cannot find this program's file: %w", err)
	}
	if err := r.Install(ctx, self); err != nil {
		return err
	}
	result.Updated = true
	if !c.binaryOnly {
		if result.Assets, err = syncAssets(ctx, self); err != nil {
			err = fmt.Errorf("the project's files were not updated; mend this and run `owenwork init --repair --sync`: %w", err)
		}
	}
	err = errors.Join(err, c.print(result, "Updated %s from %s to %s.", self, result.Installed, r.Tag))
	if c.json {
		return err
	}
	return errors.Join(err, c.table(nil, changeRows(result.Assets)))
}

// syncAssets has the new program update the nearest project, if there is one, since only it has the new files.
func syncAssets(ctx context.Context, program string) (changes []assets.Change, err error) {
	p, err := project.Find(".")
	if errors.Is(err, project.ErrNotFound) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer p.Close()
	out, err := process.Output(ctx, ".", nil, program, "init", "--repair", "--sync", "--json")
	if err != nil {
		return nil, err
	}
	err = json.Unmarshal(out, &changes)
	return changes, err
}
