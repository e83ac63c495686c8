package cli

import (
	"fmt"
	"os"
	"strings"
	"text/tabwriter"

	"owenwork/internal/cli/display"
)

// A printer prints a command's result in the form that --json asks for.
type printer struct {
	json bool
}

// print prints a result: as JSON, or else as a sentence.
func (p *printer) print(result any, format string, args ...any) error {
	if p.json {
		return printJSON(result)
	}
	_, err := fmt.Println(display.Text(fmt.Sprintf(format, args...)))
	return err
}

// table prints a result: as JSON, or else as rows in columns.
func (p *printer) table(result any, rows [][]string) error {
	if p.json {
		return printJSON(result)
	}
	w := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		for i := range row {
			row[i] = display.Line(row[i])
		}
		fmt.Fprintln(w, strings.TrimRight(strings.Join(row, "\t"), "\t"))
	}
	return w.Flush()
}
