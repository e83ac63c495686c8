package cli

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"owenwork/internal/cli/display"
	"owenwork/internal/protocol"
	"owenwork/internal/runner/agentfile"
	"owenwork/internal/runner/bundle"
	"owenwork/internal/settings"
	"owenwork/internal/workflow"
)

// A lintReport is what lint found.
type lintReport struct {
	Steps    int           `json:"steps"`
	Errors   int           `json:"errors"`
	Warnings int           `json:"warnings"`
	Findings []lintFinding `json:"findings"`
}

type lintFinding struct {
	agentfile.Finding
	File string `json:"file,omitempty"`
	Line int    `json:"line,omitempty"`
}

func newLint() *cobra.Command {
	var out printer
	cmd := &cobra.Command{
		Use:   "lint FILE|NAME",
		Short: "Check a workflow and the x.claude-code of its steps",
		Long: `Check the x.claude-code of each step in a workflow file (.yaml, .yml), in a
definition (.json), or in the workflow that "prepare" has cached under a name.
For a workflow file it also reports all that "flow push" would refuse.

It exits 1 if it finds an error, and 0 if it finds only warnings.`,
		Example: "  owenwork lint nightly.yaml\n  owenwork lint nightly",
		Args:    exactly("FILE|NAME"),
		RunE: func(_ *cobra.Command, args []string) error {
			report := lintReport{Findings: []lintFinding{}}
			if err := report.check(args[0]); err != nil {
				return err
			}
			if err := report.print(out.json); err != nil || report.Errors == 0 {
				return err
			}
			return errReported
		},
	}
	out.addJSONFlag(cmd.Flags())
	return cmd
}

func (r *lintReport) check(target string) error {
	read := cachedBundle
	switch strings.ToLower(filepath.Ext(target)) {
	case ".yaml", ".yml":
		r.checkYAML(target)
		return nil
	case ".json":
		read = bundle.Read
	}
	b, err := read(target)
	if err != nil {
		return err
	}
	r.Steps = len(b.Def.Steps)
	for _, step := range b.Def.Steps {
		for _, finding := range agentfile.Lint(&step) {
			r.add(finding, "", 0)
		}
	}
	return nil
}

func (r *lintReport) checkYAML(path string) {
	steps, mistakes := workflow.Outline(path)
	r.Steps = len(steps)
	for _, mistake := range mistakes {
		r.add(agentfile.Finding{Severity: agentfile.Error, Message: mistake.Message}, mistake.File, mistake.Line)
	}
	for _, step := range steps {
		for _, finding := range agentfile.Lint(&protocol.BundleStep{Name: step.Name, Model: step.Model, X: step.X}) {
			r.add(finding, path, step.Line(agentfile.BagKey, finding.Field))
		}
	}
	slices.SortStableFunc(r.Findings, func(a, b lintFinding) int { return a.Line - b.Line })
}

// cachedBundle prefers the workflow of the hub in the settings to any other of that name.
func cachedBundle(name string) (*bundle.Bundle, error) {
	config, _, err := loadSettings(settings.Values{})
	if err != nil {
		return nil, err
	}
	usual, _ := protocol.NormalizeOrigin(config.HubOrigin)
	for _, origin := range []string{usual, ""} {
		if b := bundle.Cache(config.CacheDir).Latest(origin, name); b != nil {
			return b, nil
		}
	}
	return nil, fmt.Errorf("no workflow named %q is cached; run `%s` first, or name a .yaml, .yml or .json file",
		name, display.Command("owenwork", "prepare", name))
}

func (r *lintReport) add(finding agentfile.Finding, file string, line int) {
	r.Findings = append(r.Findings, lintFinding{finding, file, line})
	if finding.Severity == agentfile.Error {
		r.Errors++
	} else {
		r.Warnings++
	}
}

func (r *lintReport) print(asJSON bool) error {
	if asJSON {
		return printJSON(r)
	}
	for _, f := range r.Findings {
		text := f.String()
		switch {
		case f.File == "":
		case f.Step == "":
			text = workflow.Error{File: f.File, Line: f.Line, Message: text}.Error()
		default:
			text += fmt.Sprintf(" (%s:%d)", f.File, f.Line)
		}
		fmt.Printf("%s  %s\n", f.Severity, display.Line(text))
	}
	fmt.Printf("lint: %d step(s), %d error(s), %d warning(s)\n", r.Steps, r.Errors, r.Warnings)
	return nil
}
