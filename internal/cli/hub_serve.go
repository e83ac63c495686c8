package cli

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"owenwork/internal/cli/up"
	"owenwork/internal/hub"
	"owenwork/internal/hub/api"
	"owenwork/internal/hub/store"
	"owenwork/internal/hub/web"
	"owenwork/internal/protocol"
)

// notifyVariable keeps a chat tool's URL, which is a secret, out of the list of processes.
const notifyVariable = "OWENWORK_NOTIFY"

type serveCommand struct {
	config            hub.Config
	listen            string
	certFile, keyFile string
	behindProxy       bool
	notify, url       string
	certificate       *x509.Certificate
}

func newServe() *cobra.Command {
	var c serveCommand
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Serve the hub, and print its origin once it is ready",
		Long: `Serve the hub, and print its origin once it is ready. On SIGINT or SIGTERM it finishes
the requests under way and exits; runners carry on, and find it when it is back.
It also serves the dashboard, and prints on stderr a link that signs you in.

Tokens must not cross a network in the clear, so it listens only on loopback
unless it has a certificate, or is behind a proxy that has one.`,
		Example: `  owenwork hub serve
  owenwork hub serve --listen :8443 --tls-cert hub.crt --tls-key hub.key`,
		Args: exactly(),
		RunE: c.run,
	}
	flags := cmd.Flags()
	addDBFlag(flags, &c.config.DB)
	flags.StringVar(&c.listen, "listen", hub.DefaultListen, "the `ADDR` to listen on; port 0 picks a free one")
	flags.StringVar(&c.certFile, "tls-cert", "", "serve HTTPS with the certificate chain in this PEM `FILE`")
	flags.StringVar(&c.keyFile, "tls-key", "", "the certificate's private key, in a PEM `FILE`")
	flags.BoolVar(&c.behindProxy, "behind-proxy", false, "a reverse proxy does the TLS, and sets X-Forwarded-For")
	flags.StringVar(&c.url, "url", "", "the `URL` at which browsers reach the dashboard, if a proxy gives it another")
	flags.DurationVar(&c.config.LeaseTTL, "lease-ttl", hub.DefaultLeaseTTL, "let a lease lapse after `DURATION` of silence")
	flags.DurationVar(&c.config.Pickup, "pickup", hub.DefaultPickup, "let a claim wait `DURATION` for first contact")
	flags.StringVar(&c.notify, "notify", "", "post JSON to this `URL` when something needs a person or an instance ends (default: $"+notifyVariable+")")
	cmd.MarkFlagsRequiredTogether("tls-cert", "tls-key")
	return cmd
}

func (c *serveCommand) run(cmd *cobra.Command, _ []string) error {
	ctx, stop := interruptible(cmd.Context())
	defer stop()
	if c.config.LeaseTTL <= 0 || c.config.Pickup <= 0 {
		return usagef("--lease-ttl and --pickup must be above zero")
	}
	c.notify = strings.TrimSpace(cmp.Or(c.notify, os.Getenv(notifyVariable)))
	if to, err := url.Parse(c.notify); c.notify != "" && (err != nil || to.Host == "" || to.Scheme != "http" && to.Scheme != "https") {
		return usagef("--notify (or $%s) must be a URL that begins with https:// or http://", notifyVariable)
	}
	if c.url != "" {
		var err error
		if c.url, err = protocol.NormalizeOrigin(c.url); err != nil {
			return usagef("--url: %w", err)
		}
	}
	listener, origin, err := c.open()
	if err != nil {
		return err
	}
	defer listener.Close()
	if c.config.DB, err = storeHere(c.config.DB); err != nil {
		return err
	}
	if c.config.DB, err = prepareDB(c.config.DB); err != nil {
		return err
	}
	h, err := hub.Open(ctx, c.config)
	if err != nil {
		return err
	}
	if c.notify != "" {
		if err := h.Subscribe(ctx); err != nil {
			return errors.Join(err, h.Close())
		}
	}
	c.url = cmp.Or(c.url, origin)
	link, err := h.Announce(ctx, c.url, "")
	if err != nil {
		return errors.Join(err, h.Close())
	}
	fmt.Fprintln(os.Stderr, "Dashboard:", link)
	fmt.Println(origin)
	return errors.Join(c.serve(ctx, h, listener), h.Close())
}

// open returns the listener, and the origin at which this machine reaches it.
func (c *serveCommand) open() (listener net.Listener, origin string, err error) {
	addr, err := net.ResolveTCPAddr("tcp", c.listen)
	switch {
	case err != nil:
		return nil, "", usagef("--listen: %w; write it as HOST:PORT", err)
	case !addr.IP.IsLoopback() && c.certFile == "" && !c.behindProxy:
		return nil, "", usagef("--listen %s would send tokens over the network in the clear; add --tls-cert and --tls-key, or --behind-proxy", c.listen)
	}
	host, _, _ := net.SplitHostPort(c.listen)
	if _, err := protocol.NormalizeOrigin("http://" + net.JoinHostPort(host, "80")); err != nil && c.certFile == "" && !c.behindProxy {
		return nil, "", usagef("--listen %s: runners use http only with localhost, 127.0.0.1 and [::1]; listen on one of those, or add --tls-cert and --tls-key", c.listen)
	}
	var certificate tls.Certificate
	if c.certFile != "" {
		if certificate, err = tls.LoadX509KeyPair(c.certFile, c.keyFile); err != nil {
			return nil, "", fmt.Errorf("--tls-cert %s, --tls-key %s: %w", c.certFile, c.keyFile, err)
		}
	}
	if listener, err = net.ListenTCP("tcp", addr); err != nil {
		return nil, "", fmt.Errorf("%w; choose another address with --listen", err)
	}

	scheme, port := "http://", strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
	everywhere := addr.IP == nil || addr.IP.IsUnspecified()
	if everywhere {
		host = "localhost"
	}
	if c.certFile != "" {
		scheme, listener = "https://", tls.NewListener(listener, &tls.Config{Certificates: []tls.Certificate{certificate}})
		c.certificate = certificate.Leaf
		if names := certificate.Leaf.DNSNames; everywhere && len(names) > 0 && !strings.HasPrefix(names[0], "*") {
			host = names[0]
		}
	}
	return listener, scheme + net.JoinHostPort(host, port), nil
}

func (c *serveCommand) serve(ctx context.Context, h *hub.Hub, listener net.Listener) error {
	log := slog.New(slog.NewTextHandler(os.Stderr, nil))
	log.Info("serving", "db", store.Name(c.config.DB), "listen", listener.Addr())
	dashboard := web.New(h, web.Config{
		Origin: c.url, Certificate: c.certificate, Log: log, UpRunning: func(id string) bool { return up.Running(c.config.DB, id) },
	})
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { h.Watch(ctx, "", log); return nil })
	group.Go(func() error {
		return api.Serve(ctx, listener, dashboard.Before(api.Measured(h, api.Public(h, c.behindProxy, log), log)), log)
	})
	if c.notify != "" {
		group.Go(func() error { h.Notify(ctx, http.DefaultTransport, c.notify, log); return nil })
	}
	return group.Wait()
}
