package cli

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"go.yaml.in/yaml/v4"

	"owenwork/examples"
)

type example struct {
	Name  string `json:"name"`
	Title string `json:"title"`
	// Needs names the examples that this one calls, whose files belong beside its own.
	Needs []string `json:"needs,omitempty"`
	Text  string   `json:"text,omitempty"`
}

func newExamples() *cobra.Command {
	out := new(printer)
	cmd := &cobra.Command{
		Use:     "examples [NAME]",
		Short:   "List the example workflows, or print one",
		Example: "  owenwork examples\n  owenwork examples hello > hello.yaml && owenwork up hello.yaml",
		Args:    exactly("[NAME]"),
		RunE: func(_ *cobra.Command, args []string) error {
			all, err := readExamples()
			if err != nil {
				return err
			}
			if len(args) == 1 {
				return printExample(out, all, strings.TrimSuffix(args[0], ".yaml"))
			}
			rows := make([][]string, len(all))
			for i, e := range all {
				all[i].Text, rows[i] = "", []string{e.Name, e.Title}
			}
			return out.table(all, rows)
		},
	}
	out.addJSONFlag(cmd.Flags())
	return cmd
}

func printExample(out *printer, all []example, name string) error {
	i := slices.IndexFunc(all, func(e example) bool { return e.Name == name })
	if i < 0 {
		return fmt.Errorf("there is no example %q; `owenwork examples` lists them", name)
	}
	for _, callee := range all[i].Needs {
		fmt.Fprintf(os.Stderr, "It calls another, so run this too: owenwork examples %[1]s > %[1]s.yaml\n", callee)
	}
	return out.print(all[i], "%s", strings.TrimSuffix(all[i].Text, "\n"))
}

func readExamples() ([]example, error) {
	names, err := fs.Glob(examples.Files, "*.yaml")
	if err != nil {
		return nil, err
	}
	all := make([]example, len(names))
	for i, name := range names {
		text, err := examples.Files.ReadFile(name)
		if err != nil {
			return nil, err
		}
		var file struct {
			Title string
			Steps []struct{ Calls string }
		}
		if err := yaml.Unmarshal(text, &file); err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		e := example{Name: strings.TrimSuffix(name, ".yaml"), Title: file.Title, Text: string(text)}
		for _, step := range file.Steps {
			if step.Calls != "" && !slices.Contains(e.Needs, step.Calls) {
				e.Needs = append(e.Needs, step.Calls)
			}
		}
		all[i] = e
	}
	return all, nil
}

// offerExample adds to the error of a file that is not there how to get the example of that name.
func offerExample(err error, file string) error {
	name := strings.TrimSuffix(filepath.Base(file), ".yaml")
	own := name + ".yaml"
	_, missing := os.Stat(file)
	if _, unknown := fs.Stat(examples.Files, own); missing == nil || unknown != nil {
		return err
	}
	if _, absent := os.Lstat(own); absent == nil { // The usual advice would overwrite it.
		return fmt.Errorf("%w\nFor the file of that name here: owenwork up %s", err, own)
	}
	return fmt.Errorf("%w\nFor the example of that name: owenwork examples %s > %s && owenwork up %[3]s", err, name, own)
}
