package hold

import "owenwork/internal/runner/mcpserver"

// ToolNames lists the tools that [Serve] offers, for whoever has to allow an agent to call them.
func ToolNames() (names []string) {
	for _, tool := range (tools{}).all() {
		names = append(names, tool.Name)
	}
	return names
}

func (t tools) all() []mcpserver.Tool {
	return []mcpserver.Tool{{
		Name: "get_order",
		Description: "Read your order: its prompt, its inputs (consumes), and the outputs that it owes, " +
			"each with its path, its schema and the reasons why any earlier value was sent back. " +
			"An order for one element of a collection has its key and index, and one that a trigger fired has a cause. Call this first.",
		Schema:   `{"type": "object", "properties": {}}`,
		ReadOnly: true,
		Run:      t.getOrder,
	}, {
		Name: "submit",
		Description: "Deliver the value of one owed path. Only this completes the work: an answer that you merely write out is lost. " +
			"If the outcome is schema-rejected, correct the value and submit again. You are finished when closed is true. " +
			"A path marked collection takes members instead of a value. A judge approves by submitting {} to the path under judgment.",
		Schema: `{"type": "object", "required": ["path"], "properties": {
			"path": {"type": "string", "description": "A path from the order's owes"},
			"value": {"type": "object", "additionalProperties": true, "description": "A JSON object that fits the path's schema, not a string"},
			"members": {"type": "array", "items": {"type": "object", "additionalProperties": true},
				"description": "For a collection only: its elements, less any that you emitted. Each fits the path's schema. It may be empty"},
			"done": {"type": "boolean", "description": "False keeps the order open for a better value. The default is true"}}}`,
		Run: t.submit,
	}, {
		Name:        "reject",
		Description: "Send back one of your inputs or, as a judge, the work under judgment, to be made again. This ends your order.",
		Schema: `{"type": "object", "required": ["path", "text"], "properties": {
			"path": {"type": "string", "description": "A path from the order's consumes, or the path under judgment"},
			"text": {"type": "string", "description": "What is wrong, for whoever makes it again"}}}`,
		Run: t.reject,
	}, {
		Name:        "ask",
		Description: "Ask a person a question that you cannot go on without. This ends your order; a later one carries the answer.",
		Schema: `{"type": "object", "required": ["question"], "properties": {
			"question": {"type": "string"},
			"context": {"type": "string", "description": "What you found and tried, for someone who has not seen it"},
			"path": {"type": "string", "description": "The owed path that has to wait. The default is the first"}}}`,
		Run: t.ask,
	}, {
		Name: "emit",
		Description: "Add elements to the collection that you owe while you look for more, so that work on them can begin. " +
			"This is optional, and you still finish with submit.",
		Schema: `{"type": "object", "required": ["members", "offset"], "properties": {
			"members": {"type": "array", "items": {"type": "object", "additionalProperties": true}},
			"offset": {"type": "integer", "minimum": 0, "description": "0 at first, and then the count that the last emit returned. It makes a repeated call harmless"}}}`,
		Run: t.emit,
	}, {
		Name:        "skip",
		Description: "Say that an owed path is not needed, such as a branch that you did not take. What depends on it is skipped too.",
		Schema: `{"type": "object", "required": ["path", "text"], "properties": {
			"path": {"type": "string", "description": "A path from the order's owes"},
			"text": {"type": "string", "description": "Why it is not needed"}}}`,
		Run: t.skip,
	}, {
		Name:        "retract",
		Description: "Drop for good an element of a collection that you consume, so that the work goes on without it. This ends your order.",
		Schema: `{"type": "object", "required": ["path", "text"], "properties": {
			"path": {"type": "string", "description": "The element, such as file[3]"},
			"text": {"type": "string", "description": "Why it is dropped"}}}`,
		Run: t.retract,
	}, {
		Name:        "set_alarm",
		Description: "For a step with an idle trigger only: say when it is next due, in place of its usual wait. Call this before your last submit.",
		Schema: `{"type": "object", "required": ["after"], "properties": {
			"after": {"type": "string", "description": "How long from now, such as 90s, 15m or 2h. An empty string clears the alarm"}}}`,
		Run: t.setAlarm,
	}}
}
