// Package execute works orders: it holds the lease, runs the command or the agent, and delivers the result.
//
// Each step is written to the order's slot before it is taken, so that whoever
// finds the slot after a crash can finish the order without running it again.
package execute

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"slices"
	"time"

	"owenwork/internal/harness"
	"owenwork/internal/process"
	"owenwork/internal/protocol"
	"owenwork/internal/runner/lease"
	"owenwork/internal/runner/logstream"
	"owenwork/internal/runner/state"
)

// ErrKilled is returned for an order that was stopped because its context ended.
var ErrKilled = errors.New("killed: stopped by a signal before the command finished")

// Config says how a [Worker] reaches its hub.
type Config struct {
	Client *protocol.Client
	// Interval and Roaming are as in [lease.Config].
	Interval time.Duration
	Roaming  bool
	// Environ is what commands inherit, less the runner's own credentials.
	Environ []string
	// Harness, if not nil, works agent orders.
	Harness *harness.Integration
}

// A Worker runs one order at a time.
type Worker struct {
	cfg     Config
	holder  protocol.Holder
	environ []string
	secrets []string
	masker  *process.Masker
	capture *process.Capture
}

// New returns a worker, having done once whatever is the same for every order.
func New(cfg Config) *Worker {
	host, _ := os.Hostname() // only a label
	environ, secrets := inherit(cfg.Environ)
	return &Worker{
		cfg:     cfg,
		holder:  protocol.Holder{Kind: protocol.HolderExec, ID: fmt.Sprintf("%s:%d", host, os.Getpid())},
		environ: environ,
		secrets: secrets,
	}
}

// hide adds the hub's token to what is masked. It need not come from the environment, and can change between orders.
func (w *Worker) hide(token string) {
	if w.masker == nil || !slices.Contains(w.secrets, token) {
		w.secrets = append(w.secrets, token)
		w.masker = process.NewMasker(w.secrets)
		w.capture = process.NewCapture(w.masker)
	}
}

// Run works an order that no proxy handed over. It succeeds if the receipt is
// delivered, whatever that says, or if the run was already complete.
func (w *Worker) Run(ctx context.Context, dir state.Dir, run protocol.RunRef, log *slog.Logger) error {
	earlier, err := dir.Take(dir.SlotOf(run.Run))
	switch {
	case errors.Is(err, fs.ErrNotExist):
	case errors.Is(err, state.ErrHeld):
		return alreadyRunning(run)
	case err != nil:
		return err
	case earlier.Progress.Started:
		defer earlier.Close()
		return w.resume(ctx, earlier)
	default:
		earlier.Clear()
		earlier.Close()
	}

	slot, err := dir.NewSlot()
	if err != nil {
		return err
	}
	defer slot.Close()
	err = slot.Reserve(state.NewRecord(run, process.Identify(os.Getpid()), w.cfg.Client.Origin(), ""))
	if errors.Is(err, state.ErrReserved) {
		return alreadyRunning(run)
	} else if err != nil {
		return err
	}
	return w.work(ctx, slot, log)
}

func alreadyRunning(run protocol.RunRef) error {
	return fmt.Errorf("another exec on this machine already has %q", run)
}

// resume finishes an order whose command an earlier process started.
func (w *Worker) resume(ctx context.Context, slot *state.Slot) error {
	finished := slot.Progress.Result != nil
	if err := settle(ctx, w.claim(slot), slot); err != nil || finished {
		return err
	}
	return errors.New("an earlier exec started this order and did not finish it; it has been handed back rather than run twice")
}

func (w *Worker) claim(slot *state.Slot) lease.Claim {
	return lease.Claim{Client: w.cfg.Client, Run: slot.RunRef, Holder: &w.holder, Roaming: w.cfg.Roaming}
}

// work takes the order in slot as far as it can. The slot is idle afterwards,
// unless there is something that the hub has yet to hear.
func (w *Worker) work(ctx context.Context, slot *state.Slot, log *slog.Logger) error {
	claim := w.claim(slot)
	l, err := lease.Acquire(ctx, lease.Config{Claim: claim, Interval: w.cfg.Interval, Log: log})
	if errors.Is(err, lease.ErrCompleted) {
		log.Info("the run is already complete")
		slot.Clear()
		return nil
	} else if err != nil {
		return abandon(slot, stopReason(err))
	}

	held, stop := l.Hold(ctx)
	defer stop()
	w.hide(claim.Client.Token())
	output := logstream.New(logstream.Config{Client: claim.Client, Run: claim.Run, Masker: w.masker, Dir: string(slot.Dir()), Off: !l.Logs})
	defer output.Discard()
	var receipt *protocol.Receipt
	if w.forAgent(l.Order) {
		err = w.delegate(held, slot, l.Order, output.Writer(), log)
	} else {
		receipt, err = w.perform(held, slot, l.Order, output, log)
	}
	if err != nil {
		output.Finish(held)
		return giveUp(ctx, claim, slot, stopReason(err))
	}
	slot.Progress.Result.LogEnd = output.End()
	if err := slot.Sync(); err != nil {
		log.Warn("cannot save the result; sending it all the same", "error", err)
	}
	err = deliver(ctx, held, claim, slot, output, log)
	if receipt != nil {
		report(log, l.Order, receipt, err)
	}
	return err
}

// stopReason tells a signal from the other things that end a context.
func stopReason(err error) error {
	if errors.Is(err, context.Canceled) && !lease.Ended(err) {
		return ErrKilled
	}
	return err
}
