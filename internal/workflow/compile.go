package workflow

import (
	"cmp"
	"errors"
	"strings"

	"owenwork/internal/schema"
)

var (
	workflowShape = &shape{
		noun: "a workflow",
		keys: []string{"name", "title", "description", "inputs", "steps", "outputs", "executors", "engine", "x", "modifiers", "invariants"},
	}
	inputShape = &shape{
		noun: "an input",
		keys: []string{"name", "seedOwed", "schema", "producer"},
	}
)

// A compiler builds the definition of one file.
type compiler struct {
	def   *Def
	graph graph
	// size is the file's with its aliases expanded, plus what judges have inherited so far.
	size int
	// executors is the allow-list. It allows any when it is empty.
	executors map[string]bool
	// schemas saves compiling one text twice.
	schemas map[string]*schema.Schema
}

// compile returns the definition in data and the position of its name. If it
// reports a mistake, only the name can be used, and that may be empty.
func compile(r *report, data []byte) (*Def, position) {
	root, size := readTree(r, data)
	if root == nil {
		return new(Def), position{}
	}

	c := compiler{
		def:       &Def{source: string(data)},
		graph:     newGraph(),
		size:      size,
		executors: map[string]bool{},
		schemas:   map[string]*schema.Schema{},
	}
	c.graph.incomplete = r.failed() // What has been reported so far is missing from the tree.
	m, ok := value{root, "a workflow", positionOf(root), r}.mapping(workflowShape)
	if ok {
		c.workflow(m)
	}
	if !r.failed() {
		c.def.link()
	}
	return c.def, m.get("name").at
}

func (c *compiler) workflow(m mapping) {
	d := c.def
	d.Name = workflowName(m.require("name"))
	d.Title = m.get("title").text()
	d.Description = m.get("description").text()
	d.X = m.get("x").json(mappingKind)
	d.Modifiers = m.get("modifiers").json(listKind)
	d.Invariants = m.get("invariants").json(listKind)
	applyWorkflowExtension(m.get("x"), d)
	if engine := m.get("engine"); engine.count(1, 1) != 1 {
		engine.errorf("this release runs only engine 1; update owenwork, or remove the key")
	}
	for _, v := range m.get("executors").list() {
		if name := v.name(); name != "" {
			c.executors[name] = true
		}
	}

	for _, v := range c.declarations(m, "inputs") {
		c.input(v)
	}
	if steps := m.require("steps"); steps.isEmptyList() {
		steps.errorf("steps is empty; add a step")
	}
	for _, v := range c.declarations(m, "steps") {
		c.step(v)
	}
	c.graph.incomplete = c.graph.incomplete || len(d.Steps) == 0
	c.graph.check()

	for _, v := range m.get("outputs").list() {
		if name := artifactName(v); name != "" {
			c.graph.checkOutput(reference{name, v})
			d.Outputs = append(d.Outputs, name)
		}
	}
}

func workflowName(v value) string {
	const alphanumeric = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
	name := v.name()
	if name != "" && (strings.Trim(name, alphanumeric+"_-") != "" || name[0] == '_' || name[0] == '-') {
		v.errorf("%q cannot name a workflow; use letters, digits, _ and -, starting with a letter or a digit", name)
	}
	return name
}

// declarations returns the entries of a list that declares artifacts, and tells the graph if some may be lost.
func (c *compiler) declarations(m mapping, key string) []value {
	v := m.get(key)
	entries := v.list()
	if len(entries) == 0 && !m.lacks(key) && !v.isEmptyList() {
		c.graph.incomplete = true
	}
	return entries
}

func (c *compiler) input(v value) {
	if v.kind() == stringKind {
		v.errorf("an input must be a mapping; write {name: %.40q}", v.node.Value)
		c.graph.addInput(reference{artifactName(v), v})
		return
	}
	m, ok := v.mapping(inputShape)
	if !ok {
		c.graph.incomplete = true
		return
	}
	name := m.require("name")
	in := &Input{
		Name:     artifactName(name),
		SeedOwed: m.get("seedOwed").boolean(false),
		Producer: cmp.Or(m.get("producer").name(), Human),
		Schema:   c.schema(m.get("schema")),
	}
	c.graph.addInput(reference{in.Name, name})
	c.def.Inputs = append(c.def.Inputs, in)
}

// artifactName returns "" for a name that cannot be used.
func artifactName(v value) string {
	name := v.trimmed().name()
	if strings.ContainsAny(name, "[]") {
		v.errorf("%q is a collection pattern, which %s; use a name without brackets", name, notYet)
		return ""
	}
	return name
}

func (c *compiler) schema(v value) *schema.Schema {
	want := mappingKind
	if v.kind() == boolKind {
		want = boolKind
	}
	doc := v.json(want)
	if doc == nil {
		return nil
	}
	if s, ok := c.schemas[string(doc)]; ok {
		return s
	}
	s, err := schema.Compile(doc)
	if invalid, ok := errors.AsType[*schema.Error](err); ok {
		for _, violation := range invalid.Violations {
			v.descend(violation.Path).errorf("invalid schema: %v", violation)
		}
	} else if err != nil {
		v.errorf("invalid schema: %v", err)
	} else {
		c.schemas[string(doc)] = s
	}
	return s
}
