package workflow

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
)

// maxInstances bounds the instances that one instance's calls lead to. They are created and locked together.
const maxInstances = 1000

var callShape = &shape{
	noun: "a calls step",
	keys: []string{"name", "calls", "inputs", "produces"},
	refused: map[string]string{
		"consumes": "cannot be set on a calls step, which waits for what it passes on; write inputs: {ITS_INPUT: OUR_ARTIFACT}",
	},
}

// call compiles a step that runs another workflow.
func (c *compiler) call(m mapping) {
	s := &Step{Call: new(Call), MaxAttempts: 1, MaxRuns: 1, Parallel: 1}
	p := c.addStep(m, s)
	p.maxSchemaFailures = defaultMaxSchemaFailures
	c.checkAllowed(m.value, s)

	calls := m.get("calls")
	target := c.use(calls)
	if target != nil {
		s.Call.Def = target.Name
		checkResult(calls, target)
		c.countInstances(calls, target.Name)
	}
	for _, w := range c.wires(m.get("inputs"), target) {
		if s.Call.Inputs == nil {
			s.Call.Inputs = map[string]string{}
		}
		s.Call.Inputs[w.input] = w.name
		s.Consumes = append(s.Consumes, w.name)
		p.task.need(w.name, w.value)
	}
	s.Consumes = distinct(s.Consumes)

	produces := m.require("produces")
	entries := c.declarations(m, "produces")
	if produces.isEmptyList() || len(entries) > 1 {
		produces.errorf("a calls step produces exactly one artifact, the result of the workflow that it calls; list one name")
	}
	for _, v := range entries {
		if group := v.field("group"); group.present() {
			group.errorf("a calls step has one output, so it cannot have a group; remove it")
			continue
		}
		out := c.output(v, p, "the output of a calls step")
		out.MaxAttempts = 1
		if out.IsSeal() {
			v.errorf("a calls step produces a single artifact, not a collection; remove the brackets")
		}
	}
}

// use returns the workflow that v names, or nil after a mistake here or in that workflow's file.
func (c *compiler) use(v value) *Def {
	name := v.name()
	if name == "" || v.report.overflow { // A look-up is too dear for a mistake that will not be listed.
		return nil
	}
	if strings.Contains(name, "/") {
		v.errorf(`%s cannot have a "/" in its target: that names a signed bundle, and those are not supported; name a workflow of your own`, v.label)
		return nil
	}
	def, err := c.catalog.find(name)
	switch {
	case errors.Is(err, errReported):
		c.broken = true
	case err != nil:
		v.errorf("%v", err)
	default:
		c.def.uses = append(c.def.uses, def)
	}
	return def
}

func checkResult(calls value, target *Def) {
	if result := target.Result(); result == nil {
		calls.errorf("%q declares %d outputs, and a called workflow needs exactly one as its result; give it outputs: [NAME]",
			target.Name, len(target.Outputs)-target.IncludedOutputs)
	} else if result.Collection != "" {
		calls.strict().errorf("the result of %q is the collection %q, and only a single artifact can be handed back; reduce it there, and list that in its outputs",
			target.Name, result.Collection)
	}
}

// countInstances adds what a call of the named workflow would create.
func (c *compiler) countInstances(v value, name string) {
	if c.instances > maxInstances {
		return
	}
	n, err := c.catalog.instances(name)
	if err != nil {
		v.errorf("%v", err)
	} else if c.instances += n; c.instances > maxInstances {
		v.strict().errorf("with this call and those that it leads to, the workflow would create more than %d instances; call less, or map over a collection", maxInstances)
	}
}

// A wire feeds another workflow's input from the artifact that it refers to.
type wire struct {
	input string
	reference
}

// wires reads the inputs of a calls step or an include, in file order. The target is nil if it is unknown.
func (c *compiler) wires(inputs value, target *Def) []wire {
	if !inputs.is(mappingKind) {
		return nil
	}
	var wires []wire
	for key, val := range pairs(inputs.node) {
		v := inputs.child(key, val)
		if target != nil && target.Input(key.Value) == nil {
			v.errorf("%q has no input named %.80q; %s", target.Name, key.Value, listInputs(target))
		}
		if name := v.artifactName(); name != "" {
			wires = append(wires, wire{key.Value, reference{name, v}})
		}
	}
	return wires
}

func listInputs(d *Def) string {
	const shown = 8
	var names []string
	for _, in := range d.Inputs[:min(len(d.Inputs), shown)] {
		names = append(names, in.Name)
	}
	list := cmp.Or(strings.Join(names, ", "), "none")
	if hidden := len(d.Inputs) - shown; hidden > 0 {
		list += fmt.Sprintf(" and %d more", hidden)
	}
	return "write ITS_INPUT: OUR_ARTIFACT (it has " + list + ")"
}
