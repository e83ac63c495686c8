package mcpserver

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"owenwork/internal/protocol"
)

// A wire stands between the client and the SDK, which on its own would drop the
// answers in flight when its input ends, and hang up at the first malformed line.
type wire struct {
	requests *io.PipeReader
	forward  *io.PipeWriter

	mu         sync.Mutex
	out        io.Writer
	unanswered map[jsonrpc.ID]bool
	ending     bool
}

func newWire(out io.Writer) *wire {
	w := &wire{out: out, unanswered: map[jsonrpc.ID]bool{}}
	w.requests, w.forward = io.Pipe()
	return w
}

// feed passes the client's messages on until in ends.
func (w *wire) feed(ctx context.Context, in io.Reader) {
	lines := bufio.NewScanner(in)
	lines.Buffer(nil, protocol.MaxRequest)
	defer func() {
		if errors.Is(lines.Err(), bufio.ErrTooLong) {
			w.refuse(jsonrpc.CodeInvalidRequest, "the line is over the limit of 32 MiB for a request, so the session ends")
		}
	}()
	for lines.Scan() && ctx.Err() == nil {
		line := bytes.TrimSpace(lines.Bytes())
		if len(line) == 0 {
			continue
		}
		message, err := jsonrpc.DecodeMessage(line)
		switch {
		case !json.Valid(line):
			w.refuse(jsonrpc.CodeParseError, "the line is not JSON")
		case err != nil:
			w.refuse(jsonrpc.CodeInvalidRequest, "the line is not one JSON-RPC 2.0 message")
		default:
			w.note(message)
			_, _ = fmt.Fprintf(w.forward, "%s\n", line) // it fails only once the SDK has stopped
		}
	}
}

func (w *wire) refuse(code int, why string) {
	_, _ = fmt.Fprintf(w, `{"jsonrpc":"2.0","id":null,"error":{"code":%d,"message":%q}}`+"\n", code, why)
}

// note keeps count of the requests that the client expects an answer to.
func (w *wire) note(message jsonrpc.Message) {
	request, ok := message.(*jsonrpc.Request)
	switch {
	case !ok || request.Method == "subscriptions/listen": // that one lasts as long as the session
	case request.IsCall():
		w.update(func() { w.unanswered[request.ID] = true })
	case request.Method == "notifications/cancelled":
		var params struct{ RequestID any }
		_ = json.Unmarshal(request.Params, &params)
		if id, err := jsonrpc.MakeID(params.RequestID); err == nil {
			w.update(func() { delete(w.unanswered, id) })
		}
	}
}

// Write sends one whole message to the client.
func (w *wire) Write(line []byte) (n int, err error) {
	message, _ := jsonrpc.DecodeMessage(line)
	w.update(func() {
		n, err = w.out.Write(line)
		if response, ok := message.(*jsonrpc.Response); ok {
			delete(w.unanswered, response.ID)
		}
	})
	return n, err
}

// Close leaves the client's stream open, since it is not ours.
func (w *wire) Close() error { return nil }

// end lets the SDK see the end of its input, as soon as it has answered everything.
func (w *wire) end() { w.update(func() { w.ending = true }) }

func (w *wire) update(change func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if change(); w.ending && len(w.unanswered) == 0 {
		_ = w.forward.Close()
	}
}
