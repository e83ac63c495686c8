package main

import (
	"bytes"
	"context"
	"encoding/json"
	"sync"

	"owenwork/internal/protocol"
)

// workers is how many work at once where throughput is measured.
const workers = 64

// A hub is a running `hub serve`, and an admin's access to it.
type hub struct {
	endpoint protocol.Endpoint
	stop     func()
}

// serve starts a hub that has the given steps as the workflow w. Stopping it drops its database.
func (l *lab) serve(db database, steps string) *hub {
	code := firstLine(bytes.NewReader(output(l.owenwork(l.root, "hub", "invite", "bench", "--role", "admin", "--db", db.name))))
	cmd := l.owenwork(l.root, "hub", "serve", "--listen", "127.0.0.1:0", "--db", db.name)
	stdout := must(cmd.StdoutPipe())
	stop := background(cmd)
	h := &hub{endpoint: protocol.Endpoint{Origin: firstLine(stdout)}, stop: func() {
		stop()
		db.drop()
	}}
	client := h.connect()
	defer client.Close()
	h.endpoint.Token = must(client.Redeem(context.Background(), protocol.RedeemRequest{Code: code})).Token
	h.publish("name: w\nsteps:\n" + steps)
	return h
}

func (h *hub) connect() *protocol.Client {
	return must(protocol.NewClient(func() (protocol.Endpoint, error) { return h.endpoint, nil }))
}

// enrol returns a client with an agent's token of its own.
func (h *hub) enrol() *protocol.Client {
	ctx, admin := context.Background(), h.connect()
	defer admin.Close()
	code := must(admin.Invite(ctx, protocol.InviteRequest{Name: protocol.NewID("box")})).Code
	agent := hub{endpoint: protocol.Endpoint{Origin: h.endpoint.Origin, Token: must(admin.Redeem(ctx, protocol.RedeemRequest{Code: code})).Token}}
	return agent.connect()
}

func (h *hub) publish(yaml string) {
	client := h.connect()
	defer client.Close()
	if published := must(client.Publish(context.Background(), protocol.PublishRequest{YAML: yaml})); !published.OK {
		panic(published.Error)
	}
}

// A crew is no-op workers at a hub, and as many clients to start instances for them.
type crew struct {
	workflow string
	starters []*protocol.Client
	// unfinished counts the instances whose last step has not been acknowledged.
	unfinished sync.WaitGroup
	dismiss    func()
}

// hire starts n workers for a workflow that ends with the step last. They pay any collection with members.
func (h *hub) hire(n int, workflow, last string, members []json.RawMessage) *crew {
	c := &crew{workflow: workflow}
	ctx, cancel := context.WithCancel(context.Background())
	var working sync.WaitGroup
	for range n {
		c.starters = append(c.starters, h.connect())
		client := h.enrol()
		working.Go(func() { c.work(ctx, client, last, members) })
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

// work makes a runner's calls, and runs nothing.
func (c *crew) work(ctx context.Context, client *protocol.Client, last string, members []json.RawMessage) {
	defer client.Close()
	holder := &protocol.Holder{Kind: protocol.HolderExec, ID: protocol.NewID("")}
	receipt := must(json.Marshal(protocol.Receipt{Kind: protocol.ReceiptKind, Command: "true", ExitCode: new(0)}))
	// The last answers may still be on their way when the crew is dismissed.
	steady := context.WithoutCancel(ctx)
	must(client.Presence(steady, protocol.PresenceRequest{Name: holder.ID}))
	must(client.Bundle(steady, c.workflow, ""))
	for {
		next, err := client.WhatsNext(ctx, protocol.WhatsNextRequest{Claim: true, WaitMs: 60_000, RequestID: protocol.NewID("")})
		if ctx.Err() != nil {
			return
		}
		for _, handout := range must(next, err).Orders {
			run := protocol.RunRef{Workflow: handout.Workflow, Run: handout.Run}
			owed := must(client.GetOrder(steady, protocol.ContactRequest{RunRef: run, Holder: holder})).Order.Owes[0]
			req := protocol.SubmitRequest{RunRef: run, Path: owed.Path, Value: receipt, Holder: holder}
			if owed.Collection {
				req.Members = members
			}
			if response := must(client.Submit(steady, req)); response.Outcome != protocol.Green {
				panic(response.Text)
			}
			if handout.Step == last {
				c.unfinished.Done()
			}
		}
	}
}

// spread calls fn n times, from up to so many workers.
func spread(n, workers int, fn func(worker int)) {
	var wg sync.WaitGroup
	for worker := range min(n, workers) {
		wg.Go(func() {
			for i := worker; i < n; i += workers {
				fn(worker)
			}
		})
	}
	wg.Wait()
}
