package cli

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"owenwork/internal/workflow"
)

// group returns a command that only holds others. Calling it with none of them is a usage error.
func group(use, short string, commands ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{
		Use:                   use,
		Short:                 short,
		Args:                  cobra.ArbitraryArgs,
		DisableFlagsInUseLine: true,
		RunE: func(cmd *cobra.Command, args []string) error {
			switch {
			case len(args) == 0:
				fmt.Fprintln(os.Stderr, cmd.UsageString())
				return usagef("a command is missing")
			case args[0] == "help":
				return showHelp(cmd, args[1:])
			}
			return unknownCommand(cmd, args[0])
		},
	}
	var examples []string
	for _, sub := range commands[:min(len(commands), 3)] {
		examples = append(examples, "  "+firstExample(sub))
	}
	cmd.Example = strings.Join(examples, "\n")
	cmd.AddCommand(commands...)
	return cmd
}

// withoutBareGroups keeps cobra's usage from offering a [group] by itself, which runs only to refuse.
func withoutBareGroups(template string) string {
	return strings.Replace(template, "{{if .Runnable}}", "{{if not (and .HasSubCommands (eq .Use .Name))}}", 1)
}

func firstExample(cmd *cobra.Command) string {
	line, _, _ := strings.Cut(cmd.Example, "\n")
	return strings.TrimSpace(line)
}

// newHelp replaces cobra's, which succeeds when there is no such command.
func newHelp() *cobra.Command {
	return &cobra.Command{
		Use:     "help [COMMAND]...",
		Short:   "Explain a command",
		Example: "  owenwork help flow start",
		RunE:    func(cmd *cobra.Command, args []string) error { return showHelp(cmd.Root(), args) },
		ValidArgsFunction: func(cmd *cobra.Command, args []string, _ string) (names []string, _ cobra.ShellCompDirective) {
			if parent, _, err := cmd.Root().Find(args); err == nil {
				names = commandNames(parent)
			}
			return names, cobra.ShellCompDirectiveNoFileComp
		},
	}
}

func showHelp(from *cobra.Command, args []string) error {
	cmd, rest, err := from.Find(args)
	if err != nil {
		return usageError{err}
	}
	if len(rest) > 0 && cmd.HasSubCommands() {
		return unknownCommand(cmd, rest[0])
	}
	cmd.InitDefaultHelpFlag()
	return cmd.Help()
}

// unknownCommand suggests a command of that name one level down, as `flow logs` for `logs`, or else a near one.
func unknownCommand(parent *cobra.Command, name string) error {
	for _, cmd := range parent.Commands() {
		if slices.ContainsFunc(cmd.Commands(), func(sub *cobra.Command) bool { return sub.Name() == name }) {
			return usagef("unknown command %q; did you mean %q?", name, cmd.Name()+" "+name)
		}
	}
	if near, ok := meant(name, commandNames(parent)); ok {
		return usagef("unknown command %q; did you mean %q?", name, near)
	}
	return usagef("unknown command %q", name)
}

func commandNames(parent *cobra.Command) (names []string) {
	for _, cmd := range parent.Commands() {
		if !cmd.Hidden {
			names = append(names, cmd.Name())
		}
	}
	return names
}

// counterparts are flags that do the same on other commands. Those of the runner
// and the work loop keep the names that owenloop and Ox-Agent gave them.
var counterparts = map[string]string{
	"hub": "origin", "text": "reason", "reason": "text", "answer": "text", "pools": "serve-pools", "budget": "budget-usd",
}

// explainFlag adds to an unknown flag's error the one that was probably meant.
func explainFlag(cmd *cobra.Command, err error) error {
	if before := cmd.Flags().Args(); len(before) > 0 && cmd.HasSubCommands() && cmd.Use == cmd.Name() {
		return unknownCommand(cmd, before[0]) // whose flag it would have been
	}
	unknown, ok := errors.AsType[*pflag.NotExistError](err)
	if !ok || unknown.GetSpecifiedShortnames() != "" {
		return usageError{err}
	}
	var names []string
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		if !flag.Hidden {
			names = append(names, flag.Name)
		}
	})
	near := counterparts[unknown.GetSpecifiedName()]
	if !slices.Contains(names, near) {
		if near, ok = meant(unknown.GetSpecifiedName(), names); !ok {
			return usageError{err}
		}
	}
	return usagef("%w; did you mean --%s?", err, near)
}

// meant returns the name that word is a misspelling or the beginning of.
func meant(word string, names []string) (string, bool) {
	if near, ok := workflow.Nearest(word, names); ok {
		return near, true
	}
	if i := slices.IndexFunc(names, func(name string) bool { return word != "" && strings.HasPrefix(name, word) }); i >= 0 {
		return names[i], true
	}
	return "", false
}
