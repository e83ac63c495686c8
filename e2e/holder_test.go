package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"

	"owenwork/internal/protocol"
)

// A holder is a running `hold` or `proxy --mcp`, and the session at the other end of its input.
// It speaks line by line, so that it sees all that a client would.
type holder struct {
	*process
	stdin io.WriteCloser
	calls int
}

// claimForAgent claims the next agent order, as a conductor's proxy would.
func (h *servedHub) claimForAgent() protocol.RunRef {
	h.s.t.Helper()
	response, err := h.client().WhatsNext(h.s.t.Context(), protocol.WhatsNextRequest{Claim: true, Limit: 1, Kinds: []string{protocol.KindAgent}, WaitMs: patience.Milliseconds()})
	if check(h.s.t, err); len(response.Orders) != 1 {
		h.s.t.Fatal("no order is on offer")
	}
	return response.Orders[0].Ref()
}

func (h *servedHub) hold(order protocol.RunRef, flags ...string) *holder {
	h.s.t.Helper()
	return h.s.startHolder(slices.Concat([]string{"hold", "--order", order.String(), "--origin", h.origin}, flags)...)
}

func (s *sandbox) startHolder(args ...string) *holder {
	s.t.Helper()
	p := s.command(args...)
	stdin, err := p.cmd.StdinPipe()
	check(s.t, err)
	return &holder{process: p.start(), stdin: stdin}
}

// wantHeld checks, without renewing it, whether the hub has a lease on order.
func (h *servedHub) wantHeld(order protocol.RunRef, want bool) {
	h.s.t.Helper()
	status, err := h.client().Status(h.s.t.Context(), order.Workflow)
	check(h.s.t, err)
	held := false
	for _, run := range status.InFlight {
		held = held || run.Run == order.Run
	}
	if held != want {
		h.s.t.Fatalf("%s is held: %t, want %t", order.Run, held, want)
	}
}

func (c *holder) send(line string) {
	c.s.t.Helper()
	_, err := io.WriteString(c.stdin, line+"\n")
	check(c.s.t, err)
}

// request sends a JSON-RPC request, and returns its id.
func (c *holder) request(method, params string) int {
	c.s.t.Helper()
	c.calls++
	c.send(fmt.Sprintf(`{"jsonrpc": "2.0", "id": %d, "method": %q, "params": %s}`, c.calls, method, params))
	return c.calls
}

func (c *holder) initialize() *holder {
	c.s.t.Helper()
	c.answer(c.request("initialize", `{"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}`))
	c.send(`{"jsonrpc": "2.0", "method": "notifications/initialized"}`)
	return c
}

// answer waits for the response to a request.
func (c *holder) answer(id int) string {
	c.s.t.Helper()
	return c.says(fmt.Sprintf(`^\{"jsonrpc":"2.0","id":%d,.*\n`, id))
}

func (c *holder) begin(tool, arguments string) int {
	c.s.t.Helper()
	return c.request("tools/call", fmt.Sprintf(`{"name": %q, "arguments": %s}`, tool, arguments))
}

// result waits for what a tool returns.
func (c *holder) result(id int) string {
	c.s.t.Helper()
	var response struct {
		Result struct {
			Content []struct{ Text string }
			IsError bool
		}
	}
	check(c.s.t, json.Unmarshal([]byte(c.answer(id)), &response))
	if len(response.Result.Content) != 1 {
		c.s.t.Fatalf("the answer is %s", c.answer(id))
	}
	text := response.Result.Content[0].Text
	if response.Result.IsError != strings.HasPrefix(text, `{"error":`) {
		c.s.t.Errorf("isError is %t for %s", response.Result.IsError, text)
	}
	return text
}

// wantResult checks that what a tool returned has each fragment.
func (c *holder) wantResult(id int, fragments ...string) {
	c.s.t.Helper()
	text := c.result(id)
	for _, fragment := range fragments {
		if !strings.Contains(text, fragment) {
			c.s.t.Fatalf("the result is %s, want %s in it", text, fragment)
		}
	}
}

func (c *holder) call(tool, arguments string, fragments ...string) {
	c.s.t.Helper()
	c.wantResult(c.begin(tool, arguments), fragments...)
}

// hangUp ends the session, and checks the exit code and that stdout had only JSON-RPC.
func (c *holder) hangUp(code int) {
	c.s.t.Helper()
	_ = c.stdin.Close() // Wait closes it too
	c.exits(code)
	for line := range strings.Lines(c.stdout.String()) {
		if !json.Valid([]byte(line)) || !strings.HasPrefix(line, `{"jsonrpc":"2.0",`) {
			c.s.t.Errorf("stdout has %q", line)
		}
	}
}
