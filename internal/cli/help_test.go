package cli

import (
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

func walkCommands(cmd *cobra.Command, visit func(*cobra.Command)) {
	visit(cmd)
	for _, sub := range cmd.Commands() {
		walkCommands(sub, visit)
	}
}

func TestEveryCommandHasAnExampleOfItself(t *testing.T) {
	walkCommands(newRoot(), func(cmd *cobra.Command) {
		if !cmd.Hidden && !strings.Contains(cmd.Example, cmd.CommandPath()) {
			t.Errorf("%s has the example %q", cmd.CommandPath(), cmd.Example)
		}
	})
}

func TestAFlagTakesOneKindOfValueEverywhereAndNamesIt(t *testing.T) {
	kinds := map[string]string{}
	walkCommands(newRoot(), func(cmd *cobra.Command) {
		cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) {
			value, _ := pflag.UnquoteUsage(flag)
			if !flag.Hidden && value != strings.ToUpper(value) {
				t.Errorf("%s --%s calls its value %q", cmd.CommandPath(), flag.Name, value)
			}
			if other, seen := kinds[flag.Name]; seen && other != value {
				t.Errorf("%s --%s takes %q, and elsewhere %q", cmd.CommandPath(), flag.Name, value, other)
			}
			kinds[flag.Name] = value
		})
	})
}

func TestUsageOffersACommandByItselfOnlyIfItDoesSomething(t *testing.T) {
	for path, want := range map[string]string{
		"":          "owenwork [command]",
		"flow":      "owenwork flow [command]",
		"flow list": "owenwork flow list [flags]",
		"run":       "owenwork run ITEM [flags]\n  owenwork run [command]",
	} {
		cmd, _, err := newRoot().Find(strings.Fields(path))
		if err != nil {
			t.Fatal(err)
		}
		if usage := cmd.UsageString(); !strings.HasPrefix(usage, "Usage:\n  "+want+"\n\n") {
			t.Errorf("the usage of %q begins %.80q", path, usage)
		}
	}
}
