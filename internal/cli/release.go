package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"owenwork/internal/cli/display"
)

type releaseCommand struct {
	runnerFlags
	printer
	session string
}

func newRelease() *cobra.Command {
	var c releaseCommand
	cmd := &cobra.Command{
		Use:   "release --session ID",
		Short: "Hand back every order that an agent's session holds",
		Long: `Hand back every order that an agent's session holds, so that they are offered
again at once. Commands that are running keep their orders.`,
		Example: "  owenwork release --session monday",
		Args:    exactly(),
		RunE:    func(cmd *cobra.Command, _ []string) error { return c.run(cmd.Context()) },
	}
	c.addConnectFlags(cmd.Flags())
	cmd.Flags().StringVar(&c.session, "session", "", "the session's `ID` (default: $"+sessionVariable+")")
	c.addJSONFlag(cmd.Flags())
	return cmd
}

func (c *releaseCommand) run(ctx context.Context) error {
	session := cmp.Or(c.session, os.Getenv(sessionVariable))
	if session == "" {
		return usagef("no session is named; pass --session ID, or set %s", sessionVariable)
	}
	client, err := connect(c.origin, c.account)
	if err != nil {
		return err
	}
	defer client.Close()
	response, err := client.Drain(ctx, session)
	if err != nil {
		return err
	}
	if c.json {
		return printJSON(response)
	}
	fmt.Println(display.Line(response.Text))
	for _, order := range response.Released {
		fmt.Println(display.Line(order.String()))
	}
	_, err = fmt.Println("Orders held by exec are exempt: their commands run on.")
	return err
}
