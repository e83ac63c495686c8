package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"owenwork/internal/protocol"
)

const (
	workers = 64

	mapAndReduce = `  - {name: list, executor: command, command: "true", produces: ["item[]"]}
  - {name: each, executor: command, command: "true", consumes: ["item[$i]"], produces: ["item[$i].out"], parallel: 64}
  - {name: sum, executor: command, command: "true", consumes: ["item[*].out"], produces: [total]}
`
)

func fanOut(l *lab) []figure {
	m := l.medians(l.element(1_000), l.element(10_000), l.element(100_000))
	spread := slices.Max(m).Seconds() / slices.Min(m).Seconds()
	return []figure{{
		what:     "a map over 1,000, 10,000 and 100,000",
		measured: fmt.Sprintf("%s, %s, %s an element: %.2fx", millis(m[0]), millis(m[1]), millis(m[2]), spread),
		target:   "within 1.5x",
		holds:    spread <= 1.5,
	}}
}

// element times a map and its reduce on a new hub, from the start of the instance to its end, and divides by n.
func (l *lab) element(n int) func() time.Duration {
	return func() time.Duration {
		dir := l.project(mapAndReduce)
		output(l.owenwork(dir, "flow", "push", "w.yaml"))
		code := firstLine(bytes.NewReader(output(l.owenwork(dir, "hub", "invite", "bench", "--role", "operator"))))
		hub := l.owenwork(dir, "hub", "serve", "--listen", "127.0.0.1:0")
		stdout := must(hub.StdoutPipe())
		defer background(hub)()
		endpoint := enrol(firstLine(stdout), code)
		connect := func() *protocol.Client {
			return must(protocol.NewClient(func() (protocol.Endpoint, error) { return endpoint, nil }))
		}

		members := make([]json.RawMessage, n)
		for i := range members {
			members[i] = fmt.Appendf(nil, `{"n":%d}`, i)
		}
		ctx, finish := context.WithCancel(context.Background())
		defer finish()
		var wg sync.WaitGroup
		defer wg.Wait()
		for range workers {
			wg.Go(func() { work(ctx, connect(), members, finish) })
		}
		return timed(func() {
			must(connect().Start(context.Background(), protocol.StartRequest{Name: "w"}))
			<-ctx.Done()
		}) / time.Duration(n)
	}
}

func enrol(origin, code string) protocol.Endpoint {
	response, err := http.Post(origin+"/enroll/redeem", "application/json", strings.NewReader(fmt.Sprintf(`{"code":%q}`, code)))
	check(err)
	defer response.Body.Close()
	endpoint := protocol.Endpoint{Origin: origin}
	check(json.NewDecoder(response.Body).Decode(&endpoint))
	return endpoint
}

// work makes a runner's calls, and runs nothing. Whoever pays the reduce calls finish.
func work(ctx context.Context, client *protocol.Client, members []json.RawMessage, finish func()) {
	defer client.Close()
	holder := &protocol.Holder{Kind: protocol.HolderExec, ID: protocol.NewID("")}
	receipt := must(json.Marshal(protocol.Receipt{Kind: protocol.ReceiptKind, Command: "true", ExitCode: new(0)}))
	// The last answers may still be on their way when another worker finishes.
	steady := context.WithoutCancel(ctx)
	must(client.Presence(steady, protocol.PresenceRequest{Name: holder.ID}))
	must(client.Bundle(steady, "w", ""))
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
			if handout.Step == "sum" {
				finish()
			}
		}
	}
}
