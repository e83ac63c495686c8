package execute

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"owenwork/internal/protocol"
	"owenwork/internal/runner/lease"
	"owenwork/internal/runner/logstream"
	"owenwork/internal/runner/state"
)

const (
	// lastChance is how long a delivery may go on after a signal.
	lastChance = 5 * time.Second
	// roamingPatience is how long a result waits for a hub that may never return, and whose leases never lapse.
	roamingPatience = time.Minute
	// maxRetryPause is short because the steps that follow are waiting.
	maxRetryPause = 5 * time.Second
)

// Settle makes one attempt to finish an order whose process is gone: it kills what
// is left of the command, and delivers the saved result or else releases the order.
// If the slot is idle afterwards, there is nothing more to do, whatever the error.
func Settle(ctx context.Context, client *protocol.Client, slot *state.Slot) error {
	return settle(ctx, lease.Claim{Client: client, Run: slot.RunRef}, slot)
}

func settle(ctx context.Context, claim lease.Claim, slot *state.Slot) error {
	slot.Progress.Group.Kill()
	if slot.Progress.Result != nil {
		return pay(ctx, claim, slot)
	}
	return release(ctx, claim, slot)
}

// deliver offers the saved result until the hub answers or waiting is pointless.
// The result then stays in the slot, for a proxy to deliver.
func deliver(ctx, held context.Context, claim lease.Claim, slot *state.Slot, output *logstream.Stream, log *slog.Logger) error {
	ctx, cancel := lease.Grace(ctx, lastChance)
	defer cancel()
	longest := maxRetryPause
	if claim.Roaming {
		longest = time.Second
	}
	for attempt, began := 1, time.Now(); ; attempt++ {
		output.Drain(held)
		err := pay(ctx, claim, slot)
		if slot.Progress.Result == nil {
			return err
		}
		if attempt == 1 {
			log.Warn("the result is not delivered yet", "error", err)
		}
		hopeless := lease.Ended(err) || errors.Is(context.Cause(held), lease.ErrUnreachable) ||
			claim.Roaming && time.Since(began) > roamingPatience
		if hopeless || !lease.Sleep(ctx, lease.Pause(attempt, longest, err)) {
			return fmt.Errorf("submit-failed: %w; the next proxy on %s will deliver the result", err, slot.Dir())
		}
	}
}

// pay offers the saved result once.
func pay(ctx context.Context, claim lease.Claim, slot *state.Slot) error {
	result := slot.Progress.Result
	claim.LogEnd = result.LogEnd
	var unpaid []string
	var err error
	if result.Answer != nil {
		err = tell(ctx, claim, result.Answer)
	} else {
		unpaid, err = claim.Pay(ctx, result.Paths, result.Receipt, result.Members)
	}
	switch {
	case err == nil || closed(err):
		slot.Clear()
	case errors.Is(err, lease.ErrRejected):
		slot.Progress.Result = nil
		return giveUp(ctx, claim, slot, err)
	default:
		result.Paths = unpaid
	}
	return err
}

// closed reports whether err says that the hub wants nothing more of this run, from anyone.
func closed(err error) bool {
	return errors.Is(err, lease.ErrCompleted) || errors.Is(err, lease.ErrReleased) || errors.Is(err, lease.ErrLost)
}

// abandon notes in the slot that its order will have no result, and returns why.
func abandon(slot *state.Slot, why error) error {
	if closed(why) || errors.Is(why, lease.ErrForbidden) {
		slot.Clear()
		return why
	}
	handBack := &state.HandBack{Cause: protocol.Crashed, Reason: why.Error()}
	if errors.Is(why, ErrKilled) {
		handBack.Cause = protocol.Interrupted
	}
	slot.Progress.HandBack = handBack
	_ = slot.Save() // without it, the order is handed back as after a crash
	return why
}

// giveUp is abandon, followed by one try to hand the order back if the hub might hear it.
func giveUp(ctx context.Context, claim lease.Claim, slot *state.Slot, why error) error {
	why = abandon(slot, why)
	if slot.Idle() || errors.Is(why, lease.ErrUnreachable) || errors.Is(why, lease.ErrUnauthorized) {
		return why
	}
	if err := release(ctx, claim, slot); err != nil {
		return fmt.Errorf("%w; the order could not be handed back: %w", why, err)
	}
	return why
}

func release(ctx context.Context, claim lease.Claim, slot *state.Slot) error {
	handBack := slot.Progress.HandBack
	if handBack == nil {
		handBack = &state.HandBack{Cause: protocol.Crashed, Reason: "the exec process died before the command finished"}
	}
	err := claim.Release(ctx, handBack.Cause, handBack.Reason)
	if err == nil || errors.Is(err, lease.ErrForbidden) {
		slot.Clear()
	}
	return err
}
