package cli

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/tidwall/gjson"

	"owenwork/internal/cli/display"
	"owenwork/internal/workloop/journal"
)

func (w *workLoop) events() *cobra.Command {
	var prefix string
	cmd := w.inLoop(&cobra.Command{
		Use:     "events [ITEM]",
		Short:   "Print the journal, in order and without repeats",
		Long:    "Print the journal, or one item's part of it, in order and without repeats. With --json, each line is an event.",
		Example: "  owenwork events add-a-csv --type skill.",
		Args:    exactly("[ITEM]"),
	}, func(ctx context.Context, args []string) error {
		events, err := w.loop.Events(ctx, optional(args))
		if err != nil {
			return err
		}
		out := bufio.NewWriter(os.Stdout)
		for _, e := range events {
			switch {
			case !strings.HasPrefix(e.Type, prefix):
			case w.json:
				if err := writeJSON(out, e); err != nil {
					return err
				}
			default:
				fmt.Fprintln(out, display.Line(strings.Join([]string{e.Timestamp, e.Type, e.Item, e.Actor, eventData(e)}, " ")))
			}
		}
		return out.Flush()
	})
	cmd.Flags().StringVar(&prefix, "type", "", "print only the types that begin with `PREFIX`")
	return cmd
}

// eventData returns an event's data as sorted key=value pairs, without what is empty or only orders it.
func eventData(e journal.Event) string {
	var pairs []string
	for key, value := range gjson.ParseBytes(e.Data).ForEach {
		text := value.String()
		if strings.ContainsAny(text, " \t\n") {
			text = value.Raw
		}
		if key.Str != "seq" && text != "" {
			pairs = append(pairs, key.Str+"="+text)
		}
	}
	slices.Sort(pairs)
	return strings.Join(pairs, " ")
}
