package workflow

import (
	"cmp"
	"strings"
	"time"
)

const (
	defaultMaxAttempts       = 3
	defaultMaxSchemaFailures = 5
)

var (
	stepShape = &shape{
		noun: "a step",
		keys: []string{
			"name", "consumes", "produces", "executor", "command", "body", "model", "workdir", "spec", "x",
			"capabilities", "maxAttempts", "maxSchemaFailures", "terminal", "effect",
			"parallel", "cadence", "maxRunsPerDay", "reapTtl", "maxLease", "invalidates",
		},
		refused: map[string]string{
			"generates":   notYet + "; list the names under produces",
			"bodyFile":    notYet + "; put the text in body",
			"workdirFrom": notYet + "; set a fixed workdir",
			"on":          notYet + "; a step runs when all that it consumes is green",
			"idleAfter":   notYet + "; remove it",
			"onCancel":    notYet + "; remove it",
			"escalation":  "is not supported: it reroutes a step after rejects, and to ignore it would send work to the wrong place; remove it",
			"timeout":     "belongs under spec; write spec: {timeout: ...}",
			"onFailure":   "belongs under x.owenwork; write x: {owenwork: {onFailure: ...}}",
			"routing":     "belongs under x.owenwork; write x: {owenwork: {routing: ...}}",
			"schema":      "belongs to an output; write produces: [{name: ..., schema: ...}]",
			"judges":      "belongs to an output; write produces: [{name: ..., judges: ...}]",
		},
	}
	effectShape = &shape{
		noun: "effect",
		keys: []string{"idempotent", "onInvalidate"},
	}
)

// step compiles one entry of steps.
func (c *compiler) step(v value) {
	include, calls, callsInterface := v.field("include"), v.field("calls"), v.field("callsInterface")
	switch {
	case include.present():
		include.errorf("include %s; copy the other workflow's steps here", notYet)
	case calls.kind() == stringKind && strings.Contains(calls.node.Value, "/"):
		calls.errorf(`calls cannot have a "/" in its target: that names a signed bundle, and those are not supported; copy its steps here`)
	case calls.present():
		calls.errorf("calls %s; copy the other workflow's steps here", notYet)
	case callsInterface.present():
		callsInterface.errorf("callsInterface is not supported: nothing here implements an interface, so the step could never run; remove the step")
	default:
		if m, ok := v.mapping(stepShape); ok {
			c.ordinaryStep(m)
			return
		}
	}
	c.graph.incomplete = true
}

func (c *compiler) ordinaryStep(m mapping) {
	s := c.work(m)
	s.Name = m.require("name").name()
	if s.Name == "human" || s.Name == "engine" {
		m.get("name").errorf("a step cannot be named %q, which is the name of a built-in actor; rename it", s.Name)
	}
	named := c.graph.addStep(reference{s.Name, m.get("name")}, false)
	c.def.Steps = append(c.def.Steps, s)

	s.Workdir = m.get("workdir").osText()
	s.X = m.get("x").json(mappingKind)
	s.MaxAttempts = m.get("maxAttempts").count(0, defaultMaxAttempts)
	s.Terminal = m.get("terminal").boolean(false)
	s.Effect = effect(m.get("effect"))
	s.Parallel = m.get("parallel").count(1, 1)
	s.ReapTTL = m.get("reapTtl").duration(time.Second)
	s.MaxLease = m.get("maxLease").duration(time.Second)
	for _, v := range m.get("invalidates").list() {
		v.text() // The key is part of the language but has no effect.
	}
	if s.Terminal && s.Effect != nil {
		m.get("effect").errorf("effect cannot be combined with terminal: true; keep one of them")
	}

	task := c.graph.addTask(consumes(m.get("consumes")))
	for _, ref := range task.needs {
		s.Consumes = append(s.Consumes, ref.name)
	}
	conducted := applyStepExtension(m, s)
	c.produces(m, producer{s, task, named, conducted})
}

// work compiles the keys that steps and judges share: what to do, who does it and how often.
func (c *compiler) work(m mapping) *Step {
	s := &Step{
		Executor:      m.get("executor").name(),
		Command:       m.get("command").osText(),
		Body:          m.get("body").text(),
		Model:         m.get("model").text(),
		Spec:          m.get("spec").json(mappingKind),
		Capabilities:  capabilities(m.get("capabilities")),
		Cadence:       m.get("cadence").duration(0),
		MaxRunsPerDay: m.get("maxRunsPerDay").count(1, 0),
		MaxAttempts:   defaultMaxAttempts,
		MaxRuns:       1,
		Parallel:      1,
	}
	if s.Executor != "" || m.lacks("executor") {
		c.checkExecutor(m, s)
	}
	// The spec of any other executor is that executor's business.
	if _, err := Timeout(s.Spec); err != nil && (s.Kind() == Command || s.Kind() == Agent) {
		m.get("spec").field("timeout").strict().errorf("%v", err)
	}
	return s
}

// checkExecutor checks that the executor has what it needs. If it reports the
// executor as wrong, it leaves s with the one that was meant.
func (c *compiler) checkExecutor(m mapping, s *Step) {
	executor, command, body := m.get("executor"), m.get("command"), m.get("body")
	strict := !m.report.lenient
	switch s.Executor {
	case "":
		if command.present() && strict {
			command.errorf("this command would never run, because the default executor is agent; add executor: command")
			s.Executor = Command
		}
	case Command:
		if m.lacks("command") {
			executor.errorf("the executor is command, but there is no command; add one")
		} else if isBlank(command) {
			command.strict().errorf("command is blank; say what to run")
		}
	case Agent:
		if (m.lacks("body") || isBlank(body)) && m.lacks("bodyFile") {
			executor.errorf("the executor is agent, but there is no prompt; write one in body")
		}
	case Human:
	default:
		if meant, ok := Nearest(s.Executor, []string{Agent, Command, Human}); ok && strict && !c.executors[s.Executor] {
			executor.errorf("unknown executor %q; did you mean %q? If it is one of your own, list it under executors", s.Executor, meant)
			s.Executor = meant
			return
		}
	}
	if len(c.executors) > 0 && !c.executors[s.Kind()] {
		cmp.Or(executor, m.value).errorf("the executor %q is not among the workflow's executors; add it there, or choose one of them", s.Kind())
	}
}

func isBlank(v value) bool {
	return v.kind() == stringKind && strings.TrimSpace(v.node.Value) == ""
}

func capabilities(list value) []string {
	var tags []string
	for _, v := range list.list() {
		tag := v.name()
		if strings.Contains(tag, ":") {
			v.errorf(`the capability %q contains ":"; use another separator, such as "-"`, tag)
		}
		tags = append(tags, tag)
	}
	return tags
}

// consumes returns the usable names in a list, without repeats.
func consumes(list value) []reference {
	var refs []reference
	seen := map[string]bool{}
	for _, v := range list.list() {
		if name := artifactName(v); name != "" && !seen[name] {
			seen[name] = true
			refs = append(refs, reference{name, v})
		}
	}
	return refs
}

func effect(v value) *Effect {
	if !v.is(mappingKind) {
		return nil
	}
	v.strict().mapping(effectShape)
	if policy := v.field("onInvalidate"); policy.is(stringKind) && policy.node.Value != "escalate" {
		policy.errorf("onInvalidate: %.40q %s; the only choice is escalate", policy.node.Value, notYet)
	}
	return &Effect{Idempotent: v.field("idempotent").boolean(true)}
}
