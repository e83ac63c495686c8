package cli

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"
)

// exactly accepts the named arguments. Those in brackets may be left out,
// and a last one that ends in "..." may be repeated.
func exactly(names ...string) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		repeats := len(names) > 0 && strings.HasSuffix(names[len(names)-1], "...")
		switch {
		case len(args) > len(names) && !repeats:
			return fmt.Errorf("unexpected argument %q", args[len(names)])
		case len(args) < len(names) && !strings.HasPrefix(names[len(args)], "["):
			return fmt.Errorf("%s is missing", strings.TrimSuffix(names[len(args)], "..."))
		case slices.Contains(args, ""): // an unset shell variable, most likely
			return fmt.Errorf("%s is empty", strings.Trim(names[min(slices.Index(args, ""), len(names)-1)], "[]."))
		}
		return nil
	}
}

// sayings is [exactly] for arguments that are kept for good, so must be text and not blank.
func sayings(names ...string) cobra.PositionalArgs {
	return cobra.MatchAll(exactly(names...), func(cmd *cobra.Command, args []string) error {
		var err error
		if author := cmd.Flag("by"); author != nil {
			err = checkSaying("--by", author.Value.String())
		}
		for i := 0; err == nil && i < len(args); i++ {
			err = checkSaying(strings.Trim(names[i], "[]"), args[i])
		}
		return err
	})
}

func checkSaying(name, text string) error {
	switch {
	case strings.TrimSpace(text) == "":
		return fmt.Errorf("%s is blank", name)
	case !utf8.ValidString(text):
		return fmt.Errorf("%s is not valid UTF-8", name)
	}
	return nil
}

// notBlank refuses the flags that were given with nothing in them, as an unset shell variable leaves them.
func notBlank(flags ...string) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, _ []string) error {
		for _, name := range flags {
			if flag := cmd.Flag(name); flag.Changed && strings.TrimSpace(flag.Value.String()) == "" {
				return usagef("--%s is blank", name)
			}
		}
		return nil
	}
}

// optional returns the only argument, or "".
func optional(args []string) string { return strings.Join(args, "") }
