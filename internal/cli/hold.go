package cli

import (
	"cmp"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"owenwork/internal/protocol"
	"owenwork/internal/release"
	"owenwork/internal/runner/hold"
	"owenwork/internal/runner/lease"
	"owenwork/internal/settings"
)

const sessionVariable = "OWENWORK_SESSION"

type holdCommand struct {
	runnerFlags
	order, workflow                string
	session, conductor, stateDir   string
	intervalMs                     uint32
	ignoreStdin, neverRelease, mcp bool
}

func newHold() *cobra.Command {
	var c holdCommand
	cmd := &cobra.Command{
		Use:   "hold --order WORKFLOW/RUN",
		Short: "Keep a claimed order's lease while an agent works on it",
		Long: `Keep the lease of an order that has already been claimed, while an agent works
on it. On a signal, or at the end of its input, it hands the order back.

With --mcp it also serves the agent tools, such as get_order and submit.`,
		Example: "  owenwork hold --order wf_24a2c22b/run_2bfc3c79 --mcp",
		Args:    exactly(),
		RunE:    c.run,
	}
	flags := cmd.Flags()
	c.addConnectFlags(flags)
	flags.StringVar(&c.order, "order", "", "the order to hold: `WORKFLOW/RUN`, or RUN with --workflow")
	flags.StringVar(&c.workflow, "workflow", "", "the instance's `ID`, if --order is only a run")
	flags.StringVar(&c.session, "session", "", "the `ID` under which \"release\" finds this order (default: $"+sessionVariable+")")
	flags.StringVar(&c.conductor, "conductor", "", "the `ID` of the proxy that handed the order out (default: $OWENWORK_CONDUCTOR_ID)")
	flags.StringVar(&c.stateDir, "state-dir", "", "the `DIR` in which that proxy keeps its records")
	addIntervalFlag(flags, &c.intervalMs)
	flags.BoolVar(&c.ignoreStdin, "ignore-stdin", false, "hold on after the end of standard input")
	flags.BoolVar(&c.neverRelease, "never-release", false, "leave handing the order back to a holder elsewhere")
	flags.BoolVar(&c.mcp, "mcp", false, "serve MCP on standard input and output")
	cmd.MarkFlagsMutuallyExclusive("mcp", "ignore-stdin")
	_ = cmd.MarkFlagRequired("order")
	return cmd
}

func (c *holdCommand) run(cmd *cobra.Command, _ []string) (err error) {
	ctx, stop := attending(cmd.Context(), c.mcp)
	defer stop()
	order, err := parseOrder(c.order, c.workflow)
	if err != nil {
		return err
	}
	if c.intervalMs == 0 {
		return usagef("--heartbeat-interval must be at least 1")
	}
	config, log, err := loadSettings(settings.Values{StateDir: c.stateDir})
	if err != nil {
		return err
	}
	client, err := connect(c.origin, c.account)
	if err != nil {
		return err
	}
	defer client.Close()

	cfg := hold.Config{
		Config: lease.Config{
			Claim:    lease.Claim{Client: client, Run: order, Holder: c.holder()},
			Interval: time.Duration(c.intervalMs) * time.Millisecond,
			Log:      log,
		},
		StateDir: config.StateDir,
		// A command that mounts its own order is a guest of the exec that runs it.
		Guest: c.neverRelease || os.Getenv("OWENWORK_RUN") == order.Run,
	}
	switch {
	case c.mcp:
		return hold.Serve(ctx, cfg, release.Version(), os.Stdin, os.Stdout)
	case c.ignoreStdin:
		return hold.Run(ctx, cfg, nil)
	}
	return hold.Run(ctx, cfg, os.Stdin)
}

// holder returns the tag that our calls carry, if there is anything to say in one.
func (c *holdCommand) holder() *protocol.Holder {
	session := cmp.Or(c.session, os.Getenv(sessionVariable))
	conductor := cmp.Or(c.conductor, os.Getenv("OWENWORK_CONDUCTOR_ID"))
	if session == "" && conductor == "" {
		return nil
	}
	host, _ := os.Hostname() // only a label
	return &protocol.Holder{
		Kind:        protocol.HolderSession,
		ID:          cmp.Or(session, fmt.Sprintf("anon:%s:%d", host, os.Getpid())),
		ConductorID: conductor,
	}
}
