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

var stepShape = &shape{
	noun: "a step",
	keys: []string{
		"name", "consumes", "produces", "executor", "command", "body", "bodyFile", "model", "workdir", "workdirFrom", "spec", "x",
		"generates", "capabilities", "maxAttempts", "maxSchemaFailures", "terminal", "effect", "on", "idleAfter", "onCancel",
		"parallel", "cadence", "maxRunsPerDay", "reapTtl", "maxLease", "invalidates",
	},
	refused: map[string]string{
		"escalation": "is not supported: it reroutes a step after rejects, and to ignore it would send work to the wrong place; remove it",
		"timeout":    "belongs under spec; write spec: {timeout: ...}",
		"onFailure":  "belongs under x.owenwork; write x: {owenwork: {onFailure: ...}}",
		"routing":    "belongs under x.owenwork; write x: {owenwork: {routing: ...}}",
		"schema":     "belongs to an output; write produces: [{name: ..., schema: ...}]",
		"judges":     "belongs to an output; write produces: [{name: ..., judges: ...}]",
	},
}

// step compiles one entry of steps.
func (c *compiler) step(v value) {
	switch callsInterface := v.field("callsInterface"); {
	case callsInterface.present():
		callsInterface.errorf("callsInterface is not supported: nothing here implements an interface, so the step could never run; remove the step")
	case v.field("include").present():
		if m, _ := v.mapping(includeShape); c.include(m) {
			return
		}
	case v.field("calls").present():
		m, _ := v.mapping(callShape)
		c.call(m)
		return
	default:
		if m, ok := v.mapping(stepShape); ok {
			c.ordinaryStep(m)
			return
		}
	}
	c.graph.incomplete = true
}

// addStep names s and adds it to the workflow.
func (c *compiler) addStep(m mapping, s *Step) *producer {
	name := m.require("name")
	s.Name = name.name()
	if s.Name == "human" || s.Name == "engine" {
		name.errorf("a step cannot be named %q, which is the name of a built-in actor; rename it", s.Name)
	}
	c.def.Steps = append(c.def.Steps, s)
	return &producer{Step: s, task: c.graph.addTask(), named: c.graph.addStep(s, name)}
}

func (c *compiler) ordinaryStep(m mapping) {
	s := c.work(m)
	p := c.addStep(m, s)
	s.X = m.get("x").json(mappingKind)
	s.MaxAttempts = m.get("maxAttempts").count(0, defaultMaxAttempts)
	s.Terminal = m.get("terminal").boolean(false)
	s.Parallel = m.get("parallel").count(1, 1)
	s.ReapTTL = m.get("reapTtl").duration(time.Second)
	s.MaxLease = m.get("maxLease").duration(time.Second)
	for _, v := range m.get("invalidates").list() {
		v.text() // The key is part of the language but has no effect.
	}

	p.consumes(m.get("consumes"))
	p.cleanup(m.get("onCancel"))
	triggers(m, s)
	c.effect(m.get("effect"), s)
	c.workdir(m, s)
	p.conducted = applyStepExtension(m, s)
	c.produces(m, p)
}

// work compiles the keys that steps and judges share: what to do, who does it and how often.
func (c *compiler) work(m mapping) *Step {
	body, readable := c.body(m)
	s := &Step{
		Executor:      m.get("executor").name(),
		Command:       m.get("command").osText(),
		Body:          body,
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
	if s.Executor == Agent && readable && strings.TrimSpace(body) == "" {
		m.get("executor").errorf("the executor is agent, but there is no prompt; write one in body")
	}
	// The spec of any other executor is that executor's business.
	if _, err := Timeout(s.Spec); err != nil && (s.Kind() == Command || s.Kind() == Agent) {
		m.get("spec").field("timeout").strict().errorf("%v", err)
	} else if _, err := IdleTimeout(s.Spec); err != nil && s.Kind() == Agent {
		m.get("spec").field("idleTimeout").strict().errorf("%v", err)
	}
	return s
}

// checkExecutor checks that the executor has what it needs. If it reports the
// executor as wrong, it leaves s with the one that was meant.
func (c *compiler) checkExecutor(m mapping, s *Step) {
	executor, command := m.get("executor"), m.get("command")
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
	case Agent, Human:
	default:
		if meant, ok := Nearest(s.Executor, []string{Agent, Command, Human}); ok && strict && !c.executors[s.Executor] {
			executor.errorf("unknown executor %q; did you mean %q? If it is one of your own, list it under executors", s.Executor, meant)
			s.Executor = meant
			return
		}
	}
	c.checkAllowed(cmp.Or(executor, m.value), s)
}

// checkAllowed holds a step to the workflow's executors.
func (c *compiler) checkAllowed(v value, s *Step) {
	switch {
	case len(c.executors) == 0 || c.executors[s.Kind()]:
	case s.Call != nil:
		v.errorf("a calls step counts as the executor %q, which is not among the workflow's executors; add it there", s.Kind())
	default:
		v.errorf("the executor %q is not among the workflow's executors; add it there, or choose one of them", s.Kind())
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
