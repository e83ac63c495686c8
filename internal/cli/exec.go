package cli

import (
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"owenwork/internal/protocol"
	"owenwork/internal/runner/execute"
	"owenwork/internal/runner/lease"
	"owenwork/internal/runner/state"
	"owenwork/internal/settings"
)

const hubFileFlag = "hub-file"

type execCommand struct {
	runnerFlags
	workflow, stateDir, harness string
	intervalMs                  uint32
	// These are between a proxy and its children.
	slot, hubFile string
}

func newExec() *cobra.Command {
	var c execCommand
	cmd := &cobra.Command{
		Use:   "exec WORKFLOW/RUN",
		Short: "Work one claimed order and deliver its result",
		Long: `Run the command of an order that has already been claimed, keep its lease
while it runs, and deliver its receipt. A proxy does this for you. With
--harness, it also takes an agent's order.

It exits 0 when the receipt is delivered, even that of a failing command.`,
		Example: "  owenwork exec wf_24a2c22b/run_2bfc3c79 --origin https://hub.example",
		Args: func(cmd *cobra.Command, args []string) error {
			if c.slot != "" {
				return exactly()(cmd, args)
			}
			return exactly("WORKFLOW/RUN")(cmd, args)
		},
		RunE: c.run,
	}
	flags := cmd.Flags()
	c.addConnectFlags(flags)
	flags.StringVar(&c.workflow, "workflow", "", "the instance's `ID`, if the argument is only a run")
	addIntervalFlag(flags, &c.intervalMs)
	addHarnessFlag(cmd, &c.harness)
	flags.StringVar(&c.stateDir, "state-dir", "", "keep the order's record in `DIR`")
	flags.StringVar(&c.slot, execute.SlotFlag, "", "take orders from the parent through the slot at `PATH`")
	flags.StringVar(&c.hubFile, hubFileFlag, "", "find the hub, whenever it is lost, in the file at `PATH`")
	flags.Lookup(execute.SlotFlag).Hidden = true
	flags.Lookup(hubFileFlag).Hidden = true
	return cmd
}

func addIntervalFlag(flags *pflag.FlagSet, ms *uint32) {
	flags.Uint32Var(ms, "heartbeat-interval", uint32(lease.DefaultInterval.Milliseconds()), "renew the lease at least every `MS` milliseconds")
}

// execChild returns the command line of a proxy's child, given flags that name its hub.
func execChild(flags ...string) ([]string, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, fmt.Errorf("cannot find this program in order to start exec: %w", err)
	}
	return append([]string{self, "exec"}, flags...), nil
}

// upChild is execChild for a hub that is found through a file.
func upChild() (func(hubFile string) []string, error) {
	child, err := execChild("--" + hubFileFlag)
	return func(hubFile string) []string { return slices.Concat(child, []string{hubFile}) }, err
}

func (c *execCommand) run(cmd *cobra.Command, args []string) (err error) {
	ctx, stop := interruptible(cmd.Context())
	defer stop()
	var order protocol.RunRef
	if c.slot == "" {
		if order, err = parseOrder(args[0], c.workflow); err != nil {
			return err
		}
	}
	if c.intervalMs == 0 {
		return usagef("--heartbeat-interval must be at least 1")
	}
	agents, err := runnerHarness(cmd, c.harness)
	if c.slot != "" {
		agents, err = inheritedHarness()
	}
	if err != nil {
		return err
	}
	client, err := c.connect()
	if err != nil {
		return err
	}
	defer client.Close()
	worker := execute.New(execute.Config{
		Client:   client,
		Interval: time.Duration(c.intervalMs) * time.Millisecond,
		Roaming:  c.hubFile != "",
		Environ:  os.Environ(),
		Harness:  agents,
	})
	if c.slot != "" {
		// A child does one thing at a time, and spare threads would spin on the cores that commands need.
		runtime.GOMAXPROCS(1)
		return worker.Serve(ctx, c.slot)
	}

	config, log, err := loadSettings(settings.Values{StateDir: c.stateDir})
	if err != nil {
		return err
	}
	dir, err := state.Open(config.StateDir)
	if err != nil {
		return err
	}
	return worker.Run(ctx, dir, order, log)
}

func (c *execCommand) connect() (*protocol.Client, error) {
	if c.hubFile != "" {
		return follow(c.hubFile)
	}
	return connect(c.origin, c.account)
}

// parseOrder reads WORKFLOW/RUN, or RUN with the value of --workflow.
func parseOrder(arg, workflow string) (protocol.RunRef, error) {
	order := protocol.RunRef{Workflow: workflow, Run: arg}
	if instance, run, composite := strings.Cut(arg, "/"); composite {
		order = protocol.RunRef{Workflow: instance, Run: run}
	}
	switch {
	case order.Workflow == "" || order.Run == "":
		return order, usagef("%q is not an order; write WORKFLOW/RUN, or RUN with --workflow", arg)
	case workflow != "" && workflow != order.Workflow:
		return order, usagef("%q is not an order of --workflow %q", arg, workflow)
	}
	return order, nil
}
