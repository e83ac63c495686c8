package cli

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"owenwork/internal/cli/display"
	"owenwork/internal/release"
	"owenwork/internal/runner/agentfile"
	"owenwork/internal/runner/mcpserver"
	"owenwork/internal/runner/proxy"
	"owenwork/internal/settings"
)

type proxyCommand struct {
	runnerFlags
	name, workflow, harness string
	pools                   []string
	cap                     int
	pollMs                  uint32
	once                    bool
	settings                settings.Values
	// These are for a conductor's proxy.
	mcp, noStamp bool
	settleMs     uint32
	session      string
}

func newProxy() *cobra.Command {
	var c proxyCommand
	cmd := &cobra.Command{
		Use:   "proxy",
		Short: "Wait at a hub and work its orders on this machine",
		Long: `Wait at a hub and run its command orders on this machine, as you.
With --harness it also gives agent orders to an agent, and keeps one place for commands.

Each order runs in a process that outlives the proxy: on SIGINT or SIGTERM the
proxy stops taking work and exits, and what is running still finishes.

With --mcp it serves a conductor, such as a Claude Code session, over stdin and
stdout. It then claims only when asked to, and takes agent orders too.`,
		Example: "  owenwork proxy --cap 8 --harness claude\n  claude mcp add conductor -- owenwork proxy --mcp",
		Args:    exactly(),
		RunE:    c.run,
	}
	flags := cmd.Flags()
	c.addConnectFlags(flags)
	flags.StringVar(&c.name, "name", "", "the `NAME` that the hub shows (default: HOST/DIRECTORY)")
	flags.StringSliceVar(&c.pools, "serve-pools", nil, "serve only these `POOLS`, separated by commas")
	flags.IntVar(&c.cap, "cap", 0, "run at most `N` orders at once (default: the dispatchCap setting, or 3)")
	flags.StringVar(&c.workflow, "workflow", "", "serve only the instance with this `ID`")
	flags.Uint32Var(&c.pollMs, "poll-interval", 5000, "ask a hub that cannot wait for work every `MS` milliseconds")
	flags.BoolVar(&c.once, "once", false, "start what is on offer now, and exit")
	addCacheFlags(cmd, &c.settings)
	flags.StringVar(&c.settings.StateDir, "state-dir", "", "keep the records and logs of orders in `DIR`")
	flags.BoolVar(&c.mcp, "mcp", false, "serve a conductor as an MCP server on stdin and stdout")
	flags.BoolVar(&c.noStamp, "no-stamp", false, "with --mcp, write no agent files, and return each order in full")
	flags.Uint32Var(&c.settleMs, "settle-margin", 5000, "with --mcp, give Claude Code `MS` milliseconds to notice a new agent file")
	flags.StringVar(&c.session, "session", "", "with --mcp, the `ID` under which \"release\" finds the agents' orders (default: $"+sessionVariable+")")
	addHarnessFlag(cmd, &c.harness)
	cmd.MarkFlagsMutuallyExclusive("mcp", "once")
	cmd.MarkFlagsMutuallyExclusive("mcp", harnessFlag)
	return cmd
}

func (c *proxyCommand) run(cmd *cobra.Command, _ []string) error {
	ctx, stop := c.interruptible(cmd.Context())
	defer stop()
	// An unset shell variable must not turn "only these" into "everything".
	if cmd.Flags().Changed("workflow") && c.workflow == "" {
		return usagef("--workflow is empty; leave it out to serve every instance")
	}
	if cmd.Flags().Changed("serve-pools") && poolNames(c.pools) == nil {
		return usagef("--serve-pools is empty; leave it out to serve every pool")
	}
	if c.cap < 0 {
		return usagef("--cap cannot be negative")
	}
	if cmd.Flags().Changed("cap") {
		c.settings.DispatchCap = &c.cap
	}
	if err := exportAccount(c.account); err != nil {
		return err
	}
	config, log, err := loadSettings(c.settings)
	if err != nil {
		return err
	}
	agents, err := runnerHarness(cmd, c.harness)
	if err := cmp.Or(err, exportHarness(agents)); err != nil {
		return err
	}
	client, err := connect(c.origin, c.account)
	if err != nil {
		return err
	}
	defer client.Close()
	child, err := execChild("--origin", client.Origin())
	if err != nil {
		return err
	}
	dir, err := os.Getwd()
	if err != nil {
		return err
	}
	host, _ := os.Hostname() // only a label

	cfg := proxy.Config{
		Client:       client,
		Child:        child,
		StateDir:     config.StateDir,
		Name:         cmp.Or(c.name, host+"/"+filepath.Base(dir)),
		Cap:          *config.DispatchCap,
		Agents:       agents != nil,
		Workflow:     c.workflow,
		Pools:        poolNames(c.pools),
		PollInterval: time.Duration(c.pollMs) * time.Millisecond,
		CacheDir:     config.CacheDir,
		Log:          log,
	}
	if config.CommandRouting == settings.RouteConductor && !c.mcp {
		log.Warn("commandRouting leaves every command to a conductor, so this proxy will claim nothing", "settings", config.Path)
		cfg.Cap = 0
	}
	p, err := proxy.New(cfg)
	if err != nil {
		return err
	}
	log.Info("serving", "hub", client.Origin(), "cap", cfg.Cap, "dir", dir, "state", cfg.StateDir)
	switch {
	case c.mcp:
		return c.conduct(ctx, p, config)
	case c.once:
		return p.Once(ctx)
	}
	return p.Run(ctx)
}

func (c *proxyCommand) interruptible(ctx context.Context) (_ context.Context, stop func()) {
	if c.mcp {
		return attending(ctx, true)
	}
	return interruptible(ctx)
}

func (c *proxyCommand) conduct(ctx context.Context, p *proxy.Proxy, config *settings.Settings) error {
	conductor := p.Conduct(proxy.Conducting{
		AgentsDir:    agentfile.Dir(config.AgentsDir),
		NoStamp:      c.noStamp,
		SettleMargin: time.Duration(c.settleMs) * time.Millisecond,
		Account:      config.Account,
		Session:      cmp.Or(c.session, os.Getenv(sessionVariable)),
		AllCommands:  config.CommandRouting == settings.RouteConductor,
		Quote:        display.Command,
	})
	defer conductor.Close()
	server := mcpserver.Server{Name: "owenwork-proxy", Version: release.Version(), Tools: conductor.Tools()}
	return server.Serve(ctx, os.Stdin, os.Stdout)
}

func poolNames(flag []string) (names []string) {
	for _, name := range flag {
		if name = strings.TrimSpace(name); name != "" {
			names = append(names, name)
		}
	}
	return names
}
