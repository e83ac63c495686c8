// Package graph draws a workflow: as Mermaid for the command line, and as coordinates for the dashboard.
package graph

import (
	"fmt"

	"owenwork/internal/protocol"
	"owenwork/internal/workflow"
)

// Of returns the graph of a definition: its inputs, and then its steps.
func Of(def *workflow.Def) *protocol.Graph {
	g := &protocol.Graph{Name: def.Name, Edges: []protocol.Edge{}}
	inputs := map[string]int{}
	for i, input := range def.Inputs {
		g.Nodes, inputs[input.Name] = append(g.Nodes, protocol.Node{Name: input.Name, Kind: protocol.NodeInput}), i
	}
	at := func(step *workflow.Step) int { return len(def.Inputs) + step.Index }
	edges := map[[2]int]int{}
	connect := func(from int, to *workflow.Step, label string) {
		i, known := edges[[2]int{from, at(to)}]
		if !known {
			i = len(g.Edges)
			g.Edges, edges[[2]int{from, at(to)}] = append(g.Edges, protocol.Edge{From: from, To: at(to)}), i
		}
		g.Edges[i].Paths = append(g.Edges[i].Paths, label)
	}
	consume := func(step *workflow.Step, path, label string) {
		switch output := def.Output(path); {
		case output == nil:
			connect(inputs[path], step, label)
		case len(output.Judges) == 0 || step.Judge != nil && step.Judge.Path == path:
			connect(at(output.Step), step, label)
		default: // it is usable only once its judges have passed it
			for _, judge := range output.Judges {
				connect(at(judge), step, label)
			}
		}
	}

	for _, step := range def.Steps {
		node := protocol.Node{Name: step.Name, Kind: step.Kind()}
		if step.Judge != nil {
			node.Judge = step.Judge.Name
		}
		if step.Call != nil {
			node.Kind = protocol.NodeCall
		}
		if over := step.Over; over != nil {
			index := "[*]"
			if step.Maps() {
				index, node.Over = "[$i]", over.Collection
			}
			consume(step, workflow.Element(over.Collection, 0)+over.Suffix, over.Collection+index+over.Suffix)
		}
		for _, path := range step.Consumes {
			consume(step, path, path)
		}
		g.Nodes = append(g.Nodes, node)
	}
	return g
}

// A Tone is the colour that a state is drawn in. Several states share one.
type Tone string

// The tones.
const (
	Good   Tone = "good"
	Busy   Tone = "busy"
	Asking Tone = "asking"
	Bad    Tone = "bad"
	Queued Tone = "queued"
	Idle   Tone = "idle"
)

// ToneOf returns the tone of a step's state.
func ToneOf(state protocol.StepState) Tone {
	switch state {
	case protocol.StepDone:
		return Good
	case protocol.StepRunning, protocol.StepCalling:
		return Busy
	case protocol.StepFailed, protocol.StepRejected:
		return Bad
	case protocol.StepReady, protocol.StepDelayed, protocol.StepPaused:
		return Queued
	case protocol.StepBlocked, protocol.StepSkipped:
		return Idle
	}
	return Asking
}

// Label says in a few words where a step stands, with a map's counts.
func Label(s *protocol.StepStatus) string {
	label := string(s.State)
	switch s.State {
	case protocol.StepBlocked:
		label = "not yet"
	case protocol.StepInput, protocol.StepApproval, protocol.StepBudget:
		label = "needs " + label
	}
	if t := s.Tally; t != nil && t.Total > 0 {
		if s.State == protocol.StepBlocked && t.Stopped > 0 {
			label = "waiting"
		}
		label = fmt.Sprintf("%s · %d/%d", label, t.Done, t.Total)
	}
	return label
}
