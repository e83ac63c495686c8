package execute

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"time"

	"owenwork/internal/process"
	"owenwork/internal/protocol"
	"owenwork/internal/runner/logstream"
	"owenwork/internal/runner/state"
	"owenwork/internal/runner/worktree"
	"owenwork/internal/workflow"
)

// defaultTimeout ends a command that hangs, whose heartbeats would keep its claim for ever.
const defaultTimeout = 6 * time.Hour

// perform runs the order's command and puts the result into the slot's record.
// A command that fails has a receipt too; an error means that there is none.
func (w *Worker) perform(ctx context.Context, slot *state.Slot, order *protocol.Order, printed *logstream.Stream, log *slog.Logger) (*protocol.Receipt, error) {
	if err := runnable(order, slot.Owner != ""); err != nil {
		return nil, err
	}
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	tree, failure := worktree.Enter(ctx, order, log)
	packet, err := protocol.Marshal(order)
	if err != nil {
		return nil, err
	}
	slot.Progress.Started = true
	if err := errors.Join(slot.Save(), slot.WritePacket(packet)); err != nil {
		return nil, fmt.Errorf("cannot use the state directory: %w", err)
	}
	if log.Enabled(ctx, slog.LevelInfo) {
		log.Info("running", "step", order.Step, "dir", workdir(order))
	}

	started := time.Now()
	var exit *process.Exit
	if failure == nil {
		exit, failure = w.run(ctx, slot, order, printed)
	} else {
		w.capture.Reset()
	}
	slot.Progress.Group = process.Group{}
	if exit != nil && exit.Stopped && failure == nil {
		return nil, context.Cause(ctx)
	}

	receipt := w.receipt(slot.RunRef, order, started, exit)
	result := &state.Result{Paths: owedPaths(order)}
	if failure == nil {
		receipt.Payload, failure = w.collect(slot.Dir().OutputPath(slot.Run), order, result)
	}
	if tree != nil && (failure == nil && exit.Signal == "" && exit.Code == 0 || continues(order)) {
		failure = errors.Join(failure, tree.Commit(ctx, order))
	}
	if result.Receipt, err = encode(receipt, failure); err != nil {
		return nil, err
	}
	slot.Progress.Result = result
	return receipt, nil
}

// owedPaths puts a seal first, so that nothing turns green before its members are accepted.
func owedPaths(order *protocol.Order) (paths []string) {
	for _, owed := range order.Owes {
		paths = append(paths, owed.Path)
	}
	if i := slices.Index(paths, order.Seal()); i > 0 {
		paths[0], paths[i] = paths[i], paths[0]
	}
	return paths
}

// continues reports whether the hub accepts the order's receipt whatever it says.
func continues(order *protocol.Order) bool {
	var bags struct {
		Owenwork struct{ OnFailure workflow.OnFailure }
	}
	_ = json.Unmarshal(order.X, &bags) // an x that is absent, or no map, does not say so
	return bags.Owenwork.OnFailure == workflow.Continue
}

// run returns how the command ended, if it started, and what else went wrong.
func (w *Worker) run(ctx context.Context, slot *state.Slot, order *protocol.Order, printed *logstream.Stream) (*process.Exit, error) {
	stdout, stderr := w.capture.Reset()
	timeout, err := workflow.Timeout(order.Spec)
	if err != nil {
		return nil, err
	}
	if err := checkWorkdir(order); err != nil {
		return nil, err
	}
	timeout = cmp.Or(timeout, defaultTimeout)
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()

	exit, err := process.Run(limited, process.Command{
		Args:   []string{"/bin/sh", "-c", order.Command},
		Dir:    order.Workdir,
		Env:    w.env(slot, order),
		Mark:   runVariable + "=" + slot.Run,
		Stdout: io.MultiWriter(stdout, printed.Writer()),
		Stderr: io.MultiWriter(stderr, printed.Writer()),
		Started: func(group process.Group) {
			slot.Progress.Group = group
			_ = slot.Save() // it matters only if we are killed, and the command is already running
		},
	})
	switch {
	case err != nil:
		return nil, err
	case exit.Stopped && ctx.Err() == nil:
		return &exit, fmt.Errorf("timed out after %s; raise the step's spec.timeout if it needs longer", timeout)
	}
	return &exit, nil
}

// checkWorkdir is needed because a failed chdir would be reported as a missing program.
func checkWorkdir(order *protocol.Order) error {
	if order.Workdir != "" {
		if info, err := os.Stat(order.Workdir); err != nil || !info.IsDir() {
			return fmt.Errorf("the step's workdir %s is not a directory; create it or correct the step", workdir(order))
		}
	}
	return nil
}

// workdir returns the absolute directory of an order's command or agent.
func workdir(order *protocol.Order) string {
	dir, _ := filepath.Abs(order.Workdir)
	return cmp.Or(dir, order.Workdir)
}
