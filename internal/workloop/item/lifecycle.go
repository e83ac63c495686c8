package item

import (
	"slices"

	"owenwork/internal/workloop/project"
)

// The states that the rules single out.
const (
	Intake       = "intake"
	Implementing = "implementing"
	Verifying    = "verifying"
	Shipping     = "shipping"
	Shipped      = "shipped"
	Blocked      = "blocked"
	Archived     = "archived"
)

type pair struct{ stage, state string }

// pairs ties stages to states. A stage that is not here is worked in whatever state the item is in.
var pairs = []pair{
	{Intake, Intake},
	{"discovery", "discovering"},
	{"brainstorming", "brainstorming"},
	{"specification", "specifying"},
	{"planning", "planning"},
	{"implementation", Implementing},
	{"verification", Verifying},
	{"shipping", Shipping},
	{"retrospective", "retrospecting"},
}

func stateOf(stage string) string {
	for _, pair := range pairs {
		if pair.stage == stage {
			return pair.state
		}
	}
	return ""
}

func stageOf(state string) string {
	for _, pair := range pairs {
		if pair.state == state {
			return pair.stage
		}
	}
	return ""
}

// Edges returns the moves that are legal from p, with their wildcards resolved.
func (p Position) Edges(lifecycle *project.Lifecycle) []project.Edge {
	var edges []project.Edge
	for _, edge := range lifecycle.Transitions {
		wild := edge.From == project.AnyState
		if edge.To == project.BlockedFrom {
			edge.To = p.BlockedFrom
		}
		switch {
		case p.State == Archived, !wild && edge.From != p.State, edge.To == "", edge.To == p.State:
		case wild && p.State == Shipped && edge.To == Blocked:
		case p.State == Blocked && edge.To != p.BlockedFrom && edge.To != Archived: // Being blocked is no way round a gate.
		case !slices.ContainsFunc(edges, func(e project.Edge) bool { return e.To == edge.To }):
			edge.From = p.State
			edges = append(edges, edge)
		}
	}
	return edges
}

// Edge returns the legal move from p to a state, if there is one.
func (p Position) Edge(lifecycle *project.Lifecycle, to string) (project.Edge, bool) {
	for _, edge := range p.Edges(lifecycle) {
		if edge.To == to {
			return edge, true
		}
	}
	return project.Edge{}, false
}

// A Way leads an item to its next stage.
type Way struct {
	// Stage is "" if no stage is left. There may still be edges to follow, to have the item shipped.
	Stage string
	Edges []project.Edge
	// Open is false if the lifecycle has no path to the stage's state.
	Open bool
}

// Ended reports whether there is nowhere left to go.
func (w Way) Ended() bool { return w.Stage == "" && len(w.Edges) == 0 }

// Onward returns the way from p to the next of a profile's stages.
func (p Position) Onward(lifecycle *project.Lifecycle, stages []string) Way {
	next := p.nextStage(stages)
	goal := stateOf(next)
	// Whatever follows shipping, if anything does, the item is shipped first.
	if ship, ok := p.Edge(lifecycle, Shipped); ok && p.State == Shipping && (next == "" || goal != "") {
		rest, open := route(lifecycle, Shipped, goal)
		if !open {
			next = ""
		}
		return Way{next, append([]project.Edge{ship}, rest...), true}
	}
	edges, open := route(lifecycle, p.State, goal)
	if !open && p.State == Shipped { // Early lifecycles end here.
		return Way{Open: true}
	}
	return Way{next, edges, open}
}

func (p Position) nextStage(stages []string) string {
	i := slices.Index(stages, p.Stage) + 1
	if i == 0 {
		// The item was moved to a stage that its profile leaves out, or is at intake.
		rank := func(stage string) int {
			return slices.IndexFunc(pairs, func(p pair) bool { return p.stage == stage })
		}
		i = slices.IndexFunc(stages, func(stage string) bool { return p.Stage == Intake && stage != Intake || rank(stage) > rank(p.Stage) })
	}
	if i < 0 || i == len(stages) {
		return ""
	}
	return stages[i]
}

// route finds the shortest path to goal, which lets a profile leave stages out. Any state satisfies a goal of "".
func route(lifecycle *project.Lifecycle, from, goal string) ([]project.Edge, bool) {
	paths := map[string][]project.Edge{from: nil}
	for queue := []string{from}; len(queue) > 0; queue = queue[1:] {
		state := queue[0]
		if state == goal || goal == "" {
			return paths[state], true
		}
		for _, edge := range (Position{State: state}).Edges(lifecycle) {
			if _, seen := paths[edge.To]; !seen && edge.To != Blocked {
				paths[edge.To] = append(slices.Clone(paths[state]), edge)
				queue = append(queue, edge.To)
			}
		}
	}
	return nil, false
}
