package harness

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"time"
)

// statusOverloaded is Anthropic's answer when it is short of capacity.
const statusOverloaded = 529

// A claudeEvent is one line of stream-json, with the fields of all its types.
type claudeEvent struct {
	Type, Subtype string
	Session       string `json:"session_id"`
	Model         string
	Message       struct {
		ID      string
		Usage   claudeUsage
		Content []claudeBlock
	}

	RetryStatus int `json:"error_status"`
	RateLimit   struct {
		Status   string
		ResetsAt int64
	} `json:"rate_limit_info"`

	IsError   bool `json:"is_error"`
	APIStatus int  `json:"api_error_status"`
	Result    string
	Errors    []string
	Answer    json.RawMessage `json:"structured_output"`
	Cost      float64         `json:"total_cost_usd"`
	Usage     claudeUsage
	// ModelUsage, like Cost and unlike Usage, takes in subagents and the conversation's earlier runs.
	ModelUsage map[string]struct {
		InputTokens, OutputTokens, CacheReadInputTokens, CacheCreationInputTokens int64
	}
	Denials []struct {
		Tool  string    `json:"tool_name"`
		Input toolInput `json:"tool_input"`
	} `json:"permission_denials"`
}

type claudeUsage struct {
	Input      int64 `json:"input_tokens"`
	Output     int64 `json:"output_tokens"`
	CacheRead  int64 `json:"cache_read_input_tokens"`
	CacheWrite int64 `json:"cache_creation_input_tokens"`
}

func (u claudeUsage) usage() Usage {
	return Usage{InputTokens: u.Input + u.CacheWrite, CachedTokens: u.CacheRead, OutputTokens: u.Output}
}

type claudeBlock struct {
	Type, Text, Name string
	Input            toolInput
	IsError          bool `json:"is_error"`
	Content          string
}

// A toolInput holds what says most about a call of a built-in tool.
type toolInput struct {
	Command, Pattern, URL, Description string
	File                               string `json:"file_path"`
}

func (in toolInput) subject() string {
	return cmp.Or(in.Command, in.File, in.Pattern, in.URL, in.Description)
}

func (claude) poll(*transcript) {}

func (claude) read(t *transcript, line []byte) bool {
	var e claudeEvent
	_ = json.Unmarshal(line, &e) // a field of an unexpected type is skipped, and the rest is still read
	t.Conversation.ID = cmp.Or(e.Session, t.Conversation.ID)
	switch e.Type {
	case "system":
		e.readNotice(t)
	case "rate_limit_event":
		if e.RateLimit.Status == "rejected" {
			t.limit = &LimitError{Notice: "the account's usage limit"}
			if reset := time.Unix(e.RateLimit.ResetsAt, 0); reset.After(time.Now()) {
				t.limit.ResetAt = reset
			}
		}
	case "assistant", "user":
		e.readMessage(t)
	case "result":
		e.readResult(t)
	}
	return e.Type != ""
}

func (e *claudeEvent) readNotice(t *transcript) {
	switch e.Subtype {
	case "init":
		t.logf("Claude Code, model %s, conversation %s", e.Model, e.Session)
	case "api_retry":
		t.logf("the request failed (status %d); trying again", e.RetryStatus)
		t.limit = limitOf(e.RetryStatus)
	}
}

func limitOf(status int) *LimitError {
	if status != http.StatusTooManyRequests && status != statusOverloaded {
		return nil
	}
	return &LimitError{Notice: fmt.Sprint("status ", status)}
}

func (e *claudeEvent) readMessage(t *transcript) {
	// Each block of a response comes as an event of its own, with the same usage.
	if usage := e.Message.Usage.usage(); usage.Tokens() > 0 && !t.responses[e.Message.ID] {
		t.responses[e.Message.ID] = true
		t.limit, t.ended, t.Final = nil, false, false
		t.spend(t.Usage.Plus(usage))
	}
	for _, block := range e.Message.Content {
		switch {
		case block.Type == "text" && e.Type == "assistant":
			t.hear(block.Text)
		case block.Type == "tool_use":
			if t.note("> "+block.Name, block.Input.subject()); block.Name != "StructuredOutput" {
				t.goOn()
			}
		case block.IsError:
			t.note("!", block.Content)
			t.goOn()
		}
	}
}

// readResult reads the end of a turn. Background subagents cause several, and the last one counts.
func (e *claudeEvent) readResult(t *transcript) {
	t.ended, t.Final, t.failure = true, true, nil
	total := Usage{CostUSD: e.Cost}
	for _, m := range e.ModelUsage {
		total = total.Plus(claudeUsage{m.InputTokens, m.OutputTokens, m.CacheReadInputTokens, m.CacheCreationInputTokens}.usage())
	}
	spent := total.since(t.job.Resume.Usage)
	if len(e.ModelUsage) == 0 {
		spent = spent.Plus(e.Usage.usage())
	}
	t.spend(spent)

	for _, denial := range e.Denials {
		if subject := denial.Input.subject(); subject != "" {
			denial.Tool += "(" + subject + ")"
		}
		t.deny(denial.Tool)
	}
	if len(e.Answer) > 0 && e.Answer[0] == '{' {
		t.Output = e.Answer
	}
	t.lastWords = cmp.Or(strings.TrimSpace(e.Result), t.lastWords)
	switch {
	case !e.IsError:
	case e.Subtype == "error_max_budget_usd":
		t.failure = ErrOverBudget
	default:
		t.fail(cmp.Or(e.Result, strings.Join(e.Errors, "; "), e.Subtype))
		if t.limit == nil || t.limit.ResetAt.IsZero() {
			t.limit = limitOf(e.APIStatus)
		}
	}
}
