// Package cli is the command line: a file per command holds its flags, wiring and printing.
package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"owenwork/internal/cli/display"
	"owenwork/internal/release"
	"owenwork/internal/workflow"
)

// Exit codes.
const (
	exitFailure = 1
	exitUsage   = 2
)

// A usageError is a mistake in how a command was called.
type usageError struct{ error }

func usagef(format string, args ...any) error {
	return usageError{fmt.Errorf(format, args...)}
}

// errReported fails a command that has already said why.
var errReported = errors.New("failed")

// Main runs the command that args name and returns its exit code.
func Main(args []string) int {
	root := newRoot()
	root.SetArgs(args)
	// Whatever fails before this hook, cobra refused: a command, flag or argument.
	started := false
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		err := errors.Join(cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups())
		started = err == nil
		return err
	}

	cmd, err := root.ExecuteC()
	_, misused := errors.AsType[usageError](err)
	switch {
	case err == nil:
		return 0
	case errors.Is(err, errReported):
		return exitFailure
	case misused || !started:
		fmt.Fprintln(os.Stderr, "owenwork:", display.Text(err.Error()))
		if !misused && cmd.Example != "" {
			fmt.Fprintln(os.Stderr, "For example:", firstExample(cmd))
		}
		fmt.Fprintf(os.Stderr, "Run '%s --help' for usage.\n", cmd.CommandPath())
		return exitUsage
	default:
		// Mistakes in a file stand alone as file:line, which editors can follow.
		if _, inFile := errors.AsType[workflow.ErrorList](err); !inFile {
			fmt.Fprint(os.Stderr, "owenwork: ")
		}
		fmt.Fprintln(os.Stderr, display.Text(err.Error()))
		return exitFailure
	}
}

// programName is what help and completion call the program. Through a link, it stands in for Ox-Agent.
func programName() string {
	if filepath.Base(os.Args[0]) == "ox-agent" {
		return "ox-agent"
	}
	return "owenwork"
}

func newRoot() *cobra.Command {
	cobra.EnableCommandSorting = false // They are listed in the order in which one meets them.
	root := group(programName(), "Get agent and command work done to the end")
	root.Example = `  owenwork examples hello > hello.yaml && owenwork up hello.yaml   # run a workflow
  owenwork hub serve                                               # serve workflows to other machines
  owenwork init && owenwork start Add a CSV export                 # take a change through the work loop`
	root.SetUsageTemplate(withoutBareGroups(root.UsageTemplate()))
	root.SetFlagErrorFunc(explainFlag)
	root.SetHelpCommand(newHelp())
	root.Version, root.SilenceErrors, root.SilenceUsage = release.Version(), true, true
	section := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		for _, cmd := range commands {
			cmd.GroupID = title
		}
		root.AddCommand(commands...)
	}
	section("Workflows", newUp(), newFlow(), newExamples())
	section("A served hub", newHub(), newJoin(), newLogin())
	section("The runner", newProxy(), newExec(), newHold(), newRelease(), newPrepare(), newLint(), newSettings())
	section("The work loop of a repository", loopCommands()...)
	section("The work loop's files", upkeepCommands()...)
	section("This program", newUpdate(), newVersion())
	root.SetHelpCommandGroupID("This program")
	root.SetCompletionCommandGroupID("This program")
	return root
}
