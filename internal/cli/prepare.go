package cli

import (
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"owenwork/internal/cli/display"
	"owenwork/internal/runner/agentfile"
	"owenwork/internal/runner/bundle"
	"owenwork/internal/settings"
)

type prepareCommand struct {
	runnerFlags
	printer
	settings settings.Values
}

func newPrepare() *cobra.Command {
	var c prepareCommand
	cmd := &cobra.Command{
		Use:   "prepare NAME",
		Short: "Cache a published workflow, and compile its agent steps",
		Long: `Fetch a published workflow and those that it calls, cache them, and compile each
step that has an x.claude-code into a template of its agent file. It also clears
away old versions and stale agent files.

A proxy fetches what it lacks, so this is needed only to find mistakes early.`,
		Example: "  owenwork prepare nightly",
		Args:    exactly("NAME"),
		RunE:    c.run,
	}
	c.addConnectFlags(cmd.Flags())
	addCacheFlags(cmd, &c.settings)
	c.addJSONFlag(cmd.Flags())
	return cmd
}

func addCacheFlags(cmd *cobra.Command, values *settings.Values) {
	cmd.Flags().StringVar(&values.CacheDir, "cache-dir", "", "cache workflow definitions in `DIR`")
	cmd.Flags().StringVar(&values.AgentsDir, "agents-dir", "", "keep the agent files of orders in `DIR`")
}

func (c *prepareCommand) run(cmd *cobra.Command, args []string) error {
	config, _, err := loadSettings(c.settings)
	if err != nil {
		return err
	}
	client, err := connect(c.origin, c.account)
	if err != nil {
		return err
	}
	defer client.Close()
	fetched, err := bundle.Fetch(cmd.Context(), client, args[0], "")
	if err != nil {
		return err
	}
	prepared, err := agentfile.Prepare(bundle.Cache(config.CacheDir), fetched)
	if err != nil {
		return err
	}
	removed := agentfile.Dir(config.AgentsDir).Sweep(nil, nil, time.Now())
	if c.json {
		return printJSON(struct {
			*agentfile.Prepared
			Removed int `json:"removedAgentFiles"`
		}{prepared, removed})
	}
	printPrepared(prepared)
	if removed > 0 {
		fmt.Printf("removed %d stale agent file(s) from %s\n", removed, display.Line(config.AgentsDir))
	}
	return nil
}

func printPrepared(p *agentfile.Prepared) {
	fmt.Println(display.Line(fmt.Sprintf("%s at %s is cached in %s", p.Name, p.Hash, p.Dir)))
	var rows [][]string
	for _, step := range p.Steps {
		what := string(step.Treatment)
		if len(step.Notes) > 0 {
			what += " (" + strings.Join(step.Notes, "; ") + ")"
		}
		rows = append(rows, []string{step.Name, what})
	}
	_ = display.IndentedTable(os.Stdout, "  ", rows)
	for _, child := range p.Children {
		printPrepared(child)
	}
}
