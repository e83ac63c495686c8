package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"owenwork/internal/cli/display"
	"owenwork/internal/workloop/discuss"
	"owenwork/internal/workloop/project"
)

func (u *upkeep) discuss() *cobra.Command {
	return group("discuss", "Keep discussion threads that merge cleanly and show tampering",
		u.openThread(), u.addToThread(), u.summarizeThread(), u.closeThread(), u.showThread(), u.listThreads())
}

func addAuthorFlag(cmd *cobra.Command) *string {
	return cmd.Flags().String("by", "agent", "the author's `NAME`")
}

func (u *upkeep) openThread() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "open TITLE",
		Short:   "Start a thread, and print its id",
		Example: `  owenwork discuss open "Cache policy" --by ana`,
		Args:    sayings("TITLE"),
	}
	author := addAuthorFlag(cmd)
	return u.inProject(cmd, func(ctx context.Context, p *project.Project, args []string) error {
		t, err := discuss.Open(ctx, p, *author, args[0])
		if err != nil {
			return err
		}
		return u.print(t, "%s", t.ID)
	})
}

func (u *upkeep) addToThread() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "add THREAD MESSAGE",
		Short:   "Add a message to a thread",
		Example: `  owenwork discuss add d-4820 "Use LRU." --by ana`,
		Args:    sayings("THREAD", "MESSAGE"),
	}
	author := addAuthorFlag(cmd)
	return u.inProject(cmd, func(ctx context.Context, p *project.Project, args []string) error {
		t, err := discuss.Add(ctx, p, args[0], *author, args[1])
		if err != nil {
			return err
		}
		return u.print(t, "Added message %d to %s.", len(t.Messages), t.ID)
	})
}

func (u *upkeep) summarizeThread() *cobra.Command {
	return u.inProject(&cobra.Command{
		Use:     "summarize THREAD CONCLUSION",
		Short:   "Record what a thread has concluded so far",
		Example: `  owenwork discuss summarize d-4820 "LRU, for now."`,
		Args:    sayings("THREAD", "CONCLUSION"),
	}, func(ctx context.Context, p *project.Project, args []string) error {
		t, err := discuss.Summarize(ctx, p, args[0], args[1])
		if err != nil {
			return err
		}
		return u.print(t, "The summary of %s is now version %d.", t.ID, t.SummaryVersion)
	})
}

func (u *upkeep) closeThread() *cobra.Command {
	return u.inProject(&cobra.Command{
		Use:     "close THREAD [CONCLUSION]",
		Short:   "Mark a thread as resolved",
		Example: `  owenwork discuss close d-4820 "We use LRU."`,
		Args:    sayings("THREAD", "[CONCLUSION]"),
	}, func(ctx context.Context, p *project.Project, args []string) error {
		t, err := discuss.Close(ctx, p, args[0], strings.Join(args[1:], ""))
		if err != nil {
			return err
		}
		return u.print(t, "%s is resolved.", t.ID)
	})
}

func (u *upkeep) showThread() *cobra.Command {
	return u.inProject(&cobra.Command{
		Use:     "show THREAD",
		Short:   "Verify a thread and print it",
		Example: "  owenwork discuss show d-4820",
		Args:    exactly("THREAD"),
	}, func(ctx context.Context, p *project.Project, args []string) error {
		t, err := discuss.Read(ctx, p, args[0])
		if err != nil {
			return err
		}
		var text strings.Builder
		// Bodies are indented, so that none can pass for another message's heading.
		section := func(heading, body string) {
			fmt.Fprintf(&text, "\n\n%s\n    %s", heading, strings.ReplaceAll(strings.TrimRight(display.Text(body), "\n"), "\n", "\n    "))
		}
		for _, m := range t.Messages {
			heading := display.Line(m.At) + "  " + display.Line(m.Author)
			if m.Link == "" {
				heading += " (unlinked)"
			}
			section(heading, m.Body)
		}
		if t.Conclusion != "" {
			section("Conclusion", t.Conclusion)
		}
		return u.print(t, "%s  %s  %s%s", t.ID, display.Line(t.Status), display.Line(t.Title), text.String())
	})
}

func (u *upkeep) listThreads() *cobra.Command {
	return u.inProject(&cobra.Command{
		Use:     "list",
		Short:   "List the threads, oldest first",
		Example: "  owenwork discuss list",
		Args:    exactly(),
	}, func(ctx context.Context, p *project.Project, _ []string) error {
		threads, err := discuss.List(ctx, p)
		if len(threads) == 0 && err == nil {
			return u.print(threads, "There are no threads.")
		}
		var rows [][]string
		for _, t := range threads {
			rows = append(rows, []string{t.ID, t.Status, t.Title})
		}
		return errors.Join(u.table(threads, rows), err)
	})
}
