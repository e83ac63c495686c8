package workflow

import "slices"

// WithConsumes returns a copy of d in which the named steps fire on the given
// plain consumes alone. They no longer reduce, wait for a trigger, or take
// their directory from a consume that they have lost.
func (d *Def) WithConsumes(consumes map[string][]string) *Def {
	changed := *d
	changed.source, changed.bodyFiles, changed.uses = "", nil, nil
	changed.Steps = make([]*Step, len(d.Steps))
	for i, original := range d.Steps {
		s := original.unlinked()
		changed.Steps[i] = s
		paths, named := consumes[s.Name]
		if !named {
			continue
		}
		if from := s.WorkdirFrom; from != nil && slices.Contains(s.Consumes, from.Path) && !slices.Contains(paths, from.Path) {
			s.WorkdirFrom = nil
		}
		if !s.Maps() {
			s.Over = nil
		}
		s.Consumes = slices.Clone(paths)
		s.OnAllGreen, s.OnIdle, s.OnInputs, s.IdleAfter = false, false, false, 0
	}
	changed.link()
	return &changed
}

// unlinked returns a copy of s that another definition can link. It shares all that linking leaves alone.
func (s *Step) unlinked() *Step {
	step := *s
	step.Produces = make([]*Output, len(s.Produces))
	for i, original := range s.Produces {
		out := *original
		out.Step, out.Judges, out.Group = nil, nil, nil
		step.Produces[i] = &out
	}
	return &step
}

// renamed returns an unlinked copy of s in which steps and their outputs have
// a prefix. What it reads may be an input, so those names come from resolve.
func (s *Step) renamed(prefix string, resolve func(path string) string) *Step {
	resolveAll := func(paths []string) []string {
		resolved := make([]string, len(paths))
		for i, path := range paths {
			resolved[i] = resolve(path)
		}
		return distinct(resolved) // Two inputs may be wired to one artifact.
	}
	step := s.unlinked()
	step.Name = prefix + s.Name
	step.Consumes = resolveAll(s.Consumes)
	for _, out := range step.Produces {
		out.Name = prefix + out.Name
		if out.Collection != "" {
			out.Collection = prefix + out.Collection
		}
	}
	step.Groups = nil
	for _, g := range s.Groups {
		step.Groups = append(step.Groups, &Group{g.Name, g.Exclusive, resolveAll(g.Of)})
	}
	if s.Over != nil {
		step.Over = &Fan{prefix + s.Over.Collection, s.Over.Suffix, s.Over.Reduce}
	}
	if s.Judge != nil {
		step.Judge = &Judge{s.Judge.Name, prefix + s.Judge.Path}
	}
	if s.Call != nil {
		step.Call = &Call{s.Call.Def, make(map[string]string, len(s.Call.Inputs))}
		for input, path := range s.Call.Inputs {
			step.Call.Inputs[input] = resolve(path)
		}
	}
	if s.OnCancel != nil {
		step.OnCancel = &Cleanup{resolveAll(s.OnCancel.Consumes)}
	}
	if s.WorkdirFrom != nil {
		step.WorkdirFrom = &Field{resolve(s.WorkdirFrom.Path), s.WorkdirFrom.Keys}
	}
	if s.Effect != nil && s.Effect.Handler != "" {
		step.Effect = &Effect{s.Effect.Idempotent, s.Effect.Pin, prefix + s.Effect.Handler}
	}
	return step
}

// distinct removes the repeats from names, in place, and keeps their order.
func distinct(names []string) []string {
	seen := make(map[string]bool, len(names))
	return slices.DeleteFunc(names, func(name string) bool {
		repeated := seen[name]
		seen[name] = true
		return repeated
	})
}
