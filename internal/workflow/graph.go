package workflow

import (
	"fmt"
	"strings"
)

// suggestionBudget bounds the byte comparisons spent on suggestions, which would
// otherwise grow with the square of a file's size.
const suggestionBudget = 50_000_000

// A reference is a name and the place where the file has it. The name is empty if it could not be read.
type reference struct {
	name string
	value
}

// A graph checks that a workflow's names are distinct, and that every step can be reached.
type graph struct {
	steps     map[string]stepName
	artifacts map[string]artifact
	names     []string // of the artifacts, in file order
	tasks     []*task
	path      []reference // followed so far by the search for cycles
	// incomplete says that a mistake may have hidden an artifact, so a missing one proves nothing.
	incomplete bool

	nameBytes, spent int // what a suggestion costs, and what suggestions have cost
}

type stepName struct {
	line  int
	judge bool
}

type artifact struct {
	line     int
	producer *task // nil for an input
}

// A task is a step as the graph sees it. Judges need none: nothing can depend on one.
type task struct {
	needs []reference

	visited bool
	depth   int // while the search for cycles is inside the task, its place on the path, from 1
	blamed  bool
}

func newGraph() graph {
	return graph{steps: map[string]stepName{}, artifacts: map[string]artifact{}}
}

func (g *graph) addInput(ref reference) {
	if first, taken := g.addArtifact(ref, nil); taken {
		ref.errorf("the input %q is already declared on line %d; remove one of them", ref.name, first.line)
	}
}

// addOutput claims the name of an output, and reports whether it was free.
func (g *graph) addOutput(ref reference, producer *task) bool {
	switch first, taken := g.addArtifact(ref, producer); {
	case !taken:
		return ref.name != ""
	case first.producer == nil:
		ref.errorf("%q is the input on line %d, so no step can produce it; rename one of them", ref.name, first.line)
	default:
		ref.errorf("%q is already produced on line %d, and an artifact has one producer; rename one of them", ref.name, first.line)
	}
	return false
}

func (g *graph) addArtifact(ref reference, producer *task) (first artifact, taken bool) {
	if ref.name == "" {
		g.incomplete = true
		return artifact{}, false
	}
	if first, taken = g.artifacts[ref.name]; !taken {
		g.artifacts[ref.name] = artifact{ref.at.line, producer}
		g.names = append(g.names, ref.name)
		g.nameBytes += len(ref.name)
	}
	return first, taken
}

// addStep claims the name of a step or of a judge's step, and reports whether
// it was free. The inputs must have been added.
func (g *graph) addStep(ref reference, judge bool) bool {
	if ref.name == "" {
		return false
	}
	first, taken := g.steps[ref.name]
	input, declared := g.artifacts[ref.name]
	switch {
	case taken && (judge || first.judge):
		ref.errorf("a judge runs as a step named %q, so this name collides with line %d; rename one of them", ref.name, first.line)
	case taken:
		ref.errorf("there is already a step named %q, on line %d; rename one of them", ref.name, first.line)
	case declared && input.producer == nil:
		ref.errorf("the step %q has the name of the input on line %d; rename one of them", ref.name, input.line)
	default:
		g.steps[ref.name] = stepName{ref.at.line, judge}
		return true
	}
	return false
}

func (g *graph) addTask(needs []reference) *task {
	t := &task{needs: needs}
	g.tasks = append(g.tasks, t)
	return t
}

// check reports consumed names that nothing supplies, and cycles. Without those, every step can be reached.
func (g *graph) check() {
	for _, t := range g.tasks {
		for _, ref := range t.needs {
			if _, ok := g.artifacts[ref.name]; !ok && !g.incomplete {
				ref.errorf("%q is neither an input nor produced by a step; %s", ref.name, g.remedy(ref.name, "add it to inputs or to a step's produces"))
			}
		}
		g.visit(t)
	}
}

// checkOutput checks an entry of the workflow's outputs.
func (g *graph) checkOutput(ref reference) {
	switch a, ok := g.artifacts[ref.name]; {
	case ok && a.producer == nil:
		ref.errorf("%q is an input, and outputs lists only what steps produce; remove it", ref.name)
	case !ok && !g.incomplete:
		ref.errorf("no step produces the output %q; %s", ref.name, g.remedy(ref.name, "remove it, or add it to a step's produces"))
	}
}

func (g *graph) remedy(missing, otherwise string) string {
	if step, ok := g.steps[missing]; ok {
		return fmt.Sprintf("it is the step on line %d, so name what that step produces", step.line)
	}
	if g.spent < suggestionBudget {
		g.spent += len(missing) * g.nameBytes
		if meant, ok := Nearest(missing, g.names); ok {
			return fmt.Sprintf("did you mean %q?", meant)
		}
	}
	return otherwise
}

// visit searches depth first from t. Cycles that share their first step are reported once.
func (g *graph) visit(t *task) {
	if t.visited {
		if t.depth > 0 && !t.blamed {
			t.blamed = true
			reportCycle(g.path[t.depth-1:])
		}
		return
	}
	t.visited, t.depth = true, len(g.path)+1
	for _, ref := range t.needs {
		if producer := g.artifacts[ref.name].producer; producer != nil {
			g.path = append(g.path, ref)
			g.visit(producer)
			g.path = g.path[:len(g.path)-1]
		}
	}
	t.depth = 0
}

// reportCycle blames the step that consumes the first artifact of the cycle and produces the last.
func reportCycle(cycle []reference) {
	const shown = 8
	first, last := cycle[0], cycle[len(cycle)-1]
	if len(cycle) == 1 {
		first.errorf("this step consumes its own output %q, so it could never start; remove it from consumes", first.name)
		return
	}
	var chain strings.Builder
	for _, ref := range cycle[:min(len(cycle)-1, shown)] {
		fmt.Fprintf(&chain, "%q, which needs ", ref.name)
	}
	if hidden := len(cycle) - 1 - shown; hidden > 0 {
		fmt.Fprintf(&chain, "%d more and then ", hidden)
	}
	first.errorf("there is a cycle: %q needs %s%[1]q; remove one of these from consumes", last.name, chain.String())
}
