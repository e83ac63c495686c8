package agentfile

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"owenwork/internal/protocol"
	"owenwork/internal/workflow"
)

// BagKey is the key of a step's x that holds the fields of its agent file.
const BagKey = "claude-code"

// A Severity says whether a [Finding] keeps a file from being written.
type Severity string

// The severities.
const (
	Error   Severity = "error"
	Warning Severity = "warning"
)

// A Finding is something wrong with a step's bag. With no Field, it is about the whole of it.
type Finding struct {
	Severity Severity `json:"severity"`
	Step     string   `json:"step,omitempty"`
	Field    string   `json:"field,omitempty"`
	Message  string   `json:"message"`
}

func (f Finding) String() string {
	if f.Step == "" {
		return f.Message
	}
	return fmt.Sprintf("step %s: %s: %s", f.Step, strings.TrimSuffix("x."+BagKey+"."+f.Field, "."), f.Message)
}

// A rule is what one field accepts.
type rule struct {
	want    string
	accepts func(any) bool
}

func rules() map[string]rule {
	text, flag, mapping := rule{"a string", is[string]}, rule{"true or false", is[bool]}, rule{"a map", is[map[string]any]}
	tools := rule{"a list of strings, or one string with commas", func(v any) bool { return is[string](v) || listOf(v, is[string]) }}
	return map[string]rule{
		"tools": tools, "allowedTools": tools, "disallowedTools": tools,
		"model": text, "isolation": text, "color": text, "initialPrompt": text,
		"background": flag, "omitClaudeMd": flag,
		"hooks": mapping, "experimental": mapping,
		"permissionMode": oneOf("default", "acceptEdits", "auto", "dontAsk", "plan", "bypassPermissions", "manual"),
		"memory":         oneOf("user", "project", "local"),
		"maxTurns":       {"an integer above 0", isCount},
		"effort":         {"a string or an integer above 0", func(v any) bool { return is[string](v) || isCount(v) }},
		"skills":         {"a list of strings", func(v any) bool { return listOf(v, is[string]) }},
		"mcpServers": {"a map of servers by name, or a list of such maps and of names", func(v any) bool {
			return is[map[string]any](v) || listOf(v, func(v any) bool { return is[string](v) || is[map[string]any](v) })
		}},
	}
}

func is[T any](v any) bool {
	_, ok := v.(T)
	return ok
}

func isCount(v any) bool {
	number, _ := v.(json.Number)
	n, err := number.Int64()
	return err == nil && n > 0
}

func listOf(v any, accepts func(any) bool) bool {
	list, ok := v.([]any)
	return ok && !slices.ContainsFunc(list, func(item any) bool { return !accepts(item) })
}

func oneOf(words ...string) rule {
	return rule{"one of " + strings.Join(words, ", "), func(v any) bool {
		word, _ := v.(string)
		return slices.Contains(words, word)
	}}
}

// bags returns what a step's x holds, by key.
func bags(step *protocol.BundleStep) (byKey map[string]any) {
	decoder := json.NewDecoder(bytes.NewReader(step.X))
	decoder.UseNumber()
	_ = decoder.Decode(&byKey) // an x that is absent, or no map, has none
	return byKey
}

// Lint returns what is wrong with a step's bag, by field.
func Lint(step *protocol.BundleStep) (findings []Finding) {
	report := func(severity Severity, field, format string, args ...any) {
		findings = append(findings, Finding{severity, step.Name, field, fmt.Sprintf(format, args...)})
	}
	all := bags(step)
	value, present := all[BagKey]
	for _, key := range slices.Sorted(maps.Keys(all)) {
		// Passing over it would give the agent every tool that its author meant to withhold.
		if _, near := workflow.Nearest(key, []string{BagKey}); near && !present {
			report(Error, "", "is misspelt as %q, so none of its fields would apply", key)
		}
	}
	bag, ok := value.(map[string]any)
	if present && !ok {
		report(Error, "", "must be a map, not %s; write {} for one with no fields", show(value))
	}
	rules := rules()
	for _, field := range slices.Sorted(maps.Keys(bag)) {
		switch rule, known := rules[field]; {
		case field == "name" || field == "description":
			report(Error, field, "is reserved, since it is generated for each order; remove it")
		case !known:
			hint := ""
			if near, ok := workflow.Nearest(field, slices.Sorted(maps.Keys(rules))); ok {
				hint = fmt.Sprintf("; did you mean %q?", near)
			}
			report(Warning, field, "is an unknown field, and is passed on as it is%s", hint)
		case !rule.accepts(bag[field]):
			report(Error, field, "must be %s, not %s", rule.want, show(bag[field]))
		case field == "model" && step.Model != "":
			report(Warning, field, "is ignored, since the step's own model wins; remove one of them")
		case field == "mcpServers" && slices.ContainsFunc(serverList(bag[field]), isOurs):
			report(Warning, field, "the entry %q is overwritten by the server that holds the order; rename it", serverName)
		case field == "disallowedTools" && slices.ContainsFunc(toolList(bag[field]), isVital):
			report(Error, field, "takes away a tool that the agent cannot finish without; leave it %s and %s", getOrderTool, submitTool)
		}
	}
	return findings
}

func isVital(tool any) bool {
	return slices.Contains([]any{"mcp__" + serverName, toolPrefix + "*", getOrderTool, submitTool}, tool)
}

func show(v any) string {
	text, _ := protocol.Marshal(v) // it came from JSON
	return fmt.Sprintf("%.60s", text)
}
