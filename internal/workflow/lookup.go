package workflow

import "slices"

// Input returns the named input, or nil.
func (d *Def) Input(name string) *Input { return d.inputs[name] }

// Step returns the named step, or nil.
func (d *Def) Step(name string) *Step { return d.steps[name] }

// Output returns the output at path, or nil. For an element that is its collection's seal.
func (d *Def) Output(path string) *Output {
	collection, index, suffix := SplitPath(path)
	switch {
	case index < 0:
		return d.outputs[path]
	case suffix == "":
		return d.outputs[Seal(collection)]
	}
	return d.outputs[family(collection, suffix)]
}

// Result returns the output that a caller gets, or nil unless the workflow itself declares exactly one.
func (d *Def) Result() *Output {
	if len(d.Outputs)-d.IncludedOutputs != 1 {
		return nil
	}
	return d.outputs[d.Outputs[0]]
}

// Fans returns the steps that map or reduce a collection, in file order.
func (d *Def) Fans(collection string) []*Step { return d.fans[collection] }

// Consumers returns the steps that read path, judges included, in file order.
func (d *Def) Consumers(path string) []*Step { return d.consumers[path] }

// Readers returns the steps that consume an output, in any form.
func (d *Def) Readers(output *Output) []*Step {
	if output.Collection == "" {
		return d.consumers[output.Name]
	}
	return slices.DeleteFunc(slices.Clone(d.fans[output.Collection]), func(step *Step) bool {
		return !output.IsSeal() && step.Over.Suffix != output.Suffix
	})
}

// Below returns steps, and every step that reads what they make, however indirectly.
func (d *Def) Below(steps []*Step) []*Step {
	steps = slices.Clone(steps)
	seen := make(map[*Step]bool, len(steps))
	for _, step := range steps {
		seen[step] = true
	}
	for i := 0; i < len(steps); i++ {
		for _, output := range steps[i].Produces {
			for _, reader := range d.Readers(output) {
				if !seen[reader] {
					seen[reader], steps = true, append(steps, reader)
				}
			}
		}
	}
	return steps
}
