package main

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"sync"
	"time"

	"owenwork/internal/protocol"
)

// A crew is no-op runners at a hub, and clients to start instances for them.
type crew struct {
	workflow string
	// last is the workflow's last step.
	last string
	// members is what any collection is paid with.
	members []json.RawMessage

	starters []*protocol.Client
	// unfinished counts the instances whose last step has not been acknowledged.
	unfinished sync.WaitGroup
	dismiss    func()
}

// hire starts c's runners, each with so many workers.
func (h *hub) hire(c *crew, runners, each int) *crew {
	ctx, cancel := context.WithCancel(context.Background())
	var working sync.WaitGroup
	for range runners {
		agent := h.enrol()
		working.Go(func() { c.proxy(ctx, agent, each) })
	}
	for range runners * each {
		c.starters = append(c.starters, h.connect())
	}
	c.dismiss = func() {
		cancel()
		working.Wait()
		for _, client := range c.starters {
			client.Close()
		}
	}
	return c
}

// run starts n instances, and returns when they are done.
func (c *crew) run(n int) {
	c.unfinished.Add(n)
	c.start(c.workflow, n)
	c.unfinished.Wait()
}

func (c *crew) start(workflow string, n int) {
	spread(n, len(c.starters), func(worker int) {
		must(c.starters[worker].Start(context.Background(), protocol.StartRequest{Name: workflow, RequestID: protocol.NewID("")}))
	})
}

// proxy makes a proxy's calls: whenever some of its workers are idle, it has one claim out for them all.
func (c *crew) proxy(ctx context.Context, agent *hub, workers int) {
	client, orders, idle := agent.connect(), make(chan protocol.Handout), make(chan struct{}, workers)
	defer client.Close()
	var working sync.WaitGroup
	defer working.Wait()
	defer close(orders)
	for range workers {
		working.Go(func() { c.exec(agent.connect(), orders, idle) })
	}
	must(client.Presence(context.Background(), protocol.PresenceRequest{Name: protocol.NewID("")}))
	must(client.Bundle(context.Background(), c.workflow, ""))
	for room := workers; ; {
		for room == 0 || len(idle) > 0 {
			<-idle
			room++
		}
		next, err := client.WhatsNext(ctx, claim(room))
		if ctx.Err() != nil {
			return
		}
		for _, order := range must(next, err).Orders {
			orders <- order
			room--
		}
	}
}

func claim(limit int) protocol.WhatsNextRequest {
	return protocol.WhatsNextRequest{
		Claim: true, Limit: limit, Kinds: []string{protocol.KindCommand}, WaitMs: 25_000, RequestID: protocol.NewID(""),
	}
}

// exec makes an exec's calls, and runs nothing.
func (c *crew) exec(client *protocol.Client, orders <-chan protocol.Handout, idle chan<- struct{}) {
	defer client.Close()
	ctx, holder := context.Background(), &protocol.Holder{Kind: protocol.HolderExec, ID: protocol.NewID("")}
	noOutput := fmt.Sprintf("sha256:%x", sha256.Sum256(nil))
	for handout := range orders {
		run, now := protocol.RunRef{Workflow: handout.Workflow, Run: handout.Run}, protocol.At(time.Now())
		order := must(client.GetOrder(ctx, protocol.ContactRequest{RunRef: run, Holder: holder})).Order
		req := protocol.SubmitRequest{RunRef: run, Path: order.Owes[0].Path, Holder: holder, Value: must(json.Marshal(protocol.Receipt{
			Kind: protocol.ReceiptKind, Command: order.Command, ExitCode: new(0), OutputHash: noOutput, StartedAt: now, FinishedAt: now,
			Orchestrator: holder.ID, Workflow: run.Workflow, Run: run.Run, Step: order.Step,
		}))}
		if order.Owes[0].Collection {
			req.Members = c.members
		}
		if response := must(client.Submit(ctx, req)); response.Outcome != protocol.Green {
			panic(response.Text)
		}
		if handout.Step == c.last {
			c.unfinished.Done()
		}
		idle <- struct{}{}
	}
}
