package cli

import (
	"fmt"
	"os"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"owenwork/internal/cli/display"
	"owenwork/internal/settings"
)

func newSettings() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "settings",
		Short:   "Show this machine's settings, and where each comes from",
		Example: "  owenwork settings",
		Args:    exactly(),
		RunE: func(*cobra.Command, []string) error {
			config, err := settings.Load(settings.Values{})
			if err != nil {
				return err
			}
			for _, warning := range config.Warnings {
				warn("%s", warning)
			}
			if asJSON {
				return printJSON(map[string]any{
					"path": config.Path, "exists": config.Exists, "settings": config.All,
					"unrecognized": append([]string{}, config.Unknown...),
				})
			}
			return printSettings(config)
		},
	}
	addJSONFlag(cmd.Flags(), &asJSON)
	return cmd
}

func printSettings(config *settings.Settings) error {
	switch {
	case config.Path == "":
		fmt.Print("There is no HOME, and so no settings file.\n\n")
	case config.Exists:
		fmt.Printf("%s (exists)\n\n", display.Text(config.Path))
	default:
		fmt.Printf("%s (does not exist)\n\n", display.Text(config.Path))
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	for _, setting := range config.All {
		value := setting.Value
		switch v := value.(type) {
		case nil:
			value = "-"
		case *int:
			value = *v
		}
		fmt.Fprintf(table, "%s\t%s\t(%s)\n", setting.Key, display.Line(fmt.Sprint(value)), setting.Source)
	}
	for _, key := range config.Unknown {
		fmt.Fprintf(table, "%s\t-\t(unrecognized)\n", display.Line(key))
	}
	return table.Flush()
}

func warn(format string, args ...any) {
	fmt.Fprintln(os.Stderr, "owenwork: warning:", display.Text(fmt.Sprintf(format, args...)))
}
