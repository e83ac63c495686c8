package hold

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"time"

	"owenwork/internal/protocol"
	"owenwork/internal/runner/lease"
	"owenwork/internal/runner/mcpserver"
)

// retryFor bounds a tool's attempts to reach the hub. Clients give up on a call after about a minute.
const retryFor = 20 * time.Second

var errClosed = errors.New("the run is closed, and nothing more can be done for it; you may stop")

// tools are what an agent can do with the order. None takes its id, so a model cannot get that wrong.
type tools struct {
	*hold
	// calls ends requests to the hub. They outlive the end of the client's input, so that a last submit counts.
	calls context.Context
}

func (t tools) all() []mcpserver.Tool {
	return []mcpserver.Tool{{
		Name: "get_order",
		Description: "Read your order: its prompt, its inputs (consumes), and the outputs that it owes, " +
			"each with its path, its schema and the reasons why any earlier value was sent back. Call this first.",
		Schema:   `{"type": "object", "properties": {}}`,
		ReadOnly: true,
		Run:      t.getOrder,
	}, {
		Name: "submit",
		Description: "Deliver the value of one owed path. Only this completes the work: an answer that you merely write out is lost. " +
			"If the outcome is schema-rejected, correct the value and submit again. You are finished when closed is true. " +
			"A judge approves by submitting {} to the path under judgment.",
		Schema: `{"type": "object", "required": ["path", "value"], "properties": {
			"path": {"type": "string", "description": "A path from the order's owes"},
			"value": {"type": "object", "additionalProperties": true, "description": "A JSON object that fits the path's schema, not a string"},
			"done": {"type": "boolean", "description": "False keeps the order open for a better value. The default is true"}}}`,
		Run: t.submit,
	}, {
		Name:        "reject",
		Description: "Send back one of your inputs or, as a judge, the work under judgment, to be made again. This ends your order.",
		Schema: `{"type": "object", "required": ["path", "text"], "properties": {
			"path": {"type": "string", "description": "A path from the order's consumes, or the path under judgment"},
			"text": {"type": "string", "description": "What is wrong, for whoever makes it again"}}}`,
		Run: t.reject,
	}, {
		Name:        "ask",
		Description: "Ask a person a question that you cannot go on without. This ends your order; a later one carries the answer.",
		Schema: `{"type": "object", "required": ["question"], "properties": {
			"question": {"type": "string"},
			"context": {"type": "string", "description": "What you found and tried, for someone who has not seen it"},
			"path": {"type": "string", "description": "The owed path that has to wait. The default is the first"}}}`,
		Run: t.ask,
	}}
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
	return struct {
		protocol.RunRef
		Order *protocol.Order `json:"order"`
		Text  string          `json:"text"`
	}{t.Run, order, "Do what the prompt says, then call submit for each path in owes."}, err
}

func (t tools) submit(ctx context.Context, call mcpserver.Call) (any, error) {
	var args struct {
		Path  string
		Value json.RawMessage
		Done  *bool
	}
	if _, err := t.begin(ctx, call, &args); err != nil {
		return nil, err
	}
	if args.Path == "" || args.Value == nil {
		return nil, errors.New("path and value are both required")
	}
	value, err := protocol.Repair(args.Value)
	if err != nil {
		return nil, fmt.Errorf("value: %w", err)
	}
	resp, err := send(ctx, t, t.Client.Submit, protocol.SubmitRequest{RunRef: t.Run, Path: args.Path, Value: value, Done: args.Done, Holder: t.Holder})
	if err != nil {
		return nil, err
	}
	closed := t.noteClosed(resp.Closed || resp.Outcome == protocol.BornRejected)
	return map[string]any{"outcome": resp.Outcome, "closed": closed, "text": resp.Text}, nil
}

func (t tools) reject(ctx context.Context, call mcpserver.Call) (any, error) {
	var args struct{ Path, Text string }
	if _, err := t.begin(ctx, call, &args); err != nil {
		return nil, err
	}
	return t.acknowledge(send(ctx, t, t.Client.Reject, protocol.RejectRequest{RunRef: t.Run, Path: args.Path, Text: args.Text}))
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
	return map[string]any{"ok": ack.OK, "closed": t.noteClosed(ack.Closed), "text": ack.Text}, nil
}

// noteClosed stops the heartbeats of a run that a call has closed.
func (t tools) noteClosed(closed bool) bool {
	if closed {
		t.closed.Store(true)
		t.stop()
	}
	return closed
}

// send repeats a request while the hub is away and the client still waits, so that finished work is not lost to a restart.
func send[Request, Response any](ctx context.Context, t tools, route func(context.Context, Request) (Response, error), req Request) (Response, error) {
	ctx, cancel := context.WithTimeout(ctx, retryFor)
	defer cancel()
	for attempt := 1; ; attempt++ {
		resp, err := route(t.calls, req)
		// owenloop's hub answers 500 for a run that is over, which no repeat will change.
		if err == nil || protocol.Refused(err) || protocol.StatusOf(err) == http.StatusInternalServerError {
			return resp, err
		}
		if !lease.Sleep(ctx, max(lease.Backoff(attempt, retryFor/4, rand.Float64()), protocol.RetryAfter(err))) {
			return resp, fmt.Errorf("%w; it is safe to make the same call again", err)
		}
	}
}
