package workflow

import (
	"slices"
	"strings"
)

var (
	effectShape = &shape{
		noun: "effect",
		keys: []string{"idempotent", "onInvalidate"},
	}
	cleanupShape = &shape{
		noun: "onCancel",
		keys: []string{"consumes"},
	}
)

// consumes compiles what a step reads, without repeats.
func (p *producer) consumes(list value) {
	seen := map[string]bool{}
	for _, v := range list.list() {
		switch name := v.pattern(); {
		case name.stem == "":
			p.unsure = true
		case name.form == collectionForm:
			v.errorf("[] belongs in produces; write %s[$i] to run for each element, or %[1]s[*] to run once on all", name.stem)
			p.unsure = true
		case name.form == plainForm:
			if !seen[name.stem] {
				seen[name.stem] = true
				p.Consumes = append(p.Consumes, name.stem)
				p.task.need(name.stem, v)
			}
		case p.Over != nil:
			v.errorf("this step already maps or reduces %q, and can have only one such pattern; move this to another step", p.Over.Collection)
			p.unsure = true
		default:
			p.Over = &Fan{Collection: name.stem, Suffix: name.suffix, Reduce: name.form == reduceForm}
			p.task.need(family(name.stem, name.suffix), v)
		}
	}
}

// triggers compiles on and idleAfter.
func triggers(m mapping, s *Step) {
	on, idleAfter := m.get("on"), m.get("idleAfter")
	if on.isEmptyList() {
		on.errorf("on is empty, so the step would never run; remove the key for the default, inputsGreen")
	}
	onInputs, unsure := false, false
	for _, v := range on.list() {
		switch v.choice("inputsGreen", "allGreen", "idle") {
		case "inputsGreen":
			onInputs = true
		case "allGreen":
			s.OnAllGreen = true
		case "idle":
			s.OnIdle = true
		default:
			unsure = true
		}
	}
	s.OnInputs = onInputs && s.Evaluator()
	s.IdleAfter = idleAfter.duration(0)

	if s.OnIdle && m.lacks("idleAfter") {
		on.errorf("the idle trigger needs to know how long to wait; add idleAfter, as in idleAfter: 30m")
	} else if !s.OnIdle && idleAfter.present() && !unsure {
		idleAfter.errorf("idleAfter applies only to the idle trigger; add on: [idle], or remove it")
	}
	if s.Evaluator() && (len(s.Consumes) > 0 || s.Over != nil) {
		m.get("consumes").errorf("a step on allGreen or idle watches the whole instance, so it cannot consume; remove consumes, or those triggers")
	}
}

func (c *compiler) effect(v value, s *Step) {
	if !v.is(mappingKind) {
		return
	}
	v.strict().mapping(effectShape)
	if s.Terminal {
		v.errorf("effect cannot be combined with terminal: true; keep one of them")
	}
	s.Effect = &Effect{Idempotent: v.field("idempotent").boolean(true)}
	policy := v.field("onInvalidate")
	switch name := policy.name(); name {
	case "", "escalate":
	case "pin":
		s.Effect.Pin = true
	default:
		s.Effect.Pin, s.Effect.Handler = true, name
		c.later(func() { c.checkHandler(reference{name, policy}, s) })
	}
}

func (c *compiler) checkHandler(ref reference, s *Step) {
	switch handler := c.graph.steps[ref.name].Step; {
	case handler == nil && c.graph.incomplete:
	case handler == nil:
		ref.errorf("there is no step named %q; onInvalidate must be escalate, pin or the name of a step", ref.name)
	case handler == s:
		ref.errorf("a step cannot be its own handler; name another step, or write escalate or pin")
	case len(handler.Produces) == 0:
		ref.errorf("the handler %q has no output to owe, so it would never run; name a step that produces something", ref.name)
	case handler.Maps():
		ref.strict().errorf("the handler %q is a map step, which cannot be armed; name a step that runs once", ref.name)
	}
}

// cleanup compiles onCancel.
func (p *producer) cleanup(v value) {
	m, ok := v.mapping(cleanupShape)
	if !ok {
		return
	}
	p.OnCancel = new(Cleanup)
	listed := make(map[string]bool, len(p.Consumes))
	for _, name := range p.Consumes {
		listed[name] = false
	}
	for _, v := range m.require("consumes").list() {
		name := v.artifactName()
		switch repeated, consumed := listed[name]; {
		case name == "", !consumed && p.unsure:
		case !consumed:
			v.errorf("onCancel lists %q, which this step does not consume; add it to the step's consumes, or remove it here", name)
		case repeated:
			v.errorf("onCancel already lists %q; remove one of them", name)
		default:
			listed[name] = true
			p.OnCancel.Consumes = append(p.OnCancel.Consumes, name)
		}
	}
}

// workdir compiles workdir and workdirFrom.
func (c *compiler) workdir(m mapping, s *Step) {
	s.Workdir = m.get("workdir").osText()
	from := m.get("workdirFrom")
	text := from.trimmed().name()
	if text == "" {
		return
	}
	if m.get("workdir").present() {
		from.errorf("workdirFrom cannot be combined with workdir; keep one of them")
	}
	c.later(func() { s.WorkdirFrom = c.field(reference{text, from}, s) })
}

// field splits a dotted name after the longest prefix that s can read.
func (c *compiler) field(ref reference, s *Step) *Field {
	for end := strings.LastIndexByte(ref.name, '.'); end > 0; end = strings.LastIndexByte(ref.name[:end], '.') {
		if path := ref.name[:end]; c.readable(path, s) {
			keys := strings.Split(ref.name[end+1:], ".")
			if slices.Contains(keys, "") {
				ref.errorf("%q has an empty field name; remove the extra dot", ref.name)
			}
			return &Field{Path: path, Keys: keys}
		}
	}
	if c.readable(ref.name, s) {
		ref.errorf("workdirFrom needs the field of %q that holds the directory; write %s.FIELD", ref.name, ref.name)
	} else if !c.graph.incomplete {
		ref.errorf("%q starts with neither an input nor a single artifact that this step consumes; write ARTIFACT.FIELD, and add ARTIFACT to consumes", ref.name)
	}
	return nil
}

// readable reports whether s may take its directory from the artifact at path.
func (c *compiler) readable(path string, s *Step) bool {
	return c.graph.isInput(path) || slices.Contains(s.Consumes, path)
}
