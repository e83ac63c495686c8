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

// Tokens writes a table of who has access.
func Tokens(w io.Writer, tokens []protocol.Access, now time.Time) {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "NAME\tROLE\tPOOLS\tSTATE")
	for _, t := range tokens {
		state := t.State
		switch {
		case t.ExpiresAt != 0:
			state += ", for another " + Duration(t.ExpiresAt.Time().Sub(now))
		case t.JoinedAt != 0:
			state += fmt.Sprintf(", joined %s ago from %s", Duration(now.Sub(t.JoinedAt.Time())), cmp.Or(t.Device.Hostname, "somewhere"))
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", Line(t.Name), Line(t.Role), Line(cmp.Or(strings.Join(t.Pools, ","), "(all)")), Line(state))
	}
	table.Flush()
}
