package display

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"

	"owenwork/internal/protocol"
)

// Table writes rows in columns, with each cell made safe by [Line].
func Table(w io.Writer, rows [][]string) error { return IndentedTable(w, "", rows) }

// IndentedTable is [Table] with a margin before each row.
func IndentedTable(w io.Writer, margin string, rows [][]string) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = Line(cell)
		}
		fmt.Fprintln(table, margin+strings.TrimRight(strings.Join(cells, "\t"), "\t"))
	}
	return table.Flush()
}

// Instances returns the rows of a table of instances.
func Instances(instances []protocol.Summary, now time.Time) [][]string {
	rows := [][]string{{"ID", "WORKFLOW", "STATE", "STEPS", "STARTED"}}
	for _, s := range instances {
		steps, age := fmt.Sprintf("%d/%d", s.StepsDone, s.StepCount), Duration(now.Sub(s.CreatedAt.Time()))
		rows = append(rows, []string{s.Workflow, s.Def + " " + s.Title, string(s.State), steps, age + " ago"})
	}
	return rows
}

// Workflows returns the rows of a table of published workflows.
func Workflows(workflows []protocol.Published) [][]string {
	rows := [][]string{{"WORKFLOW", "VERSION", "STEPS", "TITLE"}}
	for _, p := range workflows {
		rows = append(rows, []string{p.Name, fmt.Sprint(p.Version), fmt.Sprint(p.Steps), p.Title})
	}
	return rows
}

// Tokens returns the rows of a table of who has access.
func Tokens(tokens []protocol.Access, now time.Time) [][]string {
	rows := [][]string{{"NAME", "ROLE", "POOLS", "STATE"}}
	for _, t := range tokens {
		state := t.State
		switch {
		case t.ExpiresAt != 0:
			state += ", for another " + Duration(t.ExpiresAt.Time().Sub(now))
		case t.JoinedAt != 0:
			state += fmt.Sprintf(", joined %s ago from %s", Duration(now.Sub(t.JoinedAt.Time())), cmp.Or(t.Device.Hostname, "somewhere"))
		}
		rows = append(rows, []string{t.Name, t.Role, cmp.Or(strings.Join(t.Pools, ","), "(all)"), state})
	}
	return rows
}
