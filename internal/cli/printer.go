package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"os"

	"github.com/spf13/pflag"

	"owenwork/internal/cli/display"
)

// A printer prints a command's result in the form that --json asks for.
// Results go to stdout; hints and warnings go to stderr.
type printer struct {
	json bool
}

func (p *printer) addJSONFlag(flags *pflag.FlagSet) {
	flags.BoolVar(&p.json, "json", false, "print the result as JSON")
}

// print prints a result: as JSON, or else as text.
func (p *printer) print(result any, format string, args ...any) error {
	if p.json {
		return printJSON(result)
	}
	_, err := fmt.Println(display.Text(fmt.Sprintf(format, args...)))
	return err
}

// line is [printer.print] for text that must stay on one line.
func (p *printer) line(result any, text string) error {
	return p.print(result, "%s", display.Line(text))
}

// table prints a result: as JSON, or else as rows in columns.
func (p *printer) table(result any, rows [][]string) error {
	if p.json {
		return printJSON(result)
	}
	return display.Table(os.Stdout, rows)
}

func printJSON(v any) error { return writeJSON(os.Stdout, v) }

func writeJSON(w io.Writer, v any) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(v)
}

func warn(format string, args ...any) {
	fmt.Fprintln(os.Stderr, "owenwork: warning:", display.Text(fmt.Sprintf(format, args...)))
}
