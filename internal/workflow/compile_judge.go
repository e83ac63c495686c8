package workflow

import "slices"

var judgeShape = &shape{
	noun: "a judge",
	keys: []string{"name", "executor", "command", "body", "bodyFile", "model", "spec", "inputs", "capabilities", "cadence", "maxRunsPerDay"},
	refused: map[string]string{
		"workdir":     "cannot be set on a judge, which runs in its producer's; remove it",
		"workdirFrom": "cannot be set on a judge, which runs in its producer's directory; remove it",
		"timeout":     "belongs under spec; write spec: {timeout: ...}",
	},
}

// judges compiles the judges of the output at path. Their step names are built
// from the producer's and the output's, so they are claimed only if those were.
func (c *compiler) judges(list value, p *producer, path string, claim bool) {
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
				c.graph.addStep(s, name)
			}
		}
		c.def.Steps = append(c.def.Steps, s)
	}
}

func (c *compiler) judge(m mapping, p *producer, path string) *Step {
	s := c.work(m)
	s.Judge = &Judge{Name: m.require("name").name(), Path: path}
	s.Name = p.Name + "." + path + ".judges." + s.Judge.Name
	s.X, s.Workdir = p.X, p.Workdir
	s.Conducted = p.conducted && s.Kind() == Command
	// An explicit agent has already been asked for its body.
	if s.Executor != Command && s.Executor != Agent && m.lacks("body") && m.lacks("bodyFile") {
		m.errorf("a judge needs a body that says what to check, or executor: command and a command")
	}

	if tags := m.get("capabilities"); tags.isEmptyList() {
		tags.errorf("a judge's %s cannot be empty; remove the key to use the producer's", tags.label)
	} else if !tags.present() {
		s.Capabilities = p.Capabilities
	}
	s.Consumes = []string{path}
	if m.get("inputs").boolean(false) && !c.full { // Past the limit, copying would be quadratic.
		s.Consumes = append(s.Consumes, p.Consumes...)
		if p.Over != nil {
			s.Consumes = append(s.Consumes, p.Over.Collection)
		}
	}
	c.chargeInherited(m, s)
	return s
}

// chargeInherited counts what a judge copies from its producer against the
// file's limit. Many judges of a large step multiply just as aliases do.
func (c *compiler) chargeInherited(m mapping, judge *Step) {
	if c.full {
		return
	}
	size := len(judge.X) + len(judge.Workdir)
	for _, name := range slices.Concat(judge.Consumes, judge.Capabilities) {
		size += len(name) + 1
	}
	c.charge(m.value, size, "what each judge inherits from its producer", "use fewer judges")
}
