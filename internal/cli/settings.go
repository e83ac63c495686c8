package cli

import (
	"fmt"
	"log/slog"
	"os"

	"github.com/spf13/cobra"

	"owenwork/internal/cli/display"
	"owenwork/internal/settings"
)

type settingsResult struct {
	Exists       bool               `json:"exists"`
	Path         string             `json:"path"`
	Settings     []settings.Setting `json:"settings"`
	Unrecognized []string           `json:"unrecognized"`
}

func newSettings() *cobra.Command {
	var out printer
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
			if out.json {
				return printJSON(settingsResult{config.Exists, config.Path, config.All, append([]string{}, config.Unknown...)})
			}
			return printSettings(config)
		},
	}
	out.addJSONFlag(cmd.Flags())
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
	var rows [][]string
	for _, setting := range config.All {
		value := setting.Value
		switch v := value.(type) {
		case nil:
			value = "-"
		case *int:
			value = *v
		}
		rows = append(rows, []string{setting.Key, fmt.Sprint(value), fmt.Sprintf("(%s)", setting.Source)})
	}
	for _, key := range config.Unknown {
		rows = append(rows, []string{key, "-", "(unrecognized)"})
	}
	return display.Table(os.Stdout, rows)
}

// loadSettings returns a runner's settings and its log, to which it has reported any warnings.
func loadSettings(flags settings.Values) (*settings.Settings, *slog.Logger, error) {
	config, err := settings.Load(flags)
	if err != nil {
		return nil, nil, err
	}
	log := slog.New(slog.NewTextHandler(os.Stderr, nil))
	for _, warning := range config.Warnings {
		log.Warn(warning)
	}
	return config, log, nil
}
