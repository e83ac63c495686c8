package hub

import (
	"cmp"
	"context"
	"errors"
	"time"

	"owenwork/internal/hub/store"
	"owenwork/internal/protocol"
)

// Defaults for [Config].
const (
	DefaultLeaseTTL = 5 * time.Minute
	DefaultPickup   = 2 * time.Minute
)

// Config says where a hub keeps its state and how patient it is.
type Config struct {
	// DB is the path of a SQLite database, or the URL of a PostgreSQL one.
	DB string
	// LeaseTTL is the silence that ends a lease, unless its step has a reapTtl.
	LeaseTTL time.Duration
	// Pickup is how long a claim waits for first contact.
	Pickup time.Duration

	fakeTime bool
}

// A Hub serves one store. It is safe for concurrent use.
type Hub struct {
	store    *store.Store
	pickup   time.Duration
	parked   parking
	contacts contacts
	trust    trust
	nudge    signal // there may be work for a parked claim
	quiet    signal
}

// Open opens a hub. Its timers run only during [Hub.Watch].
func Open(ctx context.Context, config Config) (*Hub, error) {
	s, err := store.Open(ctx, store.Config{DB: config.DB, LeaseTTL: cmp.Or(config.LeaseTTL, DefaultLeaseTTL), FakeTime: config.fakeTime})
	if err != nil {
		return nil, err
	}
	return &Hub{
		store:  s,
		pickup: cmp.Or(config.Pickup, DefaultPickup),
		nudge:  make(signal, 1),
		quiet:  make(signal, 1),
	}, nil
}

// Close stores the heartbeats that are still in memory and closes the store.
func (h *Hub) Close() error {
	return errors.Join(h.saveContacts(context.Background(), h.store.Now()), h.store.Close())
}

// A signal wakes one goroutine. Sending never blocks, and repeats are merged.
type signal chan struct{}

func (s signal) send() {
	select {
	case s <- struct{}{}:
	default:
	}
}

func newRunID() string { return protocol.NewID("run_") }
