package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"owenwork/internal/harness"
	"owenwork/internal/settings"
	"owenwork/internal/workloop/project"
)

const harnessFlag = "harness"

func addHarnessFlag(cmd *cobra.Command, choice *string) {
	cmd.Flags().StringVar(choice, harnessFlag, "", "give agent steps to `NAME`: claude, codex, or an integration's name or file")
}

// runnerHarness returns the integration that a runner gives agent orders to, having checked that it can work.
// Without --harness there is none.
func runnerHarness(cmd *cobra.Command, choice string) (*harness.Integration, error) {
	if !cmd.Flags().Changed(harnessFlag) {
		return nil, nil
	} else if choice == "" {
		return nil, usagef("--harness is empty; name claude, codex or an integration")
	}
	config, err := settings.Load(settings.Values{})
	if err != nil {
		return nil, err
	}
	in, err := harness.Choose(choice, func() ([]harness.Integration, error) { return installedIntegrations(config) })
	if err != nil {
		return nil, err
	}
	if config.Models != nil {
		in = in.WithModels(*config.Models)
	}
	if _, err := in.Open(); err != nil {
		return nil, err
	}
	return &in, in.Unattended()
}

// installedIntegrations returns those of the nearest work-loop project, and then those beside the settings file.
func installedIntegrations(config *settings.Settings) (all []harness.Integration, _ error) {
	var homes []string
	if p, err := project.Find("."); err == nil {
		homes = append(homes, p.Abs("."))
		p.Close()
	} else if !errors.Is(err, project.ErrNotFound) {
		return nil, err
	}
	if config.Path != "" {
		homes = append(homes, filepath.Dir(config.Path))
	}
	for _, home := range homes {
		entries, _ := os.ReadDir(filepath.Join(home, "integrations")) // most homes have none
		for _, entry := range entries {
			if file := filepath.Join(home, "integrations", entry.Name()); filepath.Ext(file) == ".yaml" {
				in, err := harness.Choose(file, nil)
				if err != nil {
					return nil, err
				}
				all = append(all, in)
			}
		}
	}
	return all, nil
}

// harnessVariable carries a proxy's integration to its children. Were they to read
// its file again, an agent could give the next one more tools by editing it.
const harnessVariable = "OWENWORK_INTEGRATION"

// exportHarness makes in, which may be nil, the integration of the exec children that this process starts.
func exportHarness(in *harness.Integration) error {
	if in == nil {
		return os.Unsetenv(harnessVariable)
	}
	text, err := json.Marshal(in)
	if err != nil {
		return err
	}
	return os.Setenv(harnessVariable, string(text))
}

// inheritedHarness is the child's side of exportHarness. Commands and agents do not inherit it in turn.
func inheritedHarness() (in *harness.Integration, err error) {
	if text := os.Getenv(harnessVariable); text != "" {
		if err := json.Unmarshal([]byte(text), &in); err != nil {
			return nil, fmt.Errorf("%s: %w", harnessVariable, err)
		}
	}
	return in, os.Unsetenv(harnessVariable)
}
