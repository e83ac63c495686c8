package cli

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/spf13/cobra"
)

var rewrite = flag.Bool("update", false, "rewrite docs/commands.md")

const referenceHead = `# Commands

<!-- Generated from the program's help by: go test ./internal/cli -update -->

Every command exits 0 on success, 1 on failure and 2 on a usage error. Results go to stdout and diagnostics to stderr.
The id of an instance or a work item may be shortened to a unique prefix. ` + "`owenwork completion --help`" + ` explains shell completion.
`

func reference(root *cobra.Command) string {
	var b strings.Builder
	b.WriteString(referenceHead)
	for _, section := range root.Groups() {
		fmt.Fprintf(&b, "\n## %s\n", section.ID)
		for _, top := range root.Commands() {
			if top.GroupID == section.ID {
				walkCommands(top, func(cmd *cobra.Command) { describeCommand(&b, cmd) })
			}
		}
	}
	return b.String()
}

func describeCommand(b *strings.Builder, cmd *cobra.Command) {
	if onlyHoldsOthers := cmd.HasSubCommands() && cmd.Use == cmd.Name(); cmd.Hidden || onlyHoldsOthers {
		return
	}
	fmt.Fprintf(b, "\n### %s\n\n%s.\n\n```text\n%s\n", strings.TrimPrefix(cmd.CommandPath(), "owenwork "), cmd.Short, cmd.UseLine())
	for _, part := range []string{cmd.Long, cmd.LocalFlags().FlagUsages() + cmd.InheritedFlags().FlagUsages(), "Examples:\n" + cmd.Example} {
		if part != "" {
			fmt.Fprintf(b, "\n%s\n", strings.TrimRight(part, "\n"))
		}
	}
	b.WriteString("```\n")
}

func TestTheReferenceIsCurrent(t *testing.T) {
	const path = "../../docs/commands.md"
	want := reference(newRoot())
	if *rewrite {
		if err := os.WriteFile(path, []byte(want), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	got, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(string(got), want); diff != "" {
		t.Errorf("run `go test ./internal/cli -update`:\n%s", diff)
	}
}
