package proxy

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"owenwork/internal/process"
	"owenwork/internal/protocol"
	"owenwork/internal/runner/execute"
	"owenwork/internal/runner/lease"
	"owenwork/internal/runner/state"
)

const (
	// keepUnclaimed is how long a record waits for a proxy that can settle it.
	keepUnclaimed = 30 * 24 * time.Hour
	// stopPatience is time enough for a child to end its command and tell the hub.
	// One that takes longer is frozen, and would keep Interrupt waiting for ever.
	stopPatience = 3 * process.Grace
)

// An entry is an order of this proxy's hub, as found in the state directory.
type entry struct {
	path string
	state.Record
	// live says that its process lives, and adopted that this proxy answers for that process.
	live, adopted bool
}

// Recover settles the orders of exec processes that have died, and returns the
// runs of those that live. [Proxy.Run] does the same, but not before it claims.
func (p *Proxy) Recover(ctx context.Context) (held []string, err error) {
	entries, err := p.survey()
	for _, e := range entries {
		if e.live {
			held = append(held, e.Run)
		} else {
			err = errors.Join(err, p.settle(ctx, e.path, nil))
		}
	}
	return held, err
}

// Interrupt stops this proxy's busy children and those that it adopts, except
// where keep, which may be nil, says so. It returns when they and their commands
// are gone, and each order is handed back or its saved result delivered.
func (p *Proxy) Interrupt(ctx context.Context, keep func(run string) bool) error {
	entries, err := p.survey()
	var group errgroup.Group
	for _, e := range entries {
		switch {
		case !e.live:
			group.Go(func() error { return p.settle(ctx, e.path, nil) })
		case e.adopted && (keep == nil || !keep(e.Run)):
			group.Go(func() error {
				e.Signal(syscall.SIGTERM)
				defer time.AfterFunc(stopPatience, func() { e.Signal(syscall.SIGKILL) }).Stop()
				return p.settle(ctx, e.path, &state.HandBack{Cause: protocol.Interrupted, Reason: "the runner was asked to stop"})
			})
		}
	}
	return errors.Join(err, group.Wait())
}

// survey lists the orders of this proxy's hub, and clears away what is of no use to anyone.
func (p *Proxy) survey() ([]entry, error) {
	paths, err := p.dir.Slots()
	if err != nil {
		return nil, err
	}
	var entries []entry
	for _, path := range paths {
		e, err := p.inspect(path)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			p.log.Warn("cannot read a record", "error", err)
		}
		if p.serves(e.Record) {
			entries = append(entries, e)
		}
	}
	// Read last, so that the owner of every record above is already marked.
	owners := p.dir.Owners()
	for i, e := range entries {
		orphan := e.Owner != "" && (e.Owner == p.id || !slices.Contains(owners, e.Owner))
		entries[i].adopted = e.live && orphan
	}
	return entries, nil
}

// serves reports whether a record holds an order from this proxy's hub.
func (p *Proxy) serves(r state.Record) bool {
	return !r.Idle() && (r.Origin == p.cfg.Client.Origin() || p.cfg.Workflow != "" && r.Workflow == p.cfg.Workflow)
}

// inspect returns what a slot holds, which is nothing if that is not for a proxy to settle.
func (p *Proxy) inspect(path string) (entry, error) {
	slot, err := p.dir.Take(path)
	if errors.Is(err, state.ErrHeld) {
		record, err := state.Peek(path)
		if record.Kind == state.KindAgent { // another proxy is looking at it, as we are
			return entry{}, nil
		}
		return entry{path: path, Record: record, live: true}, err
	} else if err != nil {
		return entry{}, err
	}
	defer slot.Close()

	// Whatever hub it is for, a command must not overlap its next attempt.
	slot.Progress.Group.Kill()
	stale := time.Since(slot.SpawnedAt.Time()) > keepUnclaimed
	switch {
	case slot.Kind != state.KindExec && slot.Kind != "" && !stale:
		return entry{}, nil
	// With no origin it is from owenloop's runner: there is no hub to tell, and its pid proves nothing.
	case slot.Origin == "", stale && !p.serves(slot.Record):
		slot.Clear()
	}
	return entry{path: path, Record: slot.Record}, nil
}

// settle waits for the process that has a slot to end, and makes one attempt to
// finish its order. If that process left no word on why it stopped, why is used.
// An error means that another attempt may do better.
func (p *Proxy) settle(ctx context.Context, path string, why *state.HandBack) error {
	slot, err := p.dir.Await(ctx, path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer slot.Close()
	if slot.Idle() {
		return nil
	}

	run, finished := slot.RunRef, slot.Progress.Result != nil
	if slot.Progress.HandBack == nil {
		slot.Progress.HandBack = why
	}
	switch err := execute.Settle(ctx, p.cfg.Client, slot); {
	case err == nil && finished:
		p.log.Info("delivered a saved result", "order", run)
	case err == nil:
		p.log.Info("handed back an order that its exec process left unfinished", "order", run)
	case slot.Idle():
		p.log.Warn("the hub has no use for what an exec process left", "order", run, "error", err)
	case errors.Is(err, lease.ErrForbidden):
		p.log.Debug("leaving a saved result for a proxy with its token", "order", run)
	default:
		return fmt.Errorf("cannot settle %q: %w", run, err)
	}
	return nil
}
