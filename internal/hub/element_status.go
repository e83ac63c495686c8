package hub

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"owenwork/internal/engine"
	"owenwork/internal/hub/store"
	"owenwork/internal/protocol"
	"owenwork/internal/workflow"
)

func elementStatus(f *store.Flow, step *workflow.Step, key string, exhausted bool) (s protocol.StepStatus) {
	outputs := f.Outputs(step, key)
	_, due := f.Firing(step, key)
	switch stalled := firstStalled(f, step, key); {
	case f.Lease(engine.Task{Step: step.Name, Key: key}) != nil:
		s.State, s.Detail = protocol.StepRunning, step.Name
	case stalled != nil:
		describeStall(&s, stalled)
	case due && exhausted && budgeted(f, step):
		s.State, s.Detail = protocol.StepBudget, "the budget is spent"
	case due && step.Kind() == workflow.Human:
		s.State, s.Detail = protocol.StepApproval, step.Name
	case due:
		s.State, s.Detail = protocol.StepReady, step.Name
	case len(outputs) == 0 || slices.ContainsFunc(outputs, func(a *engine.Artifact) bool { return a.State.Debt() }):
		s.State = protocol.StepBlocked
	case slices.ContainsFunc(outputs, func(a *engine.Artifact) bool { return a.State == engine.Green }):
		s.State = protocol.StepDone
	default:
		s.State, s.Detail = protocol.StepSkipped, outputs[0].LastReason().Text
	}
	return s
}

// elementLabel returns what a person would know an element by: its name or title, or else its texts.
func elementLabel(value json.RawMessage) string {
	const most = 60
	var fields map[string]any
	_ = json.Unmarshal(value, &fields) // a member is an object
	var texts []string
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		if text, ok := fields[name].(string); ok && (name == "name" || name == "title") {
			return clip(text, most)
		} else if ok {
			texts = append(texts, clip(text, most))
		}
	}
	return clip(strings.Join(texts, " "), most)
}
