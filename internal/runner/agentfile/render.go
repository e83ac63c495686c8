// Package agentfile writes the files that Claude Code loads as subagents. A stamped
// file is for one order: it mounts `hold --mcp` with that order's ids, which so never
// pass through a model.
package agentfile

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"owenwork/internal/harness"
	"owenwork/internal/protocol"
	"owenwork/internal/runner/hold"
)

const (
	serverName   = "owenwork"
	toolPrefix   = "mcp__" + serverName + "__"
	getOrderTool = toolPrefix + "get_order"
	submitTool   = toolPrefix + "submit"
	rejectTool   = toolPrefix + "reject"
	askTool      = toolPrefix + "ask"
)

// What a template has in place of the values that only an order supplies. A step may use them too.
const (
	orderToken     = "__OWENWORK_ORDER__"
	originToken    = "__OWENWORK_ORIGIN__"
	accountToken   = "__OWENWORK_ACCOUNT__"
	conductorToken = "__OWENWORK_CONDUCTOR__"
)

const preamble = `You are working one order of a workflow.

1. Call %s first. It returns your inputs, the schema of each output, and why earlier attempts were sent back.
2. Do the task below.
3. Call %s for each path that you owe, with a JSON object as the value. You owe: %s. Nothing that you print is delivered. If a value is refused, correct it and submit it again.

If an input is wrong, or you are judging work that falls short, call %s and say why. If only a person can settle something, call %s. Stop once a reply says "closed": true.

# Task

`

// A Mount says how an order's hold reaches the hub and its proxy. It holds no secret.
type Mount struct {
	Program, Origin, Account, Conductor string
	// These two may be empty.
	Session, StateDir string
}

// Hold returns the command line that holds an order.
func (m Mount) Hold(order string) []string {
	words := []string{m.Program, "hold", "--order", order, "--origin", m.Origin, "--as", m.Account}
	if m.Session != "" {
		words = append(words, "--session", m.Session)
	}
	words = append(words, "--conductor="+m.Conductor)
	if m.StateDir != "" {
		words = append(words, "--state-dir", m.StateDir)
	}
	return words
}

// An Order is what a file says beyond what its step does.
type Order struct {
	// Name is the agent's, and ID is WORKFLOW/RUN.
	Name, ID string
	// Prompt and Owes default to the step's body and to what it produces.
	Prompt string
	Owes   []string
}

// template returns a step's file with placeholders for what only an order supplies.
func template(def string, step *protocol.BundleStep) ([]byte, error) {
	mount := Mount{Program: "owenwork", Origin: originToken, Account: accountToken, Conductor: conductorToken}
	return Render(def, step, Order{Name: slug(def + "-" + step.Name), ID: orderToken}, mount)
}

// Render returns the file for one order. A step with no bag gets Claude Code's defaults.
func Render(def string, step *protocol.BundleStep, order Order, mount Mount) ([]byte, error) {
	if err := check(step, order); err != nil {
		return nil, err
	}
	fields := map[string]any{}
	bag, _ := bags(step)[BagKey].(map[string]any)
	maps.Copy(fields, bag)
	fields["name"] = order.Name
	fields["description"] = fmt.Sprintf("Works one order of step %s in workflow %s. Use it only when whats_next names it.", step.Name, def)
	if step.Model != "" {
		fields["model"] = step.Model
	}
	// With no list an agent has every tool. With one, `claude --agent` hides those that it lacks.
	if tools, limited := fields["tools"]; limited {
		list := toolList(tools)
		for _, name := range hold.ToolNames() {
			if tool := any(toolPrefix + name); !slices.Contains(list, tool) {
				list = append(list, tool)
			}
		}
		fields["tools"] = list
	}
	hold := append(mount.Hold(order.ID), "--mcp")
	fields["mcpServers"] = append(slices.DeleteFunc(serverList(fields["mcpServers"]), isOurs), map[string]any{
		serverName: map[string]any{"type": "stdio", "command": hold[0], "args": hold[1:], "alwaysLoad": true},
	})

	fill := strings.NewReplacer(orderToken, order.ID, originToken, mount.Origin, accountToken, mount.Account, conductorToken, mount.Conductor)
	file, err := frontMatter(fields, fill)
	if err != nil {
		return nil, fmt.Errorf("step %s: %w", step.Name, err)
	}
	file = fmt.Appendf(file, "\n"+preamble, getOrderTool, submitTool, owed(step, order), rejectTool, askTool)
	task := fill.Replace(cmp.Or(order.Prompt, *cmp.Or(step.Body, new(""))))
	return append(file, strings.TrimSuffix(task, "\n")+"\n"...), nil
}

// check refuses what would give an agent no task, or other powers than its author meant.
func check(step *protocol.BundleStep, order Order) error {
	if step.Body == nil && order.Prompt == "" {
		return fmt.Errorf("the hub serves step %s without its body; it must serve each step's body, model, worker and x", step.Name)
	}
	var errs []error
	for _, finding := range Lint(step) {
		if finding.Severity == Error {
			errs = append(errs, errors.New(finding.String()))
		}
	}
	return errors.Join(errs...)
}

func owed(step *protocol.BundleStep, order Order) string {
	paths := order.Owes
	// The protocol leaves the shape of produces open, and a judge produces nothing.
	if len(paths) == 0 && (json.Unmarshal(step.Produces, &paths) != nil || len(paths) == 0) {
		return "the paths that get_order lists under owes"
	}
	quoted := make([]string, len(paths))
	for i, path := range paths {
		quoted[i] = fmt.Sprintf("%q", path)
	}
	return strings.Join(quoted, ", ")
}

// toolList returns the tools in a list, or in a string such as "Read, Agent(a, b)".
func toolList(v any) []any {
	text, ok := v.(string)
	if !ok {
		list, _ := v.([]any)
		return list
	}
	var list []any
	for _, tool := range harness.SplitTools(text) {
		list = append(list, tool)
	}
	return list
}

// serverList returns servers in the only shape that Claude Code reads: a list of names and of maps with one key.
func serverList(v any) (list []any) {
	switch v := v.(type) {
	case string:
		list = append(list, v)
	case []any:
		for _, item := range v {
			list = append(list, serverList(item)...)
		}
	case map[string]any:
		for _, name := range slices.Sorted(maps.Keys(v)) {
			list = append(list, map[string]any{name: v[name]})
		}
	}
	return list
}

func isOurs(server any) bool {
	if config, ok := server.(map[string]any); ok {
		_, ours := config[serverName]
		return ours
	}
	return server == serverName
}
