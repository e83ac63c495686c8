package proxy

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"owenwork/internal/protocol"
	"owenwork/internal/runner/hold"
	"owenwork/internal/runner/lease"
	"owenwork/internal/runner/mcpserver"
	"owenwork/internal/runner/worktree"
)

const (
	defaultWait = 25 * time.Second
	maxWait     = 24 * time.Hour
	// progressInterval is well within the minute after which MCP clients give up on a silent call.
	progressInterval = 10 * time.Second
)

// Tools returns the conductor's methods as MCP tools.
func (c *Conductor) Tools() []mcpserver.Tool {
	return []mcpserver.Tool{{
		Name: "whats_next",
		Description: "Wait for work. Each entry of `orders` names an agent: start that subagent, in a later turn than this one " +
			"and within two minutes. For one with a `packet` instead, work only in its `workdir`, if it has one. " +
			"Each entry of `commands` has a line to run in a shell. Other commands run by themselves while this waits.",
		Schema: `{"type":"object","properties":{"wait_ms":{"type":"integer","minimum":0,"description":"How long to wait. The default is 25000."}}}`,
		Run:    c.whatsNext,
	}, {
		Name:        "set_dispatch_cap",
		Description: "Set how many orders may be in hand at once. With 0, no more are taken.",
		Schema:      `{"type":"object","properties":{"cap":{"type":"integer","minimum":0}},"required":["cap"]}`,
		Run:         c.setDispatchCap,
	}, {
		Name:        "submit",
		Description: "Deliver an output of an order that you worked yourself. An order's id is WORKFLOW/RUN. A subagent submits through its own server.",
		Schema: `{"type":"object","properties":{"workflow":{"type":"string"},"run":{"type":"string"},"path":{"type":"string"},` +
			`"value":{"type":"object"},"members":{"type":"array","items":{"type":"object"},"description":"For a path marked collection, in place of value: its elements."},` +
			`"done":{"type":"boolean","description":"false keeps the order open for a better value."}},` +
			`"required":["workflow","run","path"]}`,
		Run: c.submit,
	}}
}

func (c *Conductor) whatsNext(ctx context.Context, call mcpserver.Call) (any, error) {
	args := struct {
		WaitMs float64 `json:"wait_ms"`
	}{float64(defaultWait.Milliseconds())}
	if err := call.Decode(&args); err != nil {
		return nil, err
	}
	if args.WaitMs < 0 {
		return nil, errors.New("wait_ms cannot be negative")
	}
	var reporter sync.WaitGroup
	defer reporter.Wait()
	waiting, done := context.WithCancel(ctx)
	defer done()
	reporter.Go(func() {
		for n, going := 1.0, true; going; n++ {
			call.Progress(waiting, n, "waiting for orders")
			going = lease.Sleep(waiting, progressInterval)
		}
	})
	return c.Next(ctx, time.Duration(min(args.WaitMs*float64(time.Millisecond), float64(maxWait))))
}

func (c *Conductor) setDispatchCap(_ context.Context, call mcpserver.Call) (any, error) {
	var args struct{ Cap *int }
	if call.Decode(&args) != nil || args.Cap == nil || *args.Cap < 0 {
		return nil, errors.New("cap must be an integer, 0 or more")
	}
	return c.SetCap(*args.Cap)
}

func (c *Conductor) submit(ctx context.Context, call mcpserver.Call) (any, error) {
	var args struct {
		protocol.RunRef
		hold.Submission
	}
	if err := call.Decode(&args); err != nil {
		return nil, err
	}
	if args.Workflow == "" || args.Run == "" {
		return nil, errors.New("workflow and run are both required")
	}
	return c.deliver(ctx, args.RunRef, args.Submission)
}

func (c *Conductor) deliver(ctx context.Context, run protocol.RunRef, work hold.Submission) (any, error) {
	// Finished work is worth delivering even if the client is leaving.
	ctx, cancel := lease.Grace(ctx, claimGrace)
	defer cancel()
	held, err := lease.Insist(ctx, func() (*protocol.GetOrderResponse, error) {
		return c.desk.cfg.Client.GetOrder(ctx, protocol.ContactRequest{RunRef: run})
	})
	if err != nil {
		return nil, explain(err)
	}
	req, err := work.Request(run)
	if held.Lease.Claimed { // for a run that is over, the hub answers a repeat and refuses all else
		err = cmp.Or(work.Fits(held.Order), err)
	}
	if err != nil {
		return nil, err
	}
	if held.Lease.Claimed {
		if err := worktree.Save(ctx, held.Order, c.desk.log); err != nil {
			return nil, err
		}
	}
	resp, err := c.Submit(ctx, req)
	if err != nil {
		return nil, err
	}
	return hold.VerdictOf(resp), nil
}
