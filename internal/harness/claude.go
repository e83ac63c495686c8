package harness

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// claude is the dialect of Claude Code.
type claude struct{ in Integration }

// A bag holds the fields of x.claude-code that mean something outside a subagent's file.
type bag struct {
	Tools, AllowedTools, DisallowedTools toolList
	Model, PermissionMode, InitialPrompt string
	MaxTurns                             int
	Effort                               any
	MCPServers                           json.RawMessage
	Hooks                                json.RawMessage
}

// fileTools would reach every file if they were allowed by name.
var fileTools = []string{"Read", "Glob", "Grep", "Edit", "Write", "NotebookEdit"}

func (c claude) prepare(job *Job) ([]string, error) {
	var b bag
	if job.ClaudeCode != nil {
		if err := json.Unmarshal(job.ClaudeCode, &b); err != nil {
			return nil, fmt.Errorf("x.claude-code: %w; run `owenwork lint` on the workflow", err)
		}
	}
	servers := b.servers()

	// Reading the working directory needs no rule. One that begins with a single / is relative to it.
	allowed := slices.Concat([]string{"Edit(/**)"}, c.in.AllowedTools, job.AllowedTools, b.AllowedTools,
		slices.DeleteFunc(slices.Clone(b.Tools), func(tool string) bool { return slices.Contains(fileTools, tool) }))
	for _, name := range slices.Sorted(maps.Keys(servers)) {
		allowed = append(allowed, "mcp__"+name)
	}
	// The local hub's store and token are in .owenwork, and so may the run directory be.
	denied := slices.Concat([]string{"Edit(/.owenwork/**)", "Read(/.owenwork/**/hub.json)"}, job.DeniedTools, b.DisallowedTools)

	// A repository's own settings could run hooks and allow tools, and an earlier agent may have written them.
	args := []string{"-p", "--output-format", "stream-json", "--verbose", "--setting-sources", "user", "--strict-mcp-config"}
	flag := func(name string, values ...string) {
		if len(values) > 0 && values[0] != "" {
			args = append(append(args, name), values...)
		}
	}
	flag("--permission-mode", cmp.Or(b.PermissionMode, "dontAsk"))
	flag("--allowedTools", allowed...)
	flag("--disallowedTools", denied...)
	flag("--add-dir", job.Dir)
	flag("--json-schema", outline(job.Schema))
	flag("--resume", job.Resume.ID)
	if model := c.in.model(cmp.Or(job.Model, b.Model)); model != "inherit" {
		flag("--model", model)
	}
	if b.Tools != nil {
		args = append(args, "--tools", strings.Join(b.Tools.names(), ","))
	}
	if b.MaxTurns > 0 {
		flag("--max-turns", strconv.Itoa(b.MaxTurns))
	}
	if effort, ok := b.Effort.(string); ok {
		flag("--effort", effort)
	}
	if len(servers) > 0 {
		flag("--mcp-config", object("mcpServers", servers))
	}
	if b.Hooks != nil {
		flag("--settings", object("hooks", b.Hooks))
	}
	if job.Budget.USD > 0 {
		flag("--max-budget-usd", strconv.FormatFloat(job.Budget.USD, 'f', -1, 64))
	}

	if b.InitialPrompt != "" && job.Resume.ID == "" {
		job.Prompt = b.InitialPrompt + "\n\n" + job.Prompt
	}
	job.Prompt += "\nGive your answer by calling the StructuredOutput tool with that JSON object.\n"
	return append(args, c.in.Args...), nil
}

// servers returns the servers that the bag defines, in a map or in a list of maps.
func (b bag) servers() map[string]json.RawMessage {
	list := []json.RawMessage{b.MCPServers}
	if len(b.MCPServers) > 0 && b.MCPServers[0] == '[' {
		list = nil
		_ = json.Unmarshal(b.MCPServers, &list) // it was decoded once already
	}
	servers := map[string]json.RawMessage{}
	for _, entry := range list {
		_ = json.Unmarshal(entry, &servers) // a bare name defines nothing
	}
	return servers
}

// outline returns the top level of a schema. The whole is in the prompt and is checked by
// the caller: the CLI's validator knows one draft, and the API refuses some keywords.
func outline(schema json.RawMessage) string {
	top := struct {
		Type       string `json:"type"`
		Properties map[string]struct {
			Type        json.RawMessage `json:"type,omitempty"`
			Description string          `json:"description,omitempty"`
		} `json:"properties,omitempty"`
	}{}
	_ = json.Unmarshal(schema, &top) // what cannot be read is left out
	top.Type = "object"
	text, _ := json.Marshal(top)
	return string(text)
}

func object(key string, value any) string {
	text, _ := json.Marshal(map[string]any{key: value}) // it came from JSON
	return string(text)
}

// A toolList is written as a list, or as a string such as "Read, Agent(a, b)".
type toolList []string

func (l *toolList) UnmarshalJSON(data []byte) error {
	var text string
	if json.Unmarshal(data, &text) != nil {
		return json.Unmarshal(data, (*[]string)(l))
	}
	*l = SplitTools(text)
	return nil
}

// names returns the built-in tools that the rules are about.
func (l toolList) names() (names []string) {
	for _, rule := range l {
		if name, _, _ := strings.Cut(rule, "("); !strings.HasPrefix(name, "mcp__") && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// SplitTools returns the rules in a string such as "Read, Agent(a, b)".
func SplitTools(text string) []string {
	rules := []string{}
	depth, start := 0, 0
	for i, r := range text {
		switch {
		case r == '(':
			depth++
		case r == ')':
			depth--
		case r == ',' && depth <= 0:
			rules, start = append(rules, strings.TrimSpace(text[start:i])), i+1
		}
	}
	rules = append(rules, strings.TrimSpace(text[start:]))
	return slices.DeleteFunc(rules, func(rule string) bool { return rule == "" })
}
