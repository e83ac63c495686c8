package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"owenwork/internal/cli/display"
	"owenwork/internal/workloop/doctor"
	"owenwork/internal/workloop/project"
)

func (u *upkeep) doctor() *cobra.Command {
	var fix bool
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check the project's settings, skills, threads and journal",
		Long: `Check the project, and exit 1 if anything has failed. Warnings do not fail it.

--fix first restores what is missing and rebuilds what follows from the journal.
It replaces no settings and no skills.`,
		Example: "  owenwork doctor\n  owenwork doctor --fix",
		Args:    exactly(),
	}
	cmd.Flags().BoolVar(&fix, "fix", false, "repair what can be repaired, then check")
	return u.inProject(cmd, func(ctx context.Context, p *project.Project, _ []string) error {
		if fix {
			return u.printReport(doctor.Fix(ctx, p))
		}
		return u.printReport(doctor.Check(ctx, p))
	})
}

func (u *upkeep) printReport(report doctor.Report) error {
	var err error
	if u.json {
		err = printJSON(report)
	} else if err = u.table(nil, changeRows(report.Fixed)); err == nil {
		printProblems(report.Problems)
	}
	if err == nil && !report.OK {
		return errReported
	}
	return err
}

// printProblems prints each as a compiler would, which editors can follow.
func printProblems(problems []doctor.Problem) {
	if len(problems) == 0 {
		fmt.Println("No problems found.")
		return
	}
	count := map[doctor.Severity]int{}
	for _, problem := range problems {
		count[problem.Severity]++
		fmt.Println(display.Line(problem.String()))
	}
	fmt.Printf("Failures: %d. Warnings: %d.\n", count[doctor.Failure], count[doctor.Warning])
}
