package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"owenwork/internal/cli/display"
	"owenwork/internal/hub"
	"owenwork/internal/protocol"
)

func newHub() *cobra.Command {
	o := new(operator)
	commands := []*cobra.Command{o.invite(), o.link(), o.tokens(), o.revoke(), o.backup(), o.prune()}
	for _, cmd := range commands {
		o.addFlags(cmd)
	}
	return group("hub", "Serve a hub to other machines, decide who may use it, and look after its database", slices.Insert(commands, 0, newServe())...)
}

func (o *operator) invite() *cobra.Command {
	var req protocol.InviteRequest
	cmd := &cobra.Command{
		Use:   "invite NAME",
		Short: "Print a code that gets one machine or person a token",
		Long: `Print a code that gets one machine or person a token. It works once, within a day.

An agent works orders. An operator also publishes, starts, reads and answers.
An admin also invites and revokes. Both also get a link to the dashboard.`,
		Example: "  owenwork hub invite box1 --pools default,gpu\n  owenwork hub invite laptop --role operator",
		Args:    exactly("NAME"),
		RunE: func(cmd *cobra.Command, args []string) error {
			req.Name, req.Pools = args[0], poolNames(req.Pools)
			if err := hub.CheckInvite(req); err != nil {
				return usageError{err}
			}
			return o.with(cmd.Context(), true, func(ctx context.Context) error {
				response, err := o.client.Invite(ctx, req)
				if err != nil {
					return err
				}
				redeem := "login"
				if response.Role == hub.Agent.String() {
					redeem = "join"
				}
				if !o.json && response.Link != "" {
					defer fmt.Fprintln(os.Stderr, "In a browser, once, within a day:", display.Line(response.Link))
				}
				if !o.json {
					defer fmt.Fprintf(os.Stderr, "On the other machine, within a day: owenwork %s CODE --hub %s\n", redeem, cmp.Or(o.origin, "URL"))
				}
				return o.line(response, response.Code)
			})
		},
	}
	cmd.Flags().StringVar(&req.Role, "role", hub.Agent.String(), "the `ROLE`: agent, operator or admin")
	cmd.Flags().StringSliceVar(&req.Pools, "pools", nil, "the `POOLS` that it is served from (default: for an agent, the pool default; otherwise all)")
	return cmd
}

func (o *operator) link() *cobra.Command {
	return &cobra.Command{
		Use:     "link",
		Short:   "Print a link that signs you in to the dashboard, once",
		Example: "  owenwork hub link",
		Args:    exactly(),
		RunE: o.run(func(ctx context.Context, _ []string) error {
			response, err := o.client.Link(ctx)
			if err != nil {
				return err
			}
			return o.line(response, response.Link)
		}),
	}
}

func (o *operator) tokens() *cobra.Command {
	return &cobra.Command{
		Use:     "tokens",
		Short:   "List who has been invited, and whether they have joined",
		Example: "  owenwork hub tokens",
		Args:    exactly(),
		RunE: o.run(func(ctx context.Context, _ []string) error {
			response, err := o.client.Tokens(ctx)
			if err != nil {
				return err
			}
			return o.table(response.Tokens, display.Tokens(response.Tokens, time.Now()))
		}),
	}
}

func (o *operator) revoke() *cobra.Command {
	return &cobra.Command{
		Use:     "revoke NAME",
		Short:   "End a token, or a code that has not been used, at once",
		Example: "  owenwork hub revoke box1",
		Args:    exactly("NAME"),
		RunE: o.run(func(ctx context.Context, args []string) error {
			return o.acknowledge(o.client.Revoke(ctx, protocol.RevokeRequest{Name: args[0]}))
		}),
	}
}
