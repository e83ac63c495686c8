package cli

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"owenwork/internal/workloop/item"
	"owenwork/internal/workloop/loop"
	"owenwork/internal/workloop/project"
)

func (w *workLoop) input() *cobra.Command {
	return group("input", "Put questions to people, and answer them",
		w.inputRequest(), w.inputList(), w.inputRespond(), w.inputCancel(), w.inputWait())
}

func (w *workLoop) inputRequest() *cobra.Command {
	var r item.Request
	var ttl time.Duration
	cmd := w.inLoop(&cobra.Command{
		Use:   "request --question TEXT",
		Short: "File a question, a choice or an approval",
		Long: `File a request for a person. A clarification is answered with any text, and a
decision with one of its options. An approval names a move, which approving performs.`,
		Example: "  owenwork input request --work-item add-a-csv --kind decision --question 'Which separator?' --option comma,tab",
		Args:    exactly(),
		PreRunE: func(cmd *cobra.Command, args []string) error {
			if ttl < 0 {
				return usagef("--ttl is negative")
			}
			if err := checkRequestFlags(r); err != nil {
				return err
			}
			return notBlank("question", "work-item", "run", "action-work-item", "action-target")(cmd, args)
		},
	}, func(ctx context.Context, _ []string) error {
		if ttl > 0 {
			r.ExpiresAt = project.Timestamp(time.Now().Add(ttl))
		}
		filed, err := w.loop.Ask(ctx, r)
		if err != nil {
			return err
		}
		defer w.suggest(loop.Responses(filed))
		return w.print(filed, "%s", filed.ID)
	})
	flags := cmd.Flags()
	flags.StringVar(&r.Question, "question", "", "ask `TEXT`")
	flags.StringVar(&r.Kind, "kind", item.Clarification, "the `KIND`: clarification, decision or approval")
	flags.StringVar(&r.Item, "work-item", "", "the `ITEM` that it is about")
	flags.StringVar(&r.Run, "run", "", "the `RUN` that asks")
	flags.StringSliceVar(&r.Options, "option", nil, "a decision's possible `ANSWER` (repeatable, or separated by commas)")
	flags.DurationVar(&ttl, "ttl", 0, "let it expire after `DURATION`, such as 48h")
	flags.StringVar(&r.Action.Type, "action-type", "", "an approval's `TYPE` of move: transition or archive")
	flags.StringVar(&r.Action.Item, "action-work-item", "", "the `ITEM` that an approval moves")
	flags.StringVar(&r.Action.Target, "action-target", "", "the `STATE` that an approval moves it to")
	cobra.CheckErr(cmd.MarkFlagRequired("question"))
	cmd.MarkFlagsRequiredTogether("action-type", "action-work-item", "action-target")
	return cmd
}

func checkRequestFlags(r item.Request) error {
	switch {
	case !slices.Contains([]string{item.Clarification, item.Decision, item.Approval}, r.Kind):
		return usagef("--kind is %q; give clarification, decision or approval", r.Kind)
	case r.Kind != item.Decision && len(r.Options) > 0:
		return usagef("--option is for --kind decision")
	case r.Kind == item.Decision && (len(r.Options) < 2 || slices.Contains(r.Options, "")):
		return usagef("a decision needs --option two or more times, none of them empty")
	case (r.Kind == item.Approval) != (r.Action != item.Action{}):
		return usagef("--kind approval goes with --action-type, --action-work-item and --action-target")
	case r.Kind == item.Approval && r.Action != item.MoveTo(r.Action.Item, r.Action.Target):
		return usagef("--action-type must be archive if the target is archived, and otherwise transition")
	}
	return nil
}

func (w *workLoop) inputList() *cobra.Command {
	statuses := []string{item.Pending, item.Answered, item.Approved, item.Rejected, item.Cancelled, item.Expired, "all"}
	var status, name string
	cmd := w.inLoop(&cobra.Command{
		Use:     "list",
		Aliases: []string{"pending"},
		Short:   "List the requests that wait for an answer",
		Example: "  owenwork input list\n  owenwork input list --status all --work-item add-a-csv",
		Args:    exactly(),
	}, func(ctx context.Context, _ []string) error {
		if !slices.Contains(statuses, status) {
			return usagef("--status is %q; give one of: %s", status, strings.Join(statuses, ", "))
		}
		all, err := w.loop.Requests(ctx, name, status != item.Pending)
		if err != nil {
			return err
		}
		requests := []*item.Request{}
		var rows [][]string
		for _, r := range all {
			if status == "all" || status == r.Status {
				requests, rows = append(requests, r), append(rows, []string{r.ID, r.Status, r.Kind, r.Item, r.Question})
			}
		}
		switch {
		case len(requests) == 0 && status == item.Pending:
			fmt.Fprintln(os.Stderr, "No request waits for an answer.")
		case len(requests) == 0:
			fmt.Fprintln(os.Stderr, "There are no such requests.")
		case requests[0].Status == item.Pending:
			defer w.suggest(loop.Responses(requests[0]))
		}
		return w.table(requests, rows)
	})
	cmd.Flags().StringVar(&status, "status", item.Pending, "list those with `STATUS` instead, or all")
	cmd.Flags().StringVar(&name, "work-item", "", "list only those of `ITEM`")
	return cmd
}
