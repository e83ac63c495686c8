package hold

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"time"

	"owenwork/internal/protocol"
	"owenwork/internal/runner/lease"
	"owenwork/internal/runner/mcpserver"
	"owenwork/internal/runner/worktree"
)

var errClosed = errors.New("the run is closed, and nothing more can be done for it; you may stop")

// tools are what an agent can do with the order. None takes its id, so a model cannot get that wrong.
type tools struct {
	*hold
	// calls ends requests to the hub. They outlive the end of the client's input, so that a last submit counts.
	calls context.Context
}

// order waits for first contact, and fails once the lease is over.
func (t tools) order(ctx context.Context) (*protocol.Order, error) {
	ctx, cancel := lease.Grace(ctx, contactGrace)
	defer cancel()
	select {
	case <-t.contacted:
	case <-ctx.Done():
		return nil, errors.New("the hub has not answered yet")
	}
	if t.lease == nil {
		<-t.over
	}
	if t.closed.Load() {
		return nil, errClosed
	}
	select {
	case <-t.over:
		if t.lease == nil || lease.Ended(t.ending) {
			return nil, fmt.Errorf("%w; stop working on this order", t.ending)
		}
	default:
	}
	return t.lease.Order, nil
}

func (t tools) getOrder(ctx context.Context, _ mcpserver.Call) (any, error) {
	order, err := t.order(ctx)
	if err != nil {
		return nil, err
	}
	text := "Do what the prompt says, then call submit for each path in owes."
	if seal := order.Seal(); seal != "" {
		text += fmt.Sprintf(" %s is a collection: submit its elements as members.", seal)
	}
	if order != nil {
		order = new(*order) // entering changes it, and calls run at once
		if tree, err := worktree.Enter(ctx, order, t.Log); err != nil {
			return nil, err
		} else if tree != nil {
			text += " Read, edit and run commands only in this order's git worktree, " + order.Workdir + "; submit commits what you change there."
		}
	}
	return struct {
		protocol.RunRef
		Order *protocol.Order `json:"order"`
		Text  string          `json:"text"`
	}{t.Run, order, text}, nil
}

func (t tools) submit(ctx context.Context, call mcpserver.Call) (any, error) {
	var args Submission
	order, err := t.begin(ctx, call, &args)
	if err != nil {
		return nil, err
	}
	req, err := args.Request(t.Run)
	if err = cmp.Or(args.Fits(order), err); err != nil {
		return nil, err
	}
	if err := worktree.Save(ctx, order, t.Log); err != nil {
		return nil, err
	}
	req.Holder = t.Holder
	resp, err := send(ctx, t, t.Client.Submit, req)
	if err != nil {
		return nil, err
	}
	t.noteClosed(resp.Over())
	return VerdictOf(resp), nil
}

func (t tools) reject(ctx context.Context, call mcpserver.Call) (any, error) {
	return t.withReason(ctx, call, t.Client.Reject)
}

func (t tools) skip(ctx context.Context, call mcpserver.Call) (any, error) {
	return t.withReason(ctx, call, ours("skip an output", t.Client.Skip))
}

func (t tools) retract(ctx context.Context, call mcpserver.Call) (any, error) {
	return t.withReason(ctx, call, ours("retract an element", t.Client.Retract))
}

func (t tools) withReason(ctx context.Context, call mcpserver.Call, verb route[protocol.RejectRequest, *protocol.Ack]) (any, error) {
	var args struct{ Path, Text string }
	if _, err := t.begin(ctx, call, &args); err != nil {
		return nil, err
	}
	return t.acknowledge(send(ctx, t, verb, protocol.RejectRequest{RunRef: t.Run, Path: args.Path, Text: args.Text}))
}

func (t tools) ask(ctx context.Context, call mcpserver.Call) (any, error) {
	var args struct {
		Path, Question string
		Context        json.RawMessage
	}
	order, err := t.begin(ctx, call, &args)
	if err != nil {
		return nil, err
	}
	if args.Path == "" && order != nil && len(order.Owes) > 0 {
		args.Path = order.Owes[0].Path
	}
	return t.acknowledge(send(ctx, t, t.Client.Ask, protocol.AskRequest{RunRef: t.Run, Path: args.Path, Question: args.Question, Context: args.Context}))
}

func (t tools) setAlarm(ctx context.Context, call mcpserver.Call) (any, error) {
	var args struct{ After *string }
	if _, err := t.begin(ctx, call, &args); err != nil {
		return nil, err
	}
	if args.After == nil {
		return nil, errors.New("after is required")
	}
	req := protocol.AlarmRequest{RunRef: t.Run, RequestID: protocol.NewID("")}
	if *args.After != "" {
		after, err := time.ParseDuration(*args.After)
		if err != nil || after < 0 {
			return nil, fmt.Errorf("after is %q, and must be a duration such as 90s, 15m or 48h", *args.After)
		}
		req.At = protocol.At(time.Now().Add(after))
	}
	return t.acknowledge(send(ctx, t, ours("set an alarm", t.Client.Alarm), req))
}

// begin reads a call's arguments, and returns the order if it is still held.
func (t tools) begin(ctx context.Context, call mcpserver.Call, args any) (*protocol.Order, error) {
	if err := call.Decode(args); err != nil {
		return nil, err
	}
	return t.order(ctx)
}

func (t tools) acknowledge(ack *protocol.Ack, err error) (any, error) {
	if err != nil {
		return nil, err
	}
	t.noteClosed(ack.Closed)
	return struct {
		Closed bool   `json:"closed"`
		OK     bool   `json:"ok"`
		Text   string `json:"text"`
	}{ack.Closed, ack.OK, ack.Text}, nil
}

// noteClosed stops the heartbeats of a run that a call has closed.
func (t tools) noteClosed(closed bool) {
	if closed {
		t.closed.Store(true)
		t.stop()
	}
}

// A route is a method of the hub's client.
type route[Request, Response any] = func(context.Context, Request) (Response, error)

// ours explains the 404 of a hub that lacks one of the routes that we added to the protocol.
func ours[Request, Response any](what string, verb route[Request, Response]) route[Request, Response] {
	return func(ctx context.Context, req Request) (Response, error) {
		resp, err := verb(ctx, req)
		if protocol.StatusOf(err) == http.StatusNotFound {
			err = fmt.Errorf("this hub cannot %s, so use submit, reject or ask instead: %w", what, err)
		}
		return resp, err
	}
}

// send is [lease.Insist], with attempts that outlast the call.
func send[Request, Response any](ctx context.Context, t tools, verb route[Request, Response], req Request) (Response, error) {
	return lease.Insist(ctx, func() (Response, error) { return verb(t.calls, req) })
}
