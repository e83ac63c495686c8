// Package mcpserver serves tools to one MCP client over a pair of streams.
package mcpserver

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"owenwork/internal/protocol"
)

// A Server is a named set of tools.
type Server struct {
	Name, Version string
	Tools         []Tool
}

// A Tool is something that a model can call.
type Tool struct {
	Name, Description string
	// Schema is the JSON Schema of the arguments. It is for the model: Run does the checking.
	Schema   string
	ReadOnly bool
	// Run returns a value for the model to read as JSON, or an error that it reads as {"error": TEXT}.
	// Its context ends when the client cancels the call or the server begins to stop.
	Run func(context.Context, Call) (any, error)
}

// A Call is one use of a [Tool].
type Call struct{ request *mcp.CallToolRequest }

// Decode reads the call's arguments into a struct.
func (c Call) Decode(into any) error {
	if len(c.request.Params.Arguments) == 0 {
		return nil
	}
	if err := json.Unmarshal(c.request.Params.Arguments, into); err != nil {
		return fmt.Errorf("the arguments do not fit the tool's schema: %w", err)
	}
	return nil
}

// Progress tells a client that asked for it that the call goes on. done must rise each time.
func (c Call) Progress(ctx context.Context, done float64, message string) {
	if token := c.request.Params.GetProgressToken(); token != nil {
		// If the client has gone, the end of its input says so.
		_ = c.request.Session.NotifyProgress(ctx, &mcp.ProgressNotificationParams{ProgressToken: token, Progress: done, Message: message})
	}
}

// Serve answers requests until in or ctx ends, and then those that are in flight.
// Nothing else may write to out.
func (s Server) Serve(ctx context.Context, in io.Reader, out io.Writer) error {
	// By default a write to a client that has died would kill us before we could tidy up.
	brokenPipe := make(chan os.Signal, 1)
	signal.Notify(brokenPipe, syscall.SIGPIPE)
	defer signal.Stop(brokenPipe)

	stopping, stop := context.WithCancel(ctx)
	defer stop()
	server := mcp.NewServer(&mcp.Implementation{Name: s.Name, Version: s.Version},
		&mcp.ServerOptions{Capabilities: &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{}}})
	for _, tool := range s.Tools {
		server.AddTool(tool.describe(), tool.handler(stopping))
	}
	w := newWire(out)
	go func() {
		defer stop()
		w.feed(stopping, in)
	}()
	context.AfterFunc(stopping, w.end)
	return server.Run(context.WithoutCancel(ctx), &mcp.IOTransport{Reader: w.requests, Writer: w, MaxLineLength: 2 * protocol.MaxRequest})
}

func (t Tool) describe() *mcp.Tool {
	return &mcp.Tool{
		Name:        t.Name,
		Description: t.Description,
		InputSchema: json.RawMessage(t.Schema),
		// Without this Claude Code hides the tool until the model searches for it.
		Meta: mcp.Meta{"anthropic/alwaysLoad": true},
		// Without these Codex refuses the tool when there is nobody to approve it.
		Annotations: &mcp.ToolAnnotations{ReadOnlyHint: t.ReadOnly, DestructiveHint: new(false), OpenWorldHint: new(false)},
	}
}

func (t Tool) handler(stopping context.Context) mcp.ToolHandler {
	return func(ctx context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(stopping, cancel)()
		result, failure := t.Run(ctx, Call{request})
		if failure != nil {
			result = map[string]string{"error": failure.Error()}
		}
		text, err := protocol.Marshal(result)
		if err != nil {
			return nil, err
		}
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: string(text)}}, IsError: failure != nil}, nil
	}
}
