// Package hold keeps an order's lease for an agent's session, and hands the order back when the session goes.
package hold

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync/atomic"
	"time"

	"owenwork/internal/protocol"
	"owenwork/internal/runner/lease"
	"owenwork/internal/runner/mcpserver"
)

const (
	// contactGrace lets a first contact finish after a stop, so that we learn whether there is an order to hand back.
	contactGrace = time.Second
	// callGrace lets a tool call finish after a signal. Claude Code kills a
	// server half a second after signalling it, and the release must fit in too.
	callGrace = 200 * time.Millisecond
)

// Config says which order to hold.
type Config struct {
	lease.Config
	// StateDir is where this machine's holders of an order, and its proxy, learn of each other.
	StateDir string
	// Guest says that someone else is the order's holder, and hands it back.
	Guest bool
}

// A hold is a lease that is kept in the background.
type hold struct {
	Config
	seat seat
	stop context.CancelFunc
	// closed says that one of our own calls closed the run.
	closed atomic.Bool

	// contacted is closed after first contact, and lease is nil if that failed.
	contacted chan struct{}
	lease     *lease.Lease
	// over is closed when the lease is no longer kept, and ending says why.
	over   chan struct{}
	ending error
}

// Run holds the order until the run closes, or until ctx or session ends, and then hands it back.
// session may be nil. It succeeds if the run was completed, handed back or never held.
func Run(ctx context.Context, cfg Config, session io.Reader) error {
	h := start(ctx, cfg)
	if session != nil {
		go func() {
			_, _ = io.Copy(io.Discard, session) // an error is an end too
			h.stop()
		}()
	}
	<-h.over
	if ctx.Err() != nil {
		return h.finish(ctx, protocol.Interrupted, "its holder was told to stop")
	}
	return h.finish(ctx, "", "its holder's input ended")
}

// Serve is [Run] for a session that works the order through MCP tools. It answers
// until ctx or in ends, even if the lease ends first, so that no reply races the exit.
func Serve(ctx context.Context, cfg Config, version string, in io.Reader, out io.Writer) error {
	// The lease starts now, because a client may take its time to speak, or never.
	h := start(ctx, cfg)
	calls, cancel := lease.Grace(ctx, callGrace)
	defer cancel()
	server := mcpserver.Server{Name: "owenwork-hold", Version: version, Tools: tools{h, calls}.all()}
	served := make(chan struct{})
	go func() {
		defer close(served)
		if err := server.Serve(ctx, in, out); err != nil {
			cfg.Log.Warn("the MCP session broke off", "error", err)
		}
	}()
	select {
	case <-served:
	case <-calls.Done():
		// The release goes first, and a client that has stopped reading cannot keep us for long.
		defer func() {
			select {
			case <-served:
			case <-time.After(callGrace):
			}
		}()
	}
	// A CLI signals its servers when an agent merely gives up, so this counts against the step however it came.
	return h.finish(ctx, "", "the agent ended without submitting")
}

func start(ctx context.Context, cfg Config) *hold {
	h := &hold{Config: cfg, contacted: make(chan struct{}), over: make(chan struct{})}
	// A guest takes no seat, or the holder would leave the release to it.
	if !cfg.Guest {
		if err := h.seat.take(cfg.StateDir, cfg.Run.Run); err != nil {
			cfg.Log.Warn("cannot tell whether another process has this order", "error", err)
		}
	}
	ctx, h.stop = context.WithCancel(ctx)
	go func() {
		defer close(h.over)
		h.ending = h.keep(ctx)
		// An MCP server may go on for long after its order.
		if h.closed.Load() {
			h.seat.free()
		} else if lease.Ended(h.ending) {
			h.seat.free()
			h.Log.Info("no longer holding", "order", h.Run, "why", h.ending)
		}
	}()
	return h
}

// keep returns a [lease.End], or else the error of ctx.
func (h *hold) keep(ctx context.Context) (err error) {
	contact, cancel := lease.Grace(ctx, contactGrace)
	defer cancel()
	h.lease, err = lease.Acquire(contact, h.Config.Config)
	close(h.contacted)
	if err != nil {
		return err
	}
	h.Log.Info("holding", "order", h.Run)
	held, stop := h.lease.Hold(ctx)
	defer stop()
	<-held.Done()
	return context.Cause(held)
}

// finish stops keeping the lease, and hands the order back if that is still for us to do.
func (h *hold) finish(ctx context.Context, cause protocol.Cause, reason string) error {
	h.stop()
	<-h.over
	defer h.seat.free()
	switch last := h.seat.leave(); {
	case h.closed.Load() || errors.Is(h.ending, lease.ErrCompleted):
		h.Log.Info("the run is closed", "order", h.Run)
	case lease.Ended(h.ending):
		return h.ending
	case h.lease == nil:
		h.Log.Info("stopped before the hub answered", "order", h.Run)
	case h.Guest || !last:
		h.Log.Info("leaving the order to its other holder", "order", h.Run)
	default:
		if err := h.Release(ctx, cause, reason); err != nil {
			return fmt.Errorf("release-failed: %w; the order is offered again when its lease lapses", err)
		}
		h.Log.Info("released", "order", h.Run)
	}
	return nil
}
