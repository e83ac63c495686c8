package agents

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"sync/atomic"
)

// A request is what Claude Code sends its model. Text is left as JSON, in which a test can still search.
type request struct {
	Model    string
	System   json.RawMessage
	Tools    []tool
	Messages []struct {
		Role    string
		Content json.RawMessage
	}
}

type tool struct {
	Name     string
	Deferred bool `json:"defer_loading"`
}

// results returns what tools have answered so far.
func (r *request) results() (results []string) {
	for _, message := range r.Messages {
		var blocks []struct {
			Type    string
			Content json.RawMessage
		}
		_ = json.Unmarshal(message.Content, &blocks) // or else it is a string
		for _, block := range blocks {
			if block.Type == "tool_result" {
				results = append(results, string(block.Content))
			}
		}
	}
	return results
}

// A move is a model's reply: a call of a tool or, with none, the end of its turn.
type move struct{ tool, input string }

// claude returns Claude Code, set up to talk to a model that follows script.
// The model may call only tools that it was shown, as a real one could.
func (m *machine) claude(script func(*request) move, args ...string) *exec.Cmd {
	cmd := m.command(filepath.Join(m.clis, "node_modules", ".bin", "claude"), args...)
	cmd.Env = slices.Concat(cmd.Env, m.claudeModel(script))
	return cmd
}

// refusal, as the tool of a move, has the API answer with the status in its input.
const refusal = "refusal"

func refuse(w http.ResponseWriter, status string) {
	code, _ := strconv.Atoi(status)
	http.Error(w, `{"type":"error","error":{"type":"api_error","message":"made-up trouble"}}`, code)
}

// claudeModel serves a model, and returns the environment in which Claude Code uses it.
func (m *machine) claudeModel(script func(*request) move) []string {
	var replies atomic.Int64
	routes := http.NewServeMux()
	routes.HandleFunc("POST /v1/messages", func(w http.ResponseWriter, r *http.Request) {
		req := new(request)
		if err := json.NewDecoder(r.Body).Decode(req); err != nil {
			return // the CLI was stopped
		}
		next := script(req)
		if next.tool == refusal {
			refuse(w, next.input)
			return
		}
		if next.tool != "" && !slices.Contains(req.Tools, tool{Name: next.tool}) {
			m.Errorf("the model was not shown %s, only %v", next.tool, req.Tools)
		}
		stream(w, replies.Add(1), req.Model, next)
	})
	model := httptest.NewServer(routes)
	m.Cleanup(model.Close)

	return []string{
		"ANTHROPIC_BASE_URL=" + model.URL, "ANTHROPIC_API_KEY=dummy", "CLAUDE_CODE_MAX_RETRIES=0",
		"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "DISABLE_TELEMETRY=1", "DISABLE_ERROR_REPORTING=1", "DISABLE_AUTOUPDATER=1",
	}
}

func stream(w http.ResponseWriter, id int64, model string, next move) {
	block, delta, stop := `{"type":"text","text":""}`, `{"type":"text_delta","text":"Done."}`, "end_turn"
	if next.tool != "" {
		block = fmt.Sprintf(`{"type":"tool_use","id":"toolu_%d","name":%q,"input":{}}`, id, next.tool)
		delta, stop = fmt.Sprintf(`{"type":"input_json_delta","partial_json":%q}`, next.input), "tool_use"
	}
	w.Header().Set("Content-Type", "text/event-stream")
	event := func(kind, fields string, args ...any) {
		fmt.Fprintf(w, "event: %s\ndata: {\"type\":%[1]q%[2]s}\n\n", kind, fmt.Sprintf(fields, args...))
	}
	event("message_start", `,"message":{"id":"msg_%d","type":"message","role":"assistant","model":%q,"content":[],"usage":{"input_tokens":1000,"output_tokens":0}}`, id, model)
	event("content_block_start", `,"index":0,"content_block":%s`, block)
	event("content_block_delta", `,"index":0,"delta":%s`, delta)
	event("content_block_stop", `,"index":0`)
	event("message_delta", `,"delta":{"stop_reason":%q},"usage":{"output_tokens":50}`, stop)
	event("message_stop", "")
}
