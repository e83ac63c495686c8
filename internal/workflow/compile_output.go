package workflow

import "slices"

var (
	outputShape = &shape{
		noun: "an output",
		keys: []string{"name", "schema", "judges", "maxAttempts", "maxSchemaFailures"},
		refused: map[string]string{
			"bind": "is not supported: it rewrites routing and makes some commits fail, so it cannot be ignored; remove it",
		},
	}
	judgeShape = &shape{
		noun: "a judge",
		keys: []string{"name", "executor", "command", "body", "model", "spec", "inputs", "capabilities", "cadence", "maxRunsPerDay"},
		refused: map[string]string{
			"bodyFile": notYet + "; put the text in body",
			"workdir":  "cannot be set on a judge, which runs in its producer's; remove it",
			"timeout":  "belongs under spec; write spec: {timeout: ...}",
		},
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
}

// produces compiles a step's outputs, and appends their judges to the workflow's steps.
func (c *compiler) produces(m mapping, p producer) {
	// The outputs may be under a key that has been reported.
	if m.get("generates").present() || m.lacks("produces") && m.stray {
		c.graph.incomplete = true
	} else if m.lacks("produces") || m.get("produces").isEmptyList() {
		m.strict().errorf("this step produces nothing, so it would never run; add produces: [NAME]")
	}

	var explicit []int // every maxAttempts that the file sets
	if m.get("maxAttempts").present() {
		explicit = append(explicit, p.MaxAttempts)
	}
	maxSchemaFailures := m.get("maxSchemaFailures").count(0, defaultMaxSchemaFailures)
	for _, v := range c.declarations(m, "produces") {
		if group := v.field("group"); group.present() {
			group.errorf("group %s; remove the entry", notYet)
			continue
		}
		name, entry := v, mapping{}
		if v.kind() == mappingKind {
			entry, _ = v.mapping(outputShape)
			name = entry.require("name")
		}
		out := &Output{
			Name:              artifactName(name),
			Schema:            c.schema(entry.get("schema")),
			MaxAttempts:       entry.get("maxAttempts").count(0, p.MaxAttempts),
			MaxSchemaFailures: entry.get("maxSchemaFailures").count(0, maxSchemaFailures),
		}
		if entry.get("maxAttempts").present() {
			explicit = append(explicit, out.MaxAttempts)
		}
		p.Produces = append(p.Produces, out)
		named := c.graph.addOutput(reference{out.Name, name}, p.task)
		c.judges(entry.get("judges"), p, out.Name, named && p.named)
	}
	if len(explicit) > 0 {
		p.MaxRuns = max(slices.Min(explicit), 1)
	}
}

// judges compiles the judges of the output at path. Their step names are built
// from the producer's and the output's, so they are claimed only if those were.
func (c *compiler) judges(list value, p producer, path string, claim bool) {
	lines := map[string]int{}
	for _, v := range list.list() {
		m, ok := v.mapping(judgeShape)
		if !ok {
			continue
		}
		s, name := c.judge(m, p, path), m.get("name")
		switch first, repeated := lines[s.Judge.Name]; {
		case s.Judge.Name == "":
		case repeated:
			name.errorf("this output already has a judge named %q, on line %d; rename one of them", s.Judge.Name, first)
		default:
			lines[s.Judge.Name] = name.at.line
			if claim {
				c.graph.addStep(reference{s.Name, name}, true)
			}
		}
		c.def.Steps = append(c.def.Steps, s)
	}
}

func (c *compiler) judge(m mapping, p producer, path string) *Step {
	s := c.work(m)
	s.Judge = &Judge{Name: m.require("name").name(), Path: path}
	s.Name = p.Name + "." + path + ".judges." + s.Judge.Name
	s.X, s.Workdir = p.X, p.Workdir
	s.Conducted = p.conducted && s.Kind() == Command
	// checkExecutor has already asked an explicit agent for its body.
	if s.Executor != Command && s.Executor != Agent && m.lacks("body") && m.lacks("bodyFile") {
		m.errorf("a judge needs a body that says what to check, or executor: command and a command")
	}

	if tags := m.get("capabilities"); tags.isEmptyList() {
		tags.errorf("a judge's %s cannot be empty; remove the key to use the producer's", tags.label)
	} else if !tags.present() {
		s.Capabilities = p.Capabilities
	}
	s.Consumes = []string{path}
	if m.get("inputs").boolean(false) && c.size <= maxSize { // Past the limit, copying would be quadratic.
		s.Consumes = append(s.Consumes, p.Consumes...)
	}
	c.chargeInherited(m, s)
	return s
}

// chargeInherited counts what a judge copies from its producer against the
// file's limit. Many judges of a large step multiply just as aliases do.
func (c *compiler) chargeInherited(m mapping, judge *Step) {
	if c.size > maxSize {
		return
	}
	c.size += len(judge.X) + len(judge.Workdir)
	for _, name := range slices.Concat(judge.Consumes, judge.Capabilities) {
		c.size += len(name) + 1
	}
	if c.size > maxSize {
		m.errorf("with what each judge inherits from its producer, the workflow is over the limit of 1 MiB; use fewer judges")
	}
}
