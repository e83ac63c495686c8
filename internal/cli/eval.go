package cli

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"owenwork/internal/cli/display"
	"owenwork/internal/workloop/eval"
	"owenwork/internal/workloop/project"
)

func (u *upkeep) eval() *cobra.Command {
	var emit bool
	cmd := &cobra.Command{
		Use:   "eval SKILL",
		Short: "Score an agent's answers to a skill's evaluation cases",
		Long: `With --emit, write a packet for each case that has no output yet, for an agent to
answer. Without it, score the outputs, and exit 1 unless the suite passes.

Outputs are checked against the skill's schema. Their quality is self-reported:
it counts the flags that the agent sets about its own work.`,
		Example: "  owenwork eval code-review --emit\n  owenwork eval code-review",
		Args:    exactly("SKILL"),
	}
	cmd.Flags().BoolVar(&emit, "emit", false, "write the packets instead of scoring")
	return u.inProject(cmd, func(ctx context.Context, p *project.Project, args []string) error {
		skill, err := p.Skill(args[0])
		if err != nil {
			return err
		}
		if err := p.CheckPin(skill.Dir); err != nil {
			return err
		}
		suite, err := eval.Load(p, skill)
		if err != nil {
			return err
		}
		if emit {
			return u.emitCases(suite, p.Abs(skill.Path(project.InstructionsFile)))
		}
		score, err := suite.Score(ctx)
		if err != nil {
			return err
		}
		return u.printScore(score)
	})
}

func (u *upkeep) emitCases(suite *eval.Suite, instructions string) error {
	tasks, err := suite.Emit()
	if err != nil {
		return err
	}
	if len(tasks) == 0 {
		return u.print(tasks, "Every case has an output; score them by leaving out --emit.")
	}
	lines := []string{"Give an agent " + instructions + " with each of these:"}
	for _, task := range tasks {
		lines = append(lines, task.Packet)
	}
	return u.print(tasks, "%s", strings.Join(lines, "\n  "))
}

func (u *upkeep) printScore(score *eval.Score) error {
	var rows [][]string
	for _, c := range score.Cases {
		outcome := "ok"
		switch {
		case !c.Recorded:
			outcome = "no output yet"
		case c.SchemaError != "":
			outcome = "invalid: " + c.SchemaError
		case len(c.Unclaimed) > 0:
			outcome = "does not claim " + strings.Join(c.Unclaimed, ", ")
		}
		rows = append(rows, []string{c.ID, outcome})
	}
	if err := u.table(score, rows); err != nil {
		return err
	}
	if !u.json {
		fmt.Printf("Schema %.0f%% (needs %.0f%%). Self-reported quality %.0f%% (needs %.0f%%).\n",
			100*score.Schema, 100*score.Thresholds.Schema, 100*score.Quality, 100*score.Thresholds.Quality)
	}
	if score.Unrecorded > 0 {
		fmt.Fprintln(os.Stderr, "For the cases with no output:", display.Command("owenwork", "eval", score.Skill, "--emit"))
	}
	if !score.Passed {
		return errReported
	}
	return nil
}
