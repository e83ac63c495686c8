package execute

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"owenwork/internal/harness"
	"owenwork/internal/process"
	"owenwork/internal/protocol"
	"owenwork/internal/runner/state"
)

const (
	workflowVariable = "OWENWORK_WORKFLOW"
	runVariable      = harness.RunVariable
	stepVariable     = "OWENWORK_STEP"
	keyVariable      = "OWENWORK_KEY"
	packetVariable   = harness.PacketVariable
	outputVariable   = harness.OutputVariable
	inputPrefix      = "OWENWORK_IN_"
	itemPrefix       = "OWENWORK_ITEM_"

	// The packet has every value; these bounds keep large ones from making exec(2) fail.
	maxField  = 4 << 10
	maxFields = 128 << 10
)

// inherit returns what commands get of environ, and the secrets in it, withheld or not.
func inherit(environ []string) (kept, secrets []string) {
	// These are there when the runner is itself a step of some workflow.
	kept = slices.DeleteFunc(slices.Clone(environ), func(entry string) bool {
		switch name, _, _ := strings.Cut(entry, "="); name {
		case workflowVariable, runVariable, stepVariable, keyVariable, packetVariable, outputVariable:
			return true
		default:
			return strings.HasPrefix(name, inputPrefix) || strings.HasPrefix(name, itemPrefix)
		}
	})
	secrets = process.Secrets(kept)
	kept = slices.DeleteFunc(kept, func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains(harness.Withheld, name)
	})
	return kept, secrets
}

// env returns the whole environment of an order's command.
func (w *Worker) env(slot *state.Slot, order *protocol.Order) []string {
	return slices.Concat(w.environ, inputVariables(order), []string{
		workflowVariable + "=" + slot.Workflow,
		runVariable + "=" + slot.Run,
		stepVariable + "=" + order.Step,
		keyVariable + "=" + order.Key,
		packetVariable + "=" + slot.PacketPath(),
		outputVariable + "=" + slot.Dir().OutputPath(slot.Run),
	})
}

// given returns an order's inputs by path, with its map's element if that is not one of them.
func given(order *protocol.Order) map[string]json.RawMessage {
	if order.Element == nil {
		return order.Consumes
	}
	values := map[string]json.RawMessage{order.Key: order.Element}
	maps.Copy(values, order.Consumes)
	return values
}

// inputVariables returns the short scalar fields of an order's inputs.
// When two would have one name, the first in alphabetical order has it.
func inputVariables(order *protocol.Order) []string {
	var env []string
	taken, room := map[string]bool{}, maxFields
	values := given(order)
	for _, path := range slices.Sorted(maps.Keys(values)) {
		prefix := inputPrefix + variableName(path) + "_"
		if path == order.Key {
			prefix = itemPrefix
		} else if strings.Contains(path, "[") {
			continue
		}
		fields := fieldsOf(values[path])
		for _, field := range slices.Sorted(maps.Keys(fields)) {
			name := prefix + variableName(field)
			text, ok := scalar(fields[field])
			if entry := name + "=" + text; ok && !taken[name] && len(entry) <= room {
				env, taken[name], room = append(env, entry), true, room-len(entry)
			}
		}
	}
	return env
}

// fieldsOf returns the fields of a value, or of its payload if it is a receipt.
func fieldsOf(value json.RawMessage) (fields map[string]json.RawMessage) {
	var receipt struct {
		Kind    string          `json:"kind"`
		Payload json.RawMessage `json:"payload"`
	}
	if json.Unmarshal(value, &receipt) == nil && receipt.Kind == protocol.ReceiptKind {
		value = receipt.Payload
	}
	_ = json.Unmarshal(value, &fields) // what is not an object has no fields
	return fields
}

// scalar returns a short string, number or boolean as a variable can hold it.
func scalar(value json.RawMessage) (text string, ok bool) {
	switch value[0] {
	case '{', '[', 'n':
		return "", false
	case '"':
		ok = json.Unmarshal(value, &text) == nil
	default:
		text, ok = string(value), true
	}
	return text, ok && len(text) <= maxField && !strings.ContainsRune(text, 0)
}

func variableName(name string) string {
	return strings.Map(func(r rune) rune {
		if 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' {
			return r
		}
		return '_'
	}, strings.ToUpper(name))
}
