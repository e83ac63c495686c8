package workflow

import "slices"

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

// Readers returns the steps that consume an output, in any form.
func (d *Def) Readers(output *Output) []*Step {
	if output.Collection == "" {
		return d.consumers[output.Name]
	}
	return slices.DeleteFunc(slices.Clone(d.fans[output.Collection]), func(step *Step) bool {
		return !output.IsSeal() && step.Over.Suffix != output.Suffix
	})
}
