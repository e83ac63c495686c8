package cli

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"owenwork/internal/runner/proxy"
	"owenwork/internal/settings"
)

type proxyCommand struct {
	origin, account, name, workflow string
	pools                           []string
	cap                             int
	pollMs                          uint32
	once                            bool
	settings                        settings.Values
}

func newProxy() *cobra.Command {
	var c proxyCommand
	cmd := &cobra.Command{
		Use:   "proxy",
		Short: "Wait at a hub and run its command orders on this machine",
		Long: `Wait at a hub and run its command orders on this machine, as you.

Each order runs in a process that outlives the proxy: on SIGINT or SIGTERM the
proxy stops taking work and exits, and what is running still finishes.`,
		Example: "  OWENWORK_TOKEN=... owenwork proxy --origin https://hub.example --cap 8",
		Args:    exactly(),
		RunE:    c.run,
	}
	flags := cmd.Flags()
	flags.StringVar(&c.origin, "origin", "", "the hub's `URL` (default: the hubOrigin setting)")
	flags.StringVar(&c.account, "as", "", "the `ACCOUNT` that commands see as OWENWORK_ACCOUNT")
	flags.StringVar(&c.name, "name", "", "the `NAME` that the hub shows (default: HOST/DIRECTORY)")
	flags.StringSliceVar(&c.pools, "serve-pools", nil, "serve only these `POOLS`, separated by commas")
	flags.IntVar(&c.cap, "cap", 0, "run at most `N` orders at once (default: the dispatchCap setting, or 3)")
	flags.StringVar(&c.workflow, "workflow", "", "serve only the instance with this `ID`")
	flags.Uint32Var(&c.pollMs, "poll-interval", 5000, "ask a hub that cannot wait for work every `MS` milliseconds")
	flags.BoolVar(&c.once, "once", false, "start what is on offer now, and exit")
	flags.StringVar(&c.settings.CacheDir, "cache-dir", "", "cache workflow definitions in `DIR`")
	flags.StringVar(&c.settings.StateDir, "state-dir", "", "keep the records and logs of orders in `DIR`")
	return cmd
}

func (c *proxyCommand) run(cmd *cobra.Command, _ []string) error {
	ctx, stop := interruptible(cmd.Context())
	defer stop()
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
		Workflow:     c.workflow,
		Pools:        poolNames(c.pools),
		PollInterval: time.Duration(c.pollMs) * time.Millisecond,
		CacheDir:     config.CacheDir,
		Log:          log,
	}
	if config.CommandRouting == settings.RouteConductor {
		log.Warn("commandRouting leaves every command to a conductor, so this proxy will claim nothing", "settings", config.Path)
		cfg.Cap = 0
	}
	p, err := proxy.New(cfg)
	if err != nil {
		return err
	}
	log.Info("serving", "hub", client.Origin(), "cap", cfg.Cap, "dir", dir, "state", cfg.StateDir)
	if c.once {
		return p.Once(ctx)
	}
	return p.Run(ctx)
}

func poolNames(flag []string) (names []string) {
	for _, name := range flag {
		if name = strings.TrimSpace(name); name != "" {
			names = append(names, name)
		}
	}
	return names
}
