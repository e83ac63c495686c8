package workflow

import (
	"cmp"
	"slices"
)

var includeShape = &shape{
	noun: "an include",
	keys: []string{"include", "as", "inputs"},
}

// An inclusion copies a compiled workflow into the one being compiled. The
// original is valid, so whatever is wrong with the copy is the fault of the
// include entry, and is reported there.
type inclusion struct {
	*compiler
	entry  value
	prefix string
	// wired has our artifact for each of the original's inputs that the entry maps.
	wired map[string]reference
}

// include reports false if it could not add all that the entry stands for.
func (c *compiler) include(m mapping) bool {
	if c.full {
		return false
	}
	alias := c.alias(m.require("as"))
	target := c.use(m.get("include"))
	in := inclusion{c, m.get("include"), alias + ".", map[string]reference{}}
	wiring := c.graph.addTask() // An input that no step reads must still be wired to something.
	for _, w := range c.wires(m.get("inputs"), target) {
		in.wired[w.input] = w.reference
		wiring.need(w.name, w.value)
	}
	if alias == "" || target == nil {
		return false
	}
	if target.Worktree != "" && target.Worktree != c.def.Worktree {
		in.entry.errorf("%s asks for worktree: %s, which an include does not carry; set the same in this workflow's x.owenwork, or call it instead", target.Name, target.Worktree)
	}

	for _, input := range target.Inputs {
		if _, wired := in.wired[input.Name]; !wired && !in.addInput(*input) {
			return false
		}
	}
	for _, s := range target.Steps {
		if !in.addCopy(s) {
			return false
		}
	}
	for _, name := range target.Outputs {
		c.includedOutputs = append(c.includedOutputs, in.prefix+name)
	}
	return true
}

// alias claims the name of an include. It returns "" for one that cannot be used.
func (c *compiler) alias(v value) string {
	alias := v.name()
	switch first, repeated := c.aliases[alias]; {
	case alias == "":
	case !spelled(alias, lower, letters+digits+"_-"):
		v.errorf("%q cannot name an include; use letters, digits, _ and -, starting with a lower-case letter", alias)
	case repeated:
		v.errorf("there is already an include named %q, on line %d; rename one of them", alias, first)
	default:
		c.aliases[alias] = v.at.line
		c.later(func() {
			if step, taken := c.graph.steps[alias]; taken {
				v.errorf("the include %q has the name of the step on line %d; rename one of them", alias, step.line)
			}
		})
		return alias
	}
	return ""
}

func (in inclusion) addInput(input Input) bool {
	input.Name = in.prefix + input.Name
	if !in.fits(input.Name) || !in.chargeCopy(input) {
		return false
	}
	in.graph.addInput(reference{input.Name, in.entry})
	in.def.Inputs = append(in.def.Inputs, &input)
	return true
}

func (in inclusion) addCopy(original *Step) bool {
	s := original.renamed(in.prefix, func(path string) string { return in.resolve(path).name })
	if s.Judge == nil && !in.fits(s.Name) || !in.chargeCopy(s) {
		return false
	}
	in.def.Steps = append(in.def.Steps, s)
	in.graph.addStep(s, in.entry)
	in.checkAllowed(in.entry, s)
	if s.Judge != nil {
		return true
	}

	task := in.graph.addTask()
	for _, path := range original.Consumes {
		task.needs = append(task.needs, in.resolve(path))
	}
	if s.Over != nil {
		task.need(family(s.Over.Collection, s.Over.Suffix), in.entry)
	}
	for _, out := range s.Produces {
		if !in.fits(cmp.Or(out.Collection, out.Name) + out.Suffix) {
			return false
		}
		in.graph.addOutput(out, in.entry, task)
	}
	if s.Call != nil {
		in.countInstances(in.entry, s.Call.Def)
	}
	if s.WorkdirFrom != nil && !slices.Contains(s.Consumes, s.WorkdirFrom.Path) {
		in.later(func() { in.checkWorkdir(s, in.resolve(original.WorkdirFrom.Path)) })
	}
	return true
}

// checkWorkdir is for a step that takes its directory from an input without consuming it.
func (in inclusion) checkWorkdir(s *Step, source reference) {
	if _, exists := in.graph.artifacts[source.name]; exists && !in.graph.isInput(source.name) {
		source.errorf("the step %q takes its directory from this without consuming it, so it cannot be a step's output; name one of our inputs, or have that step consume it", s.Name)
	}
}

// resolve returns our name for an artifact of the original.
func (in inclusion) resolve(path string) reference {
	if ref, wired := in.wired[path]; wired {
		return ref
	}
	return reference{in.prefix + path, in.entry}
}

func (in inclusion) fits(name string) bool {
	if len(name) > maxName {
		in.entry.errorf("with its prefix, the name %.60q... is longer than %d bytes; shorten it, or the name after as", name, maxName)
	}
	return len(name) <= maxName
}

// chargeCopy counts the compiled form, since that is all that a hub keeps of the original.
func (in inclusion) chargeCopy(part any) bool {
	return in.charge(in.entry, len(marshal(part)), "its includes expanded", "include less, or use calls")
}
