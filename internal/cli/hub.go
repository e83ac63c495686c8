package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"owenwork/internal/hub"
	"owenwork/internal/hub/api"
)

func newHub() *cobra.Command {
	return group("hub", "Serve a hub to runners", newServe())
}

type serveCommand struct {
	config hub.Config
	listen string
}

func newServe() *cobra.Command {
	var c serveCommand
	cmd := &cobra.Command{
		Use:     "serve",
		Short:   "Serve the hub on loopback to whoever has OWENWORK_TOKEN, and print its origin",
		Example: "  owenwork hub serve --listen 127.0.0.1:8787",
		Args:    exactly(),
		RunE:    c.run,
	}
	addDBFlag(cmd.Flags(), &c.config.DB)
	cmd.Flags().StringVar(&c.listen, "listen", "127.0.0.1:8787", "the `ADDR` to listen on; port 0 picks a free one")
	cmd.Flags().DurationVar(&c.config.LeaseTTL, "lease-ttl", hub.DefaultLeaseTTL, "the silence after which a lease lapses")
	cmd.Flags().DurationVar(&c.config.Pickup, "pickup", hub.DefaultPickup, "how long a claim waits for first contact")
	return cmd
}

func (c *serveCommand) run(cmd *cobra.Command, _ []string) (err error) {
	token := strings.TrimSpace(os.Getenv("OWENWORK_TOKEN"))
	switch {
	case token == "":
		return usagef("set OWENWORK_TOKEN to the token that clients must send")
	case c.config.LeaseTTL <= 0 || c.config.Pickup <= 0:
		return usagef("--lease-ttl and --pickup must be above zero")
	}
	listener, err := net.Listen("tcp", c.listen)
	if err != nil {
		return fmt.Errorf("--listen: %w", err)
	}
	defer listener.Close()
	if !listener.Addr().(*net.TCPAddr).IP.IsLoopback() {
		return usagef("--listen %s is not a loopback address", c.listen)
	}
	if c.config.DB, _ = chosenDB(c.config.DB); c.config.DB == "" {
		if c.config.DB, err = nearestDB(); err != nil {
			return err
		}
	}
	if c.config.DB, err = prepareDB(c.config.DB); err != nil {
		return err
	}

	ctx, stop := interruptible(cmd.Context())
	defer stop()
	h, err := hub.Open(ctx, c.config)
	if err != nil {
		return err
	}
	fmt.Println("http://" + listener.Addr().String())
	return errors.Join(serve(ctx, h, listener, api.OneToken(token, hub.Principal{Name: "token", Role: hub.Admin})), h.Close())
}

func serve(ctx context.Context, h *hub.Hub, listener net.Listener, authenticate api.Authenticator) error {
	log := slog.New(slog.NewTextHandler(os.Stderr, nil))
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { h.Watch(ctx, "", log); return nil })
	group.Go(func() error { return api.Serve(ctx, listener, api.Handler(h, authenticate, log), log) })
	return group.Wait()
}
