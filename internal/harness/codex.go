package harness

import (
	"cmp"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"strings"
)

// codex is the dialect of the Codex CLI.
type codex struct{ in Integration }

// prepare does not use --output-schema. Codex sends that to the API as a strict schema,
// which must require every property and allow no other, and few schemas do.
func (c codex) prepare(job *Job) ([]string, error) {
	args := []string{"exec", "--json", "--skip-git-repo-check", "--sandbox", cmp.Or(c.in.Sandbox, "workspace-write"), "-c", `approval_policy="never"`}
	if model := c.in.model(job.Model); model != "" {
		args = append(args, "--model", model)
	}
	args = append(args, c.in.Args...)
	if job.Resume.ID != "" {
		args = append(args, "resume", job.Resume.ID)
	}
	job.Prompt += "\nGive your answer as your final message: that JSON object and nothing else.\n"
	return append(args, "-"), nil
}

// A codexEvent is one line of exec --json, with the fields of all its types.
type codexEvent struct {
	Type, Message string
	Thread        string `json:"thread_id"`
	Usage         codexUsage
	Error         struct{ Message string }
	Item          struct {
		Type, Status, Text, Message, Command, Server, Tool string
		Changes                                            []struct{ Path string }
		Error                                              struct{ Message string }
	}
}

// A codexUsage is a conversation's total. Its Input takes in Cached.
type codexUsage struct {
	Input  int64 `json:"input_tokens"`
	Cached int64 `json:"cached_input_tokens"`
	Output int64 `json:"output_tokens"`
}

func (u codexUsage) record(t *transcript) {
	total := Usage{InputTokens: u.Input - u.Cached, CachedTokens: u.Cached, OutputTokens: u.Output}
	if spent := total.since(t.job.Resume.Usage); spent.Tokens() > t.Usage.Tokens() {
		t.spend(spent)
	}
}

func (c codex) read(t *transcript, line []byte) bool {
	var e codexEvent
	_ = json.Unmarshal(line, &e) // a field of an unexpected type is skipped, and the rest is still read
	c.poll(t)
	if e.Item.Status != "" { // which only the use of a tool has
		t.goOn()
	}
	switch item := e.Item; e.Type + " " + item.Type {
	case "thread.started ":
		t.Conversation.ID = e.Thread
		t.logf("Codex, conversation %s", e.Thread)
	case "turn.completed ":
		t.ended, t.Final = true, true
		e.Usage.record(t)
	case "turn.failed ":
		t.ended = true
		t.fail(e.Error.Message)
	case "error ", "item.completed error": // only a warning, unless the turn then fails
		t.note("!", cmp.Or(e.Message, item.Message))
	case "item.completed agent_message":
		t.hear(item.Text)
	case "item.started command_execution":
		t.note(">", item.Command)
	case "item.completed file_change":
		for _, change := range item.Changes {
			t.note("> edit", change.Path)
		}
	case "item.completed mcp_tool_call":
		tool := item.Server + "." + item.Tool
		t.note("> "+tool, item.Error.Message)
		if strings.Contains(item.Error.Message, "requires approval") {
			t.deny(tool)
		}
	}
	return e.Type != ""
}

// A rollout is the file in which Codex records a conversation. Its events give usage only once a turn
// has succeeded, so this is the only way to stop an agent at its budget, or to count a turn that failed.
type rollout struct {
	path   string
	offset int64
	lines  lines
}

func (codex) poll(t *transcript) {
	r := &t.rollout
	if r.path == "" && t.Conversation.ID != "" {
		home := cmp.Or(os.Getenv("CODEX_HOME"), filepath.Join(os.Getenv("HOME"), ".codex"))
		if found, _ := filepath.Glob(filepath.Join(home, "sessions", "*", "*", "*", "rollout-*"+t.Conversation.ID+".jsonl")); found != nil {
			r.path = found[0]
		}
	}
	file, err := os.Open(r.path)
	if err != nil {
		return
	}
	defer file.Close()
	r.lines.each = func(line []byte) {
		var record struct {
			Payload struct {
				Info struct {
					Total codexUsage `json:"total_token_usage"`
				}
			}
		}
		_ = json.Unmarshal(line, &record) // most records are about other things
		record.Payload.Info.Total.record(t)
	}
	n, _ := io.Copy(&r.lines, io.NewSectionReader(file, r.offset, 1<<62)) // what is missed is read next time
	r.offset += n
	t.Final = true // however the turn ends, this has what it spent
}
