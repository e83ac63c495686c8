// Package hub decides what is due, leases it to runners and judges what comes back.
//
// Its exported methods are the verbs of package protocol. The rules of a
// workflow are the engine's; the hub adds who may do what, the failure policy
// and the timers. It keeps no truth in memory, so hubs can share a store.
package hub

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"owenwork/internal/engine"
	"owenwork/internal/hub/store"
	"owenwork/internal/protocol"
	"owenwork/internal/workflow"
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

// view runs fn on the flow that id, or a unique prefix of it, names.
func view[R any](ctx context.Context, h *Hub, id string, fn func(*store.Tx, *store.Flow) (R, error)) (result R, err error) {
	err = h.store.View(ctx, func(tx *store.Tx) error {
		f, err := find(tx, id)
		if err == nil {
			result, err = fn(tx, f)
		}
		return err
	}, id)
	return result, explain(err)
}

// update is like [view], but makes fn's changes and their consequences durable.
func update[R any](ctx context.Context, h *Hub, id string, fn func(*store.Tx, *store.Flow) (R, error)) (result R, err error) {
	err = h.store.Update(ctx, func(tx *store.Tx) error {
		f, err := find(tx, id)
		if err == nil {
			err = checkSeen(ctx, f, tx.Now)
		}
		if err == nil {
			result, err = fn(tx, f)
			h.reconcile(tx, f)
		}
		return err
	}, id)
	return result, explain(err)
}

func find(tx *store.Tx, id string) (*store.Flow, error) {
	if id == "" {
		return nil, badRequest("workflow is required: the id of an instance")
	}
	f, err := tx.Flow(id)
	if !errors.Is(err, store.ErrNotFound) {
		return f, err
	}
	switch ids := tx.WithPrefix("wf_" + strings.TrimPrefix(id, "wf_")); len(ids) {
	case 0:
		return nil, notFound("there is no instance %q; `owenwork flow list` shows the ids", id)
	case 1:
		return tx.Flow(ids[0])
	default:
		return nil, badRequest("%q could be %s or %s; give more of the id", id, ids[0], ids[1])
	}
}

// explain gives the errors of the engine and the store their HTTP status.
func explain(err error) error {
	switch {
	case errors.Is(err, engine.ErrNotFound):
		return notFound("%v", err)
	case errors.Is(err, engine.ErrInvalid), errors.Is(err, engine.ErrForbidden):
		return badRequest("%v", err)
	case errors.Is(err, engine.ErrState):
		return conflict("%v", err)
	case errors.Is(err, store.ErrUnavailable), errors.Is(err, store.ErrBusy):
		return protocol.Later(http.StatusServiceUnavailable, "%v", err)
	}
	return err
}

func badRequest(format string, args ...any) error {
	return protocol.Errorf(http.StatusBadRequest, format, args...)
}

func forbidden(format string, args ...any) error {
	return protocol.Errorf(http.StatusForbidden, format, args...)
}

func notFound(format string, args ...any) error {
	return protocol.Errorf(http.StatusNotFound, format, args...)
}

func conflict(format string, args ...any) error {
	return protocol.Errorf(http.StatusConflict, format, args...)
}

// must is for an engine operation whose conditions the caller has checked.
// The store turns the panic into a failed transaction.
func must(err error) {
	if err != nil {
		panic(err)
	}
}

// suggest continues a sentence about an unknown name with the nearest known one.
func suggest(name string, known []string) string {
	if nearest, ok := workflow.Nearest(name, known); ok {
		return fmt.Sprintf("; did you mean %q?", nearest)
	}
	const most = 10
	switch {
	case len(known) == 0:
		return ", nor any other"
	case len(known) > most:
		known = append(known[:most:most], "...")
	}
	return "; there is " + strings.Join(known, ", ")
}

func replyf(format string, args ...any) protocol.Reply {
	return protocol.Reply{Text: fmt.Sprintf(format, args...)}
}

func newRunID() string { return protocol.NewID("run_") }
