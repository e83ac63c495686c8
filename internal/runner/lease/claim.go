package lease

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"owenwork/internal/protocol"
)

// releaseTimeout bounds a release, which someone who asked us to stop is waiting for.
const releaseTimeout = 5 * time.Second

// An End is why a lease is over. Any other error leaves open whether it is.
type End string

func (e End) Error() string { return string(e) }

// The ends of a lease. Each begins with its name in owenloop's runner, if it has one there.
const (
	ErrCompleted    End = "completed: the run has already been closed"
	ErrReleased     End = "lease-lost: the order was handed back or withdrawn"
	ErrLost         End = "lease-lost: the hub no longer holds the order for this runner"
	ErrExpired      End = "lease-lost: the step's maxLease is up"
	ErrForbidden    End = "ownership-error: the order belongs to someone else"
	ErrUnreachable  End = "hub-unreachable: the hub has been silent for longer than the lease lasts"
	ErrUnauthorized End = "the hub does not accept the token; run `owenwork join` with a new code, or set OWENWORK_TOKEN to a valid one"
)

// Ended reports whether err is an [End].
func Ended(err error) bool {
	_, ok := errors.AsType[End](err)
	return ok
}

// ErrRejected is returned by [Claim.Pay] when the hub will not have the value.
// The run is still open unless the error is also an [End].
var ErrRejected = errors.New("submit-rejected")

// A Claim is one run at one hub. Its methods make one attempt each.
type Claim struct {
	Client *protocol.Client
	Run    protocol.RunRef
	Holder *protocol.Holder
	// Roaming says that the hub comes and goes on this machine, each time with
	// another port and token. A refused token then only means that it is away.
	Roaming bool
	// LogEnd goes with the first value that [Claim.Pay] submits.
	LogEnd []protocol.LogPiece
}

// probe renews the lease and returns the order, or learns how the lease ended.
func (c Claim) probe(ctx context.Context) (*protocol.GetOrderResponse, error) {
	resp, err := c.Client.GetOrder(ctx, protocol.ContactRequest{RunRef: c.Run, Holder: c.Holder})
	if err != nil {
		return nil, c.interpret(err)
	}
	switch outcome := string(resp.Lease.Outcome); {
	case resp.Lease.Claimed:
		return resp, nil
	case outcome == "":
		return nil, ErrLost
	case outcome == `"released"` || outcome == `"no_work"`:
		return nil, ErrReleased
	}
	return nil, ErrCompleted
}

// interpret turns the hub's refusal to deal with the run into an [End].
func (c Claim) interpret(err error) error {
	switch status := protocol.StatusOf(err); {
	case status == http.StatusUnauthorized && !c.Roaming:
		return fmt.Errorf("%w (%w)", ErrUnauthorized, err)
	case status == http.StatusUnauthorized || !protocol.Refused(err):
		return err
	case status == http.StatusForbidden:
		return fmt.Errorf("%w (%w)", ErrForbidden, err)
	}
	return fmt.Errorf("%w (%w)", ErrLost, err)
}

// diagnose finds out what a failed call means, since owenloop's hub answers 500
// both when it is unwell and when the run is over. It returns nil if the lease is held.
func (c Claim) diagnose(ctx context.Context, err error) error {
	switch protocol.StatusOf(err) {
	case http.StatusUnauthorized, http.StatusForbidden, http.StatusTooManyRequests:
		return c.interpret(err)
	}
	_, err = c.probe(ctx)
	return err
}

func (c Claim) beat(ctx context.Context) error {
	if err := c.Client.Heartbeat(ctx, protocol.ContactRequest{RunRef: c.Run, Holder: c.Holder}); err != nil {
		return c.diagnose(ctx, err)
	}
	return nil
}

// Pay submits value to each path, with its members if it is a seal, until the run closes, and returns the paths that
// are still to pay. Unless its error is an [End] or [ErrRejected], try those again.
func (c Claim) Pay(ctx context.Context, paths []string, value json.RawMessage, members map[string][]json.RawMessage) (unpaid []string, err error) {
	var failure error
	// owenloop's hub takes one path a request, and shows it by coming to no other.
	for i, several := 0, true; i < len(paths); i++ {
		path := paths[i]
		req := protocol.SubmitRequest{RunRef: c.Run, Path: path, Value: value, Members: members[path], Holder: c.Holder}
		for next := i + 1; several && next < len(paths) && members[paths[next]] == nil; next++ {
			req.Also = append(req.Also, paths[next])
		}
		if i == 0 {
			req.Log = c.LogEnd
		}
		resp, err := c.Client.Submit(ctx, req)
		if err == nil {
			i += min(max(resp.Also, 0), len(req.Also))
			several = several && (resp.Also > 0 || req.Also == nil)
			if err := Refusal(paths[i], resp); err != nil || resp.Closed {
				return nil, err
			}
			continue
		}
		switch state := c.diagnose(ctx, err); {
		case errors.Is(state, ErrCompleted) && !protocol.Refused(err):
			return nil, nil // it arrived, now or earlier, and only the answer was lost
		case state != nil:
			return slices.Concat(unpaid, paths[i:]), state
		case protocol.Refused(err):
			return nil, fmt.Errorf("%w: %q: %w", ErrRejected, path, err)
		}
		// Go on: a hub that cannot take a value twice may have this one, and lack only the others.
		unpaid, failure = append(unpaid, path), err
	}
	return unpaid, failure
}

// Refusal returns [ErrRejected], with the reason, if the hub did not take a value.
func Refusal(path string, resp *protocol.SubmitResponse) error {
	switch {
	case resp.Outcome == protocol.BornRejected:
		return fmt.Errorf("%w: an input changed while the step ran (%w)", ErrRejected, ErrReleased)
	case !resp.Outcome.Accepted():
		return fmt.Errorf("%w: %q is %q: %q", ErrRejected, path, resp.Outcome, resp.Text)
	}
	return nil
}

// Explain says what a failed request about the run means: an [End], [ErrRejected], or that it is worth another try.
func (c Claim) Explain(ctx context.Context, err error) error {
	switch state := c.diagnose(ctx, err); {
	case state != nil:
		return state
	case protocol.Refused(err):
		return fmt.Errorf("%w: %w", ErrRejected, err)
	}
	return err
}

// Release hands the order back, even if ctx has ended. It succeeds if the lease was already over.
func (c Claim) Release(ctx context.Context, cause protocol.Cause, reason string) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), releaseTimeout)
	defer cancel()
	_, err := c.Client.Release(ctx, c.Run, cause, reason)
	if err = c.interpret(err); errors.Is(err, ErrLost) {
		return nil
	}
	return err
}
