package main

import (
	"bytes"
	"context"
	"sync"

	"owenwork/internal/protocol"
)

// workers is how many work at once where throughput is measured.
const workers = 64

// A hub is a running `hub serve`, and an admin's access to it.
type hub struct {
	endpoint protocol.Endpoint
	pid      int
	stop     func()
}

// serve starts a hub that has the given steps as the workflow w. Stopping it drops its database.
func (l *lab) serve(db database, steps string) *hub {
	code := firstLine(bytes.NewReader(output(l.owenwork(l.root, "hub", "invite", "bench", "--role", "admin", "--db", db.name))))
	cmd := l.owenwork(l.root, "hub", "serve", "--listen", "127.0.0.1:0", "--db", db.name)
	stdout := must(cmd.StdoutPipe())
	stop := background(cmd)
	h := &hub{endpoint: protocol.Endpoint{Origin: firstLine(stdout)}, pid: cmd.Process.Pid, stop: func() {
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

// enrol returns the same hub as a new agent sees it, with a token of its own.
func (h *hub) enrol() *hub {
	ctx, admin := context.Background(), h.connect()
	defer admin.Close()
	code := must(admin.Invite(ctx, protocol.InviteRequest{Name: protocol.NewID("box")})).Code
	return &hub{endpoint: protocol.Endpoint{Origin: h.endpoint.Origin, Token: must(admin.Redeem(ctx, protocol.RedeemRequest{Code: code})).Token}}
}

func (h *hub) publish(yaml string) {
	client := h.connect()
	defer client.Close()
	if published := must(client.Publish(context.Background(), protocol.PublishRequest{YAML: yaml})); !published.OK {
		panic(published.Error)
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
