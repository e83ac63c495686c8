package workflow

import (
	"cmp"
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
	*Step
	line int
}

// An artifact is a single one, or a [family].
type artifact struct {
	line     int
	producer *task // nil for an input
	// reservedBy is set on a collection's bare name and on its seal's, which nothing else may have or consume.
	reservedBy string
}

// A task is a step as the graph sees it. Judges need none: nothing can depend on one.
type task struct {
	needs []reference

	visited bool
	depth   int // while the search for cycles is inside the task, its place on the path, from 1
	blamed  bool
}

func (t *task) need(name string, v value) { t.needs = append(t.needs, reference{name, v}) }

// newGraph makes room for a number of steps with an output each.
func newGraph(steps int) graph {
	return graph{
		steps:     make(map[string]stepName, steps),
		artifacts: make(map[string]artifact, steps),
		names:     make([]string, 0, steps),
	}
}

func (g *graph) addInput(ref reference) {
	if step, taken := g.steps[ref.name]; taken {
		ref.errorf("the input %q has the name of the step on line %d; rename one of them", ref.name, step.line)
	}
	g.addArtifact(ref, artifact{})
}

func (g *graph) isInput(name string) bool {
	a, ok := g.artifacts[name]
	return ok && a.producer == nil
}

// addOutput claims the names of an output, and reports whether they were free.
func (g *graph) addOutput(out *Output, v value, producer *task) bool {
	if !out.IsSeal() {
		return g.addArtifact(reference{out.Name, v}, artifact{producer: producer})
	}
	reserved := artifact{producer: producer, reservedBy: out.Collection}
	return g.addArtifact(reference{family(out.Collection, ""), v}, artifact{producer: producer}) &&
		g.addArtifact(reference{out.Collection, v}, reserved) &&
		g.addArtifact(reference{out.Name, v}, reserved)
}

func (g *graph) addArtifact(ref reference, a artifact) bool {
	switch first, taken := g.artifacts[ref.name]; {
	case ref.name == "":
		g.incomplete = true
	case !taken:
		a.line = ref.at.line
		g.artifacts[ref.name] = a
		if a.reservedBy == "" {
			g.names = append(g.names, ref.name)
			g.nameBytes += len(ref.name)
		}
		return true
	case first.reservedBy != "" || a.reservedBy != "":
		ref.errorf("the collection %s[] needs the name %q for itself, so this collides with line %d; rename one of them",
			cmp.Or(first.reservedBy, a.reservedBy), ref.name, first.line)
	case first.producer == nil && a.producer == nil:
		ref.errorf("the input %q is already declared on line %d; remove one of them", ref.name, first.line)
	case first.producer == nil:
		ref.errorf("%q is the input on line %d, so no step can produce it; rename one of them", ref.name, first.line)
	default:
		ref.errorf("%q is already produced on line %d, and an artifact has one producer; rename one of them", written(ref.name), first.line)
	}
	return false
}

// addStep claims the name of a step or of a judge's step, and reports whether it was free.
func (g *graph) addStep(s *Step, v value) bool {
	switch first, taken := g.steps[s.Name]; {
	case s.Name == "":
	case taken && (s.Judge != nil || first.Judge != nil):
		v.errorf("a judge runs as a step named %q, so this name collides with line %d; rename one of them", s.Name, first.line)
	case taken:
		v.errorf("there is already a step named %q, on line %d; rename one of them", s.Name, first.line)
	case g.isInput(s.Name):
		v.errorf("the step %q has the name of the input on line %d; rename one of them", s.Name, g.artifacts[s.Name].line)
	default:
		g.steps[s.Name] = stepName{s, v.at.line}
		return true
	}
	return false
}

func (g *graph) addTask() *task {
	t := new(task)
	g.tasks = append(g.tasks, t)
	return t
}

// check reports consumed names that nothing supplies, and cycles. Without those, every step can be reached.
func (g *graph) check() {
	for _, t := range g.tasks {
		for _, ref := range t.needs {
			if a, ok := g.artifacts[ref.name]; a.reservedBy != "" {
				ref.errorf("%q stands for the collection on line %d, not a single artifact; consume %s[$i] or %[3]s[*] in a step", ref.name, a.line, a.reservedBy)
			} else if !ok && !g.incomplete {
				g.reportMissing(ref)
			}
		}
		g.visit(t)
	}
}

func (g *graph) reportMissing(ref reference) {
	collection, _, many := strings.Cut(ref.name, "[]")
	elements := family(collection, "")
	_, produced := g.artifacts[elements]
	switch single, declared := g.artifacts[collection]; {
	case !many:
		ref.errorf("%q is neither an input nor produced by a step; %s", ref.name, g.remedy(ref.name, "add it to inputs or to a step's produces"))
	case produced:
		ref.errorf("no step produces %q; %s", written(ref.name), g.remedy(ref.name, "add it to a map step's produces"))
	case declared:
		ref.errorf("%q, on line %d, is not a collection; consume it without brackets, or have a step produce %q", collection, single.line, elements)
	default:
		ref.errorf("no step produces the collection %q; %s", elements, g.remedy(elements, "add it to a step's produces"))
	}
}

// result checks an entry of the workflow's outputs, and returns the name of that [Output].
func (g *graph) result(p pattern, v value) string {
	name := p.stem
	if p.form != plainForm {
		name = family(p.stem, p.suffix)
	}
	switch a, ok := g.artifacts[name]; {
	case !ok && g.incomplete:
	case !ok:
		v.errorf("no step produces the output %q; %s", written(name), g.remedy(name, "remove it, or add it to a step's produces"))
	case a.producer == nil:
		v.errorf("%q is an input, and outputs lists only what steps produce; remove it", name)
	case a.reservedBy != "":
		return Seal(a.reservedBy)
	case p.form != plainForm && p.suffix == "":
		return Seal(p.stem)
	}
	return name
}

func (g *graph) remedy(missing, otherwise string) string {
	if step, ok := g.steps[missing]; ok {
		return fmt.Sprintf("it is the step on line %d, so name what that step produces", step.line)
	}
	if g.spent < suggestionBudget {
		g.spent += len(missing) * g.nameBytes
		if meant, ok := Nearest(missing, g.names); ok {
			return fmt.Sprintf("did you mean %q?", written(meant))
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
		first.errorf("this step consumes its own output %q, so it could never start; remove it from consumes", written(first.name))
		return
	}
	var chain strings.Builder
	for _, ref := range cycle[:min(len(cycle)-1, shown)] {
		fmt.Fprintf(&chain, "%q, which needs ", written(ref.name))
	}
	if hidden := len(cycle) - 1 - shown; hidden > 0 {
		fmt.Fprintf(&chain, "%d more and then ", hidden)
	}
	first.errorf("there is a cycle: %q needs %s%[1]q; remove one of these from consumes", written(last.name), chain.String())
}
