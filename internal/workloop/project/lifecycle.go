package project

import (
	"fmt"
	"slices"
)

// LifecycleFile lists the states of a work item and the moves between them.
const LifecycleFile = "lifecycle/workflow.yaml"

// Words with a meaning of their own in an [Edge].
const (
	AnyState    = "*"            // as From
	BlockedFrom = "blocked_from" // as To: the state that the item was blocked in
	HumanGate   = "human"        // as Gate
)

// Lifecycle is lifecycle/workflow.yaml.
type Lifecycle struct {
	States      []string `yaml:"states"`
	Transitions []Edge   `yaml:"transitions"`
}

// An Edge is a legal move. If it has a gate, someone must approve it.
type Edge struct {
	From string `yaml:"from"`
	To   string `yaml:"to"`
	Gate string `yaml:"gate"`
}

// Lifecycle reads the lifecycle. Its edges join its own states, and none leads to "*".
func (p *Project) Lifecycle() (*Lifecycle, error) {
	l := new(Lifecycle)
	doc, err := p.ReadYAML(LifecycleFile, l)
	if err != nil {
		return nil, restorable(err)
	}
	if len(l.States) == 0 {
		return nil, doc.Errorf("states", "there are no states; list them, or delete the file and run `owenwork init --repair`")
	}
	for i := range l.Transitions {
		edge, at := &l.Transitions[i], fmt.Sprintf("transitions/%d/", i)
		// Early projects let a blocked item go anywhere, which was a way round every gate.
		if edge.From == "blocked" && edge.To == AnyState {
			edge.To = BlockedFrom
		}
		switch {
		case edge.From != AnyState && !slices.Contains(l.States, edge.From):
			return nil, doc.Errorf(at+"from", "%q is not a state; correct it or add it to states", edge.From)
		case edge.To == AnyState:
			return nil, doc.Errorf(at+"to", `an edge cannot lead to "*"; name the state`)
		case edge.To != BlockedFrom && !slices.Contains(l.States, edge.To):
			return nil, doc.Errorf(at+"to", "%q is not a state; correct it or add it to states", edge.To)
		case edge.Gate != "" && edge.Gate != HumanGate:
			return nil, doc.Errorf(at+"gate", "%q is not a gate; the only one is %s", edge.Gate, HumanGate)
		}
	}
	return l, nil
}
