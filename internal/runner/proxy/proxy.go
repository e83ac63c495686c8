// Package proxy parks at a hub, claims the orders that it has room for
// and hands each to a detached exec child. As a [Conductor] it also claims agent
// orders, and passes them to the session that drives it.
//
// A proxy holds no lease and keeps nothing that matters in memory, so it may
// be killed at any moment: the next one reads the state directory.
package proxy

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"time"

	"golang.org/x/sync/errgroup"

	"owenwork/internal/protocol"
	"owenwork/internal/runner/lease"
	"owenwork/internal/runner/state"
	"owenwork/internal/runner/worktree"
)

const (
	// presenceInterval is a third of the silence after which a hub calls a proxy offline.
	presenceInterval = time.Minute
	// tidyInterval is the time between looks at the state directory and at idle children.
	tidyInterval = 30 * time.Second
)

// Config says what a proxy serves and how.
type Config struct {
	Client *protocol.Client
	// Child is the command line of an exec that reaches the same hub. The proxy adds the flag that names its slot.
	Child    []string
	StateDir string
	// Name is what the proxy announces itself as. With none, it does not.
	Name string
	// Cap is the most orders that run at once. With 0, none is claimed.
	Cap int
	// Agents says that the children have a harness, and so take agent orders too.
	Agents bool
	// Private says that every order in the state directory is this hub's, whatever its address was then.
	Private bool
	// Workflow, if set, is the one instance to serve, with those that it calls.
	Workflow string
	Pools    []string
	// PollInterval matters only for a hub that cannot park a claim.
	PollInterval time.Duration
	CacheDir     string
	Log          *slog.Logger
}

// A Proxy dispatches orders. Its methods are called one after another, not at once.
type Proxy struct {
	cfg     Config
	id      string
	started time.Time
	dir     state.Dir
	log     *slog.Logger
}

// New returns a proxy, having created its state directory.
func New(cfg Config) (*Proxy, error) {
	dir, err := state.Open(cfg.StateDir)
	if err != nil {
		return nil, err
	}
	return &Proxy{cfg: cfg, id: newID(), started: time.Now(), dir: dir, log: cfg.Log}, nil
}

// newID returns an id in the shape of owenloop's, cnd_ and a UUID.
func newID() string {
	var b [16]byte
	_, _ = rand.Read(b[:]) // it never fails
	b[6], b[8] = b[6]&0x0f|0x40, b[8]&0x3f|0x80
	return fmt.Sprintf("cnd_%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])
}

// Run dispatches orders until ctx ends or the hub refuses to serve this proxy.
// Then it drains: idle children exit, and busy ones finish their orders without it.
func (p *Proxy) Run(ctx context.Context) error {
	return p.withPool(ctx, func(ctx context.Context, pool *pool) error {
		group, ctx := errgroup.WithContext(ctx)
		group.Go(func() error { return p.stayPresent(ctx) })
		group.Go(func() error { return newSweeper(pool).run(ctx) })
		group.Go(func() error {
			pool.keepTidy(ctx)
			return nil
		})
		if !p.cfg.Private {
			group.Go(func() error {
				p.sweepWorktrees(ctx)
				return nil
			})
		}
		return group.Wait()
	})
}

// sweepWorktrees keeps the disk of a standing proxy from filling with checkouts.
func (p *Proxy) sweepWorktrees(ctx context.Context) {
	for again := true; again; again = lease.Sleep(ctx, time.Hour) {
		if repo, err := worktree.Find(ctx, "."); err == nil {
			if err := repo.Sweep(ctx); err != nil {
				p.log.Warn("cannot clean up worktrees", "error", err)
			}
		}
	}
}

// Once is [Proxy.Run] for a single sweep, which does not wait for work.
func (p *Proxy) Once(ctx context.Context) error {
	if _, err := p.Recover(ctx); err != nil {
		p.log.Warn("an earlier order is still unsettled", "error", err)
	}
	return p.withPool(ctx, func(ctx context.Context, pool *pool) error {
		if err := p.announce(ctx); p.unservable(err) {
			return explain(err)
		}
		if err := newSweeper(pool).turn(ctx); ctx.Err() == nil {
			return explain(err)
		}
		return nil
	})
}

func (p *Proxy) withPool(ctx context.Context, serve func(context.Context, *pool) error) error {
	pool := newPool(p)
	closePool, err := pool.open()
	if err != nil {
		return err
	}
	defer closePool()
	return serve(ctx, pool)
}

func (p *Proxy) stayPresent(ctx context.Context) error {
	for {
		pause := presenceInterval
		if err := p.announce(ctx); p.unservable(err) {
			return explain(err)
		} else if err != nil && !protocol.Refused(err) {
			pause = max(presenceInterval/6, protocol.RetryAfter(err))
		}
		if !lease.Sleep(ctx, pause) {
			return nil
		}
	}
}

// unservable reports whether a refused presence means that no order will ever come:
// the token is no good, or is in none of the pools that were asked for.
func (p *Proxy) unservable(err error) bool {
	status := protocol.StatusOf(err)
	return status == http.StatusUnauthorized || status == http.StatusForbidden && len(p.cfg.Pools) > 0
}

func (p *Proxy) announce(ctx context.Context) error {
	if p.cfg.Name == "" {
		return nil
	}
	_, err := p.cfg.Client.Presence(ctx, protocol.PresenceRequest{
		Name:        p.cfg.Name,
		ServePools:  append([]string{}, p.cfg.Pools...), // never null
		ConductorID: p.id,
		StartedAt:   protocol.At(p.started),
	})
	if protocol.StatusOf(err) != 0 {
		p.log.Warn("the hub did not take this proxy's presence", "error", err)
	}
	return err
}

// release hands an order back. One that someone else has taken over is no longer ours to worry about.
func (p *Proxy) release(ctx context.Context, run protocol.RunRef, cause protocol.Cause, reason string) error {
	err := lease.Claim{Client: p.cfg.Client, Run: run}.Release(ctx, cause, reason)
	if errors.Is(err, lease.ErrForbidden) {
		return nil
	}
	return err
}

// explain adds the remedy to a refused token.
func explain(err error) error {
	if protocol.StatusOf(err) == http.StatusUnauthorized {
		return fmt.Errorf("%w (%w)", lease.ErrUnauthorized, err)
	}
	return err
}
