package mcpserver

import (
	"bufio"
	"context"
	"errors"
	"io"
	"strings"
	"testing"

	"owenwork/internal/protocol"
)

const call = `{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"wait","_meta":{"progressToken":"p"}}}`

// A session is a client that is in the middle of a call to a tool which waits for its context.
type session struct {
	t       *testing.T
	in      *io.PipeWriter
	out     *bufio.Scanner
	stop    context.CancelFunc
	stopped chan error
}

func startWaiting(t *testing.T) *session {
	server := Server{Name: "test", Tools: []Tool{{Name: "wait", Schema: `{"type":"object"}`, Run: func(ctx context.Context, call Call) (any, error) {
		call.Progress(ctx, 1, "waiting")
		<-ctx.Done()
		return nil, errors.New("a < b")
	}}}}
	requests, in := io.Pipe()
	out, answers := io.Pipe()
	ctx, stop := context.WithCancel(t.Context())
	s := &session{t, in, bufio.NewScanner(out), stop, make(chan error, 1)}
	t.Cleanup(func() { _, _ = in.Close(), out.Close() })
	go func() { s.stopped <- server.Serve(ctx, requests, answers) }()

	s.send(`{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"t","version":"1"}}}`)
	s.want(`"protocolVersion":"2025-06-18"`)
	s.send(call)
	s.want(`"progressToken":"p"`)
	return s
}

func (s *session) send(line string) { _, _ = io.WriteString(s.in, line+"\n") }

func (s *session) want(fragment string) {
	s.t.Helper()
	if s.out.Scan(); !strings.Contains(s.out.Text(), fragment) {
		s.t.Fatalf("got %s, want %s in it", s.out.Text(), fragment)
	}
}

func TestACallInFlightIsAnsweredHoweverItEnds(t *testing.T) {
	for name, end := range map[string]func(*session){
		"end of input": func(s *session) { s.in.Close() },
		"stop":         func(s *session) { s.stop() },
		"cancellation": func(s *session) {
			s.send(`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":2}}`)
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := startWaiting(t)
			end(s)
			s.want(`"isError":true`)
			s.in.Close()
			if err := <-s.stopped; err != nil {
				t.Error(err)
			}
		})
	}
}

func TestAMalformedLineDoesNotEndTheSession(t *testing.T) {
	s := startWaiting(t)
	s.send(`{"jsonrpc":`)
	s.want(`"code":-32700`)
	s.send(`[]`)
	s.want(`"code":-32600`)
	s.send("\r\n" + `{"jsonrpc":"2.0","id":"x","method":"ping"}` + "\r")
	s.want(`"id":"x","result":{}`)
}

func TestALinePastTheLimitIsRefusedAloud(t *testing.T) {
	s := startWaiting(t)
	go s.send(strings.Repeat("x", protocol.MaxRequest+1))
	s.want("over the limit")
}
