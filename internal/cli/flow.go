package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"syscall"

	"github.com/spf13/cobra"

	"owenwork/internal/cli/display"
	"owenwork/internal/cli/up"
	"owenwork/internal/hub"
	"owenwork/internal/hub/api"
	"owenwork/internal/hub/store"
	"owenwork/internal/protocol"
	"owenwork/internal/settings"
)

var errNoHub = errors.New("there is no hub here: run `owenwork up FILE` or `owenwork flow push FILE` first, or name one with --db or --origin")

const notServed = "check the address, and that `owenwork hub serve` is running there"

// An operator is a command's connection to the hub that its flags choose.
type operator struct {
	printer
	db, origin, account string

	// store is the real path or the URL of the hub's database, if it is opened here.
	store  string
	client *protocol.Client
	place  display.Place
}

func newFlow() *cobra.Command {
	o := new(operator)
	cmd := group("flow", "Publish workflows, and start, inspect and answer their instances",
		o.push(), o.start(), o.list(), o.graph(), o.status(), o.show(), o.logs(),
		o.provide(), o.accept(), o.reject(), o.retry(), o.skip(), o.retract(), o.adopt(), o.budget(), o.cancel(), o.clean())
	o.addFlags(cmd)
	return cmd
}

func (o *operator) addFlags(cmd *cobra.Command) {
	flags := cmd.PersistentFlags()
	addDBFlag(flags, &o.db)
	flags.StringVar(&o.origin, "origin", "", "the `URL` of a served hub")
	flags.StringVar(&o.account, "as", "", "at a served hub, use the token of this `ACCOUNT` instead of your login (default: $"+accountVariable+")")
	o.addJSONFlag(flags)
}

type action func(ctx context.Context, args []string) error

// run returns a command's body, which has the hub for as long as it lasts.
func (o *operator) run(fn action) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		return o.with(cmd.Context(), false, func(ctx context.Context) error { return fn(ctx, args) })
	}
}

// with connects to the chosen hub and calls fn. With create, a store that is not there is made.
func (o *operator) with(ctx context.Context, create bool, fn func(context.Context) error) error {
	db, err := o.choose()
	if err != nil && (!create || !errors.Is(err, errNoHub)) {
		return err
	}
	if o.origin != "" {
		if o.client, err = connectPerson(o.origin, o.account); err != nil {
			return err
		}
		defer o.client.Close()
		if err = fn(ctx); errors.Is(err, syscall.ECONNREFUSED) {
			return fmt.Errorf("%w; %s", err, notServed)
		}
		return err
	}

	if o.store, err = prepareDB(db); err != nil {
		return err
	}
	h, err := hub.Open(ctx, hub.Config{DB: o.store})
	if err != nil {
		return err
	}
	local := func(context.Context, string) (hub.Principal, error) { return hub.Local, nil }
	o.client = protocol.NewLocalClient(api.Private(h, local, slog.New(slog.DiscardHandler)))
	return errors.Join(fn(ctx), h.Close())
}

// choose sets origin for a served hub, or else returns the store to open.
func (o *operator) choose() (db string, err error) {
	if o.place.Dir, err = workingDir(); err != nil {
		return "", err
	}
	o.place.Origin, o.place.Account = o.origin, o.account
	switch {
	case o.origin != "" && o.db != "":
		return "", usagef("--db and --origin each name a hub; give only one")
	case o.origin != "":
		return "", nil
	}
	if db, o.place.DB = chosenDB(o.db); db != "" {
		if _, err := os.Stat(db); err != nil && !store.IsURL(db) {
			return db, fmt.Errorf("%s: %w", db, errNoHub)
		}
		return db, nil
	}

	config, err := settings.Load(settings.Values{})
	if err != nil {
		return "", err
	}
	switch db, err = nearestDB(); {
	case err != nil:
		return "", err
	case db == "" && config.HubOrigin == "":
		return "", errNoHub
	case db == "":
		o.origin = config.HubOrigin
	case config.HubOrigin != "" && loggedIn(config.HubOrigin, o.account):
		return "", usagef("there are two hubs; choose one with %s or %s",
			display.Command("--db", db), display.Command("--origin", config.HubOrigin))
	}
	return db, nil
}

// look reads an instance's status, and corrects it by what only this machine
// knows: work on offer is not running if it waits for an `up` that has stopped.
func (o *operator) look(ctx context.Context, id string) (*protocol.Status, error) {
	status, err := o.client.Status(ctx, id)
	if err != nil || status.Up == nil || o.store == "" {
		return status, err
	}
	o.place.UpRunning = up.Running(o.store, status.Up.Instance)
	if !o.place.UpRunning && (len(status.InFlight) == 0 || !up.Working(o.store, status.Up.Instance)) {
		status.State = status.Stopped()
	}
	return status, nil
}
