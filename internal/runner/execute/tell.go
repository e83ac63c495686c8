package execute

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"owenwork/internal/protocol"
	"owenwork/internal/runner/lease"
	"owenwork/internal/runner/logstream"
	"owenwork/internal/runner/state"
)

// tell makes one attempt at what is left of an agent's answer, and drops each request that the hub has heard.
// Its errors are those of [lease.Claim.Pay].
func tell(ctx context.Context, claim lease.Claim, a *state.Answer) error {
	if a.Usage != nil {
		_, err := claim.Client.Usage(ctx, *a.Usage)
		if status := protocol.StatusOf(err); err != nil && status != http.StatusNotFound && status != http.StatusBadRequest {
			if err := claim.Explain(ctx, err); !errors.Is(err, lease.ErrRejected) {
				return err
			}
		}
		a.Usage = nil
	}
	err := answerWith(ctx, claim, a)
	// To hand the order back would count as a crash, and the agent is to blame.
	if errors.Is(err, lease.ErrRejected) && !lease.Ended(err) && a.Fail == nil {
		*a = state.Answer{Fail: &protocol.FailRequest{RunRef: claim.Run, Text: "the hub refused the agent's answer: " + err.Error()}}
		err = answerWith(ctx, claim, a)
	}
	if errors.Is(err, lease.ErrRejected) && a.Fail != nil { // owenloop's hub has no route for it
		return fmt.Errorf("%s (%w)", a.Fail.Text, err)
	}
	return err
}

func answerWith(ctx context.Context, claim lease.Claim, a *state.Answer) error {
	for ; len(a.Submits) > 0; a.Submits = a.Submits[1:] {
		req := a.Submits[0]
		req.Holder, req.Log, claim.LogEnd = claim.Holder, claim.LogEnd, nil
		resp, err := claim.Client.Submit(ctx, req)
		if err != nil {
			return claim.Explain(ctx, err)
		}
		if err := lease.Refusal(req.Path, resp); err != nil || resp.Closed {
			return err
		}
	}
	// Only a submit can carry the end of the log.
	logstream.Send(ctx, claim.Client, claim.Run, claim.LogEnd)
	for ; len(a.Skips) > 0; a.Skips = a.Skips[1:] {
		if closed, err := acknowledged(ctx, claim, claim.Client.Skip, &a.Skips[0]); err != nil || closed {
			return err
		}
	}
	var err error
	switch {
	case a.Reject != nil:
		_, err = acknowledged(ctx, claim, claim.Client.Reject, a.Reject)
	case a.Ask != nil:
		_, err = acknowledged(ctx, claim, claim.Client.Ask, a.Ask)
	case a.Fail != nil:
		_, err = acknowledged(ctx, claim, claim.Client.Fail, a.Fail)
	}
	return err
}

func acknowledged[R any](ctx context.Context, claim lease.Claim, send func(context.Context, R) (*protocol.Ack, error), req *R) (closed bool, _ error) {
	ack, err := send(ctx, *req)
	switch {
	case err != nil:
		return false, claim.Explain(ctx, err)
	case !ack.OK && !ack.Closed:
		return false, fmt.Errorf("%w: %s", lease.ErrRejected, ack.Text)
	}
	return ack.Closed, nil
}
