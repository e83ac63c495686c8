package workflow

import (
	"cmp"
	"errors"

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
	def      *Def
	graph    graph
	catalog  *catalog
	readBody bodyReader

	// size is the file's with its aliases expanded, plus all that has been copied in so far.
	size int
	// full says that size has been reported as too large, so nothing more is to be copied.
	full bool
	// broken says that a workflow that this one needs has mistakes of its own.
	broken bool
	// instances is how many the calls so far would create.
	instances int
	// executors is the allow-list. It allows any when it is empty.
	executors map[string]bool
	// schemas saves compiling one text twice.
	schemas map[string]*schema.Schema
	// aliases has the line of each include.
	aliases         map[string]int
	includedOutputs []string
	postponed       []func()
}

// compile returns the definition in data, or nil after a mistake, and its name if that can be read.
func compile(r *report, data []byte, readBody bodyReader, workflows *catalog) (*Def, reference) {
	root, size := readTree(r, data)
	if root == nil {
		return nil, reference{}
	}

	top := value{root, "a workflow", positionOf(root), r}
	c := compiler{
		def:       &Def{source: string(data), bodyFiles: map[string]string{}},
		graph:     newGraph(top.field("steps").length()),
		catalog:   workflows,
		readBody:  readBody,
		size:      size,
		executors: map[string]bool{},
		schemas:   map[string]*schema.Schema{},
		aliases:   map[string]int{},
	}
	c.graph.incomplete = r.failed() // What has been reported so far is missing from the tree.
	m, ok := top.mapping(workflowShape)
	if ok {
		c.workflow(m)
	}
	name := reference{c.def.Name, m.get("name")}
	if r.failed() || c.broken {
		return nil, name
	}
	c.def.link()
	return c.def, name
}

// later puts work off until every step and input is known.
func (c *compiler) later(work func()) { c.postponed = append(c.postponed, work) }

// charge counts what v brings in against the file's limit, and reports whether it fits.
func (c *compiler) charge(v value, size int, what, remedy string) bool {
	c.size += size
	c.catalog.copied += size
	switch {
	case c.full:
	case c.size > maxSize:
		c.full = true
		v.errorf("with %s, the workflow is over the limit of 1 MiB; %s", what, remedy)
	case c.catalog.copied > maxCopied:
		c.full = true
		v.errorf("with %s, this workflow and those loaded with it have grown by over the limit of 16 MiB; %s", what, remedy)
	}
	return !c.full
}

func (c *compiler) workflow(m mapping) {
	d := c.def
	d.Name = workflowName(m.require("name"))
	defer c.catalog.enter(d.Name)()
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
	for _, work := range c.postponed {
		work()
	}
	c.outputs(m.get("outputs"))
}

func (c *compiler) outputs(list value) {
	var own []string
	for _, v := range list.list() {
		if name := v.pattern(); name.stem != "" {
			own = append(own, c.graph.result(name, v))
		}
	}
	own = distinct(own)
	c.def.Outputs = distinct(append(own, c.includedOutputs...))
	c.def.IncludedOutputs = len(c.def.Outputs) - len(own)
}

func workflowName(v value) string {
	name := v.name()
	if name != "" && !spelled(name, letters+digits, letters+digits+"_-") {
		v.errorf("%q cannot name a workflow; use letters, digits, _ and -, starting with a letter or a digit", name)
	}
	return name
}

// declarations returns the entries of a list that declares artifacts, and tells the graph if some may be lost.
func (c *compiler) declarations(m mapping, key string) []value {
	v := m.get(key)
	entries := v.list()
	if len(entries) == 0 && !m.lacksEntries(key) {
		c.graph.incomplete = true
	}
	return entries
}

func (c *compiler) input(v value) {
	if v.kind() == stringKind {
		v.errorf("an input must be a mapping; write {name: %.40q}", v.node.Value)
		c.graph.addInput(reference{v.artifactName(), v})
		return
	}
	m, ok := v.mapping(inputShape)
	if !ok {
		c.graph.incomplete = true
		return
	}
	name := m.require("name")
	in := &Input{
		Name:     name.artifactName(),
		SeedOwed: m.get("seedOwed").boolean(false),
		Producer: cmp.Or(m.get("producer").name(), Human),
		Schema:   c.schema(m.get("schema")),
	}
	c.graph.addInput(reference{in.Name, name})
	c.def.Inputs = append(c.def.Inputs, in)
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
