package workflow

import "slices"

// maxOutputs bounds a run, whose every submit costs as much as all that it owes.
const maxOutputs = 1000

var (
	outputShape = &shape{
		noun: "an output",
		keys: []string{"name", "schema", "judges", "maxAttempts", "maxSchemaFailures"},
		refused: map[string]string{
			"bind": "is not supported: it rewrites routing and makes some commits fail, so it cannot be ignored; remove it",
		},
	}
	groupShape = &shape{
		noun: "a group",
		keys: []string{"group", "mode", "of"},
	}
)

// A producer is a step with what its outputs and their judges need to know of it.
type producer struct {
	*Step
	task *task
	// named says that the step has a usable name of its own.
	named bool
	// conducted is the routing that the step asks for, even if it runs no command itself.
	conducted bool
	// unsure says that one of its patterns could not be read, so a missing one proves nothing.
	unsure bool

	maxSchemaFailures int
	// attempts has every maxAttempts that the file sets for the step and its outputs.
	attempts []int
	// seal is where the step names its collection, if it has one.
	seal value
}

// produces compiles a step's outputs, and appends their judges to the workflow's steps.
func (c *compiler) produces(m mapping, p *producer) {
	switch {
	case !m.lacksEntries("produces") || !m.lacksEntries("generates"):
	case m.lacks("produces") && m.stray: // The outputs may be under a key that has been reported.
		c.graph.incomplete = true
	case p.Maps():
		m.errorf(`this map step produces nothing; add produces: ["%s[$i].NAME"]`, p.Over.Collection)
	default:
		m.strict().errorf("this step produces nothing, so it would never run; add produces: [NAME]")
	}
	if m.get("maxAttempts").present() {
		p.attempts = append(p.attempts, p.MaxAttempts)
	}
	p.maxSchemaFailures = m.get("maxSchemaFailures").count(0, defaultMaxSchemaFailures)

	var groups []value
	for _, v := range c.declarations(m, "produces") {
		if v.field("group").present() {
			groups = append(groups, v)
		} else {
			c.output(v, p, "")
		}
	}
	produced := len(p.Produces)
	for _, v := range c.declarations(m, "generates") {
		if group := v.field("group"); group.present() {
			group.errorf("a group cannot be under generates; move it to produces")
		} else if out := c.output(v, p, "what a step generates"); out.Suffix != "" && produced > 0 {
			v.errorf("a map step cannot both produce and generate outputs of %q; move this one to produces", out.Collection)
		}
	}
	if len(p.Produces) > maxOutputs {
		m.errorf("this step has %d outputs, and the limit is %d; produce a collection instead", len(p.Produces), maxOutputs)
	}
	p.groups(groups)

	if len(p.attempts) > 0 {
		p.MaxRuns = max(slices.Min(p.attempts), 1)
	}
	if p.seal.present() && p.Over != nil && p.Over.Reduce && len(p.Produces) == 1 {
		p.seal.errorf("a reduce step fires for its single outputs, so it cannot produce only a collection; add a plain name to produces")
	}
	if p.Executor == Human && (p.Maps() || p.seal.present()) {
		m.get("executor").strict().errorf("a person approves single artifacts, so a human step cannot map or produce a collection; reduce the collection and approve the result")
	}
}

// output compiles an entry of produces or generates. If it can have no judges, unjudged says what it is.
func (c *compiler) output(v value, p *producer, unjudged string) *Output {
	name, entry := v, mapping{}
	if v.kind() == mappingKind {
		entry, _ = v.mapping(outputShape)
		name = entry.require("name")
	}
	out := p.outputNamed(name)
	out.Schema = c.schema(entry.get("schema"))
	out.MaxAttempts = entry.get("maxAttempts").count(0, p.MaxAttempts)
	out.MaxSchemaFailures = entry.get("maxSchemaFailures").count(0, p.maxSchemaFailures)
	if out.IsSeal() {
		out.MaxAttempts, out.MaxSchemaFailures = p.MaxAttempts, p.maxSchemaFailures
	} else if entry.get("maxAttempts").present() {
		p.attempts = append(p.attempts, out.MaxAttempts)
	}
	p.Produces = append(p.Produces, out)
	named := c.graph.addOutput(out, name, p.task)

	if out.Collection != "" {
		unjudged = "a collection or an element's output"
	}
	if judges := entry.get("judges"); unjudged == "" {
		c.judges(judges, p, out.Name, named && p.named)
	} else if judges.present() {
		judges.errorf("%s cannot have judges; remove them, and check it in a step that consumes it", unjudged)
	}
	return out
}

// outputNamed returns the output that v names, and checks that the step can
// build one of that form. Its name is empty if it could not be read.
func (p *producer) outputNamed(v value) *Output {
	name := v.pattern()
	switch {
	case name.stem == "":
	case name.form == reduceForm:
		v.errorf("[*] belongs in consumes; write %s[] to produce a collection", name.stem)
	case name.form == mapForm && name.suffix == "":
		v.errorf("a map step adds to each element and cannot replace it; write %s[$i].NAME", name.stem)
	case name.form == mapForm:
		if p.Maps() && name.stem != p.Over.Collection {
			v.errorf("this step maps %q, so its outputs belong to those elements; write %s[$i]%s", p.Over.Collection, p.Over.Collection, name.suffix)
		} else if !p.Maps() && !p.unsure {
			v.errorf(`only a map step has an output for each element; add "%s[$i]" to consumes`, name.stem)
		}
		return &Output{Name: family(name.stem, name.suffix), Collection: name.stem, Suffix: name.suffix}
	default:
		if p.Maps() {
			v.errorf("a map step runs once for each element, so each run needs its own output; write %s[$i].NAME, or consume %[1]s[*] to run once", p.Over.Collection)
		}
		if name.form == plainForm {
			return &Output{Name: name.stem}
		}
		if p.seal.present() {
			v.errorf("this step already produces a collection, on line %d, and can have only one; move this to another step", p.seal.at.line)
		}
		p.seal = v
		return &Output{Name: Seal(name.stem), Collection: name.stem}
	}
	p.unsure = true
	return new(Output)
}

// groups compiles the group entries of produces, once the step's outputs are known.
func (p *producer) groups(entries []value) {
	if len(entries) == 0 {
		return
	}
	// grouped has the singletons, each with the line that put it in a group, or 0.
	grouped := map[string]int{}
	for _, out := range p.Produces {
		if out.Collection == "" {
			grouped[out.Name] = 0
		}
	}
	lines := map[string]int{}
	for _, v := range entries {
		m, _ := v.mapping(groupShape)
		group := &Group{
			Name:      m.get("group").name(),
			Exclusive: m.require("mode").choice("exactlyOne", "atMostOne", "atLeastOne") != "atLeastOne",
		}
		if first, repeated := lines[group.Name]; repeated && group.Name != "" {
			m.get("group").errorf("this step already has a group named %q, on line %d; rename one of them", group.Name, first)
		}
		lines[group.Name] = v.at.line

		of := m.require("of")
		members := of.list()
		if of.kind() == listKind && len(members) < 2 {
			of.errorf("a group chooses among two or more outputs; list them in of, or remove the group")
		}
		for _, member := range members {
			name := member.artifactName()
			switch first, produced := grouped[name]; {
			case name == "", !produced && p.unsure:
			case !produced:
				member.errorf("%q is not a single output of this step; add it to produces, or remove it from the group", name)
			case first > 0:
				member.errorf("%q is already in a group, on line %d; remove one of them", name, first)
			default:
				grouped[name] = member.at.line
				group.Of = append(group.Of, name)
			}
		}
		p.Groups = append(p.Groups, group)
	}
}
