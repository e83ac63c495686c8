package cli

import (
	"context"

	"github.com/spf13/cobra"

	"owenwork/internal/workloop/item"
)

func (w *workLoop) inputRespond() *cobra.Command {
	var answer string
	var approve, reject bool
	cmd := w.closer(&cobra.Command{
		Use:   "respond ID (--answer TEXT | --approve | --reject) --by NAME",
		Short: "Answer a question, or approve or reject a move",
		Long: `Answer a question, or approve or reject a move. The next packet carries the answer.

Approving performs the move. An approval is for the source as it was when the
request was filed: if that has changed, a new request takes this one's place.`,
		Example: "  owenwork input respond IN-48210937 --answer comma --by ada",
		PreRunE: notBlank("by", "answer"),
	}, func() (string, string) {
		switch {
		case approve:
			return item.Approved, ""
		case reject:
			return item.Rejected, ""
		}
		return item.Answered, answer
	})
	cmd.Flags().StringVar(&answer, "answer", "", "answer with `TEXT`")
	cmd.Flags().BoolVar(&approve, "approve", false, "approve the move, and perform it")
	cmd.Flags().BoolVar(&reject, "reject", false, "reject the move")
	cmd.MarkFlagsOneRequired("answer", "approve", "reject")
	cmd.MarkFlagsMutuallyExclusive("answer", "approve", "reject")
	return cmd
}

func (w *workLoop) inputCancel() *cobra.Command {
	return w.closer(&cobra.Command{
		Use:     "cancel ID --by NAME",
		Short:   "Withdraw a request",
		Example: "  owenwork input cancel IN-48210937 --by ada",
		PreRunE: notBlank("by"),
	}, func() (string, string) { return item.Cancelled, "" })
}

// closer makes cmd a command that closes a request.
func (w *workLoop) closer(cmd *cobra.Command, response func() (outcome, answer string)) *cobra.Command {
	var by string
	cmd.Flags().StringVar(&by, "by", "", "record `NAME` as the person who did it")
	cobra.CheckErr(cmd.MarkFlagRequired("by"))
	cmd.Args = exactly("ID")
	return w.inLoop(cmd, func(ctx context.Context, args []string) error {
		outcome, answer := response()
		if outcome == item.Answered && answer == "" { // --approve=false satisfies cobra.
			return usagef("give --answer, --approve or --reject")
		}
		if err := personOnly("closing a request"); err != nil {
			return err
		}
		closed, err := w.loop.Respond(ctx, args[0], outcome, answer, by)
		if err != nil {
			return err
		}
		defer w.suggest(closed.Next)
		return w.print(closed, "%s is %s.", closed.ID, closed.Status)
	})
}
