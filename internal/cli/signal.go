package cli

import (
	"context"
	"os"
	"os/signal"
	"syscall"
)

// exitInterrupted is what a shell reports for a program that Ctrl-C ended.
const exitInterrupted = 130

// interruptible returns a context that the first SIGINT or SIGTERM ends.
// A second one exits at once. Calling stop restores the usual handling.
func interruptible(ctx context.Context) (_ context.Context, stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM)
	go func() {
		<-signals
		cancel()
		if _, again := <-signals; again {
			os.Exit(exitInterrupted)
		}
	}()
	return ctx, func() {
		signal.Stop(signals)
		close(signals)
		cancel()
	}
}

// attending is [interruptible] for a command that has orders to hand back when
// the session that it serves goes away, and so also ends when a terminal hangs up.
func attending(ctx context.Context, mcp bool) (_ context.Context, stop func()) {
	// The session that reads our log may be gone already, and a write must not kill us.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	if mcp {
		// Claude Code sends a second signal 100 ms after the first, which must not cut a release short.
		return signal.NotifyContext(ctx, syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	}
	if signal.Ignored(syscall.SIGHUP) { // under nohup
		return interruptible(ctx)
	}
	// A terminal and its shell may each send one, so a second is no reason to hurry.
	ctx, stopHangUp := signal.NotifyContext(ctx, syscall.SIGHUP)
	ctx, stopInterrupt := interruptible(ctx)
	return ctx, func() {
		stopInterrupt()
		stopHangUp()
	}
}
