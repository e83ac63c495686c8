package agents

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
)

// A turn is a request to a model, whichever CLI made it.
type turn struct {
	model string
	// prompts are the messages that owenwork wrote, and results what tools have answered since the last of them.
	prompts, results []string
	tools            []tool
}

func (t *turn) hear(text string) {
	if strings.Contains(text, "Give your answer") {
		t.prompts, t.results = append(t.prompts, text), nil
	}
}

func (t turn) step(name string) bool {
	return strings.Contains(t.prompts[0], fmt.Sprintf("the step %q", name))
}

// An act is a model's reply. One of its fields is set, or path and text.
type act struct {
	answer, shell string
	path, text    string
	status        int
}

// A model keeps the turns that it was sent.
type model struct {
	mu     sync.Mutex
	turns  []turn
	script func(turn) act
}

func (m *model) reply(t turn) act {
	m.mu.Lock()
	m.turns = append(m.turns, t)
	m.mu.Unlock()
	return m.script(t)
}

func (m *model) sent() []turn {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.turns
}

func encode(fields ...string) string {
	object := map[string]string{}
	for i := 0; i < len(fields); i += 2 {
		object[fields[i]] = fields[i+1]
	}
	text, _ := json.Marshal(object)
	return string(text)
}

// provide puts the CLIs on the machine's PATH, and has one of them talk to a model that follows script.
// Each response costs 1,050 tokens.
func (m *machine) provide(cli string, script func(turn) act) *model {
	m.env = append(m.env, "PATH="+filepath.Join(m.clis, "node_modules", ".bin")+":"+os.Getenv("PATH"))
	model := &model{script: script}
	map[string]func(func(turn) act){"claude": m.provideClaude, "codex": m.provideCodex, "gemini": m.provideGemini}[cli](model.reply)
	return model
}

func (m *machine) provideClaude(reply func(turn) act) {
	m.env = append(m.env, m.claudeModel(func(req *request) move {
		t := turn{model: req.Model, tools: req.Tools}
		for _, message := range req.Messages {
			var text string
			var blocks []struct {
				Type, Text string
				Content    json.RawMessage
			}
			if json.Unmarshal(message.Content, &text) != nil {
				m.check(json.Unmarshal(message.Content, &blocks))
			}
			t.hear(text)
			for _, block := range blocks {
				if t.hear(block.Text); block.Type == "tool_result" {
					t.results = append(t.results, string(block.Content))
				}
			}
		}
		switch a := reply(t); {
		case a.status != 0:
			return move{refusal, fmt.Sprint(a.status)}
		case a.answer != "":
			return move{"StructuredOutput", a.answer}
		case a.shell != "":
			return move{"Bash", encode("command", a.shell)}
		case a.path != "":
			return move{"Write", encode("file_path", a.path, "content", a.text)}
		}
		return move{}
	})...)
}

func (m *machine) serve(pattern string, handler http.HandlerFunc) (url string) {
	routes := http.NewServeMux()
	routes.Handle(pattern, handler)
	server := httptest.NewServer(routes)
	m.Cleanup(server.Close)
	return server.URL
}

func (m *machine) provideCodex(reply func(turn) act) {
	var replies atomic.Int64
	url := m.serve("POST /v1/responses", func(w http.ResponseWriter, r *http.Request) {
		var req struct {
			Model string
			Input []struct {
				Type    string
				Content []struct{ Text string }
				Output  json.RawMessage
			}
		}
		if json.NewDecoder(r.Body).Decode(&req) != nil {
			return // the CLI was stopped
		}
		t := turn{model: req.Model}
		for _, item := range req.Input {
			for _, part := range item.Content {
				t.hear(part.Text)
			}
			if item.Type == "function_call_output" {
				t.results = append(t.results, string(item.Output))
			}
		}
		a, id := reply(t), replies.Add(1)
		if a.path != "" {
			a.shell = fmt.Sprintf("printf %%s '%s' > '%s'", a.text, a.path)
		}
		item := fmt.Sprintf(`{"type":"message","role":"assistant","content":[%s]}`, encode("type", "output_text", "text", a.answer))
		if a.shell != "" {
			item = encode("type", "function_call", "call_id", fmt.Sprint("call_", id), "name", "exec_command", "arguments", encode("cmd", a.shell))
		} else if a.status != 0 {
			refuse(w, fmt.Sprint(a.status))
			return
		}
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprintf(w, "event: response.output_item.done\ndata: "+`{"type":"response.output_item.done","item":%s}`+"\n\n", item)
		fmt.Fprintf(w, "event: response.completed\ndata: "+
			`{"type":"response.completed","response":{"id":"resp_%d","usage":{"input_tokens":1000,"output_tokens":50,"total_tokens":1050}}}`+"\n\n", id)
	})
	home := m.TempDir()
	m.env = append(m.env, "CODEX_HOME="+home, "MOCK_API_KEY=dummy")
	m.check(os.WriteFile(filepath.Join(home, "config.toml"), fmt.Appendf(nil, `model_provider = "mock"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
features.plugins = false
features.apps = false
# Its sandbox puts an empty .git in each writable root, and leaves that there if it is stopped.
sandbox_workspace_write.exclude_slash_tmp = true
[model_providers.mock]
name = "mock"
base_url = "%s/v1"
env_key = "MOCK_API_KEY"
wire_api = "responses"
request_max_retries = 0
stream_max_retries = 0
`, url), 0o600))
}

func (m *machine) provideGemini(reply func(turn) act) {
	url := m.serve("POST /v1beta/models/{call}", func(w http.ResponseWriter, r *http.Request) {
		var req struct {
			Contents []struct {
				Parts []struct {
					Text             string
					FunctionResponse json.RawMessage
				}
			}
		}
		if json.NewDecoder(r.Body).Decode(&req) != nil {
			return // the CLI was stopped
		}
		var t turn
		t.model, _, _ = strings.Cut(r.PathValue("call"), ":")
		for _, content := range req.Contents {
			for _, part := range content.Parts {
				if t.hear(part.Text); part.FunctionResponse != nil {
					t.results = append(t.results, string(part.FunctionResponse))
				}
			}
		}
		part := `{"text":"Done."}`
		if a := reply(t); a.path != "" {
			part = fmt.Sprintf(`{"functionCall":{"name":"write_file","args":%s}}`, encode("file_path", a.path, "content", a.text))
		}
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprintf(w, `data: {"candidates":[{"content":{"role":"model","parts":[%s]},"finishReason":"STOP"}]}`+"\n\n", part)
	})
	home := m.TempDir()
	m.env = append(m.env, "GEMINI_CLI_HOME="+home, "GOOGLE_GEMINI_BASE_URL="+url, "GEMINI_API_KEY=dummy", "GEMINI_TELEMETRY_ENABLED=false")
	m.check(os.Mkdir(filepath.Join(home, ".gemini"), 0o700))
	m.check(os.WriteFile(filepath.Join(home, ".gemini", "settings.json"), []byte(`{"security": {"auth": {"selectedType": "gemini-api-key"}},
"privacy": {"usageStatisticsEnabled": false}, "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false}}`), 0o600))
}
