package cli

import (
	"context"

	"github.com/spf13/cobra"

	"owenwork/internal/budget"
	"owenwork/internal/protocol"
)

// budgetFlags are --budget-usd and --budget-tokens. One that is not given leaves its measure zero.
type budgetFlags struct{ budget.Amount }

func (b *budgetFlags) add(cmd *cobra.Command) {
	cmd.Flags().Float64Var(&b.USD, "budget-usd", 0, "let agents spend this many `DOLLARS` in all")
	cmd.Flags().Int64Var(&b.Tokens, "budget-tokens", 0, "let agents use `N` tokens in all")
}

// check refuses a budget of zero, which must never be taken for no limit.
func (b *budgetFlags) check(cmd *cobra.Command) error {
	for name, amount := range map[string]budget.Amount{"budget-usd": {USD: b.USD}, "budget-tokens": {Tokens: b.Tokens}} {
		if err := amount.Check(); err != nil {
			return usagef("--%s: %v", name, err)
		} else if cmd.Flags().Changed(name) && amount.Plus(budget.Amount{}).IsZero() {
			return usagef("--%s must be more than 0", name)
		}
	}
	return nil
}

func (o *operator) budget() *cobra.Command {
	var limit budgetFlags
	cmd := &cobra.Command{
		Use:   "budget ID",
		Short: "Raise or lower what an instance's agents may spend",
		Long: `Set the budget of an instance, which it shares with those that it calls.
The amount is the new total, and includes what has been spent. Running agents keep their shares.`,
		Example: "  owenwork flow budget wf_4ab38481 --budget-usd 40",
		Args:    exactly("ID"),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := limit.check(cmd); err != nil {
				return err
			} else if limit.IsZero() {
				return usagef("give the new total with --budget-usd or --budget-tokens")
			}
			return o.answer(func(ctx context.Context, args []string) error {
				return o.acknowledge(o.client.SetBudget(ctx, protocol.BudgetRequest{Workflow: args[0], Budget: limit.Amount}))
			})(cmd, args)
		},
	}
	limit.add(cmd)
	return cmd
}
