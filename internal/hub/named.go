package hub

import (
	"strings"

	"owenwork/internal/engine"
	"owenwork/internal/hub/store"
	"owenwork/internal/workflow"
)

// maxSuggested keeps the search for a near miss short in a large collection.
const maxSuggested = 2000

// named returns the artifact at a path, or else those of the step with that name. It returns at least one.
func named(f *store.Flow, name string) ([]*engine.Artifact, error) {
	if a := f.Artifact(name); a != nil {
		return []*engine.Artifact{a}, nil
	}
	step := f.Def().Step(name)
	if step == nil {
		var paths []string
		for _, a := range f.Artifacts() {
			if paths = append(paths, a.Path); len(paths) == maxSuggested {
				break
			}
		}
		return nil, notFound("%s has no artifact or step %q%s", f.Def().Name, name, suggest(name, paths))
	}
	artifacts := made(f, step)
	if len(artifacts) == 0 {
		return nil, conflict("the step %q has no artifacts yet", name)
	}
	return artifacts, nil
}

func namedOne(f *store.Flow, name string) (*engine.Artifact, error) {
	artifacts, err := named(f, name)
	if err != nil {
		return nil, err
	}
	if len(artifacts) > 1 {
		return nil, badRequest("the step %q has several outputs; name one of %s", name, listPaths(artifacts))
	}
	return artifacts[0], nil
}

// made returns the artifacts that a step builds or judges, for all of its elements.
func made(f *store.Flow, step *workflow.Step) (artifacts []*engine.Artifact) {
	switch {
	case step.Maps():
		for _, element := range f.Elements(step.Over.Collection) {
			artifacts = append(artifacts, f.Outputs(step, element.Path)...)
		}
	case step.Judge == nil:
		artifacts = f.Outputs(step, "")
	case f.Artifact(step.Judge.Path) != nil:
		artifacts = append(artifacts, f.Artifact(step.Judge.Path))
	}
	return artifacts
}

// stepNamed follows a name such as caller/step to the flow that has the step.
// The step is nil if the name is empty or ends at a call that has been made.
func stepNamed(f *store.Flow, name string) (*store.Flow, *workflow.Step, error) {
	if name == "" {
		return f, nil, nil
	}
	outer, inner, _ := strings.Cut(name, "/")
	step := f.Def().Step(outer)
	if step == nil || step.Call == nil && inner != "" {
		var names []string
		for _, step := range f.Def().Steps {
			names = append(names, step.Name)
		}
		return nil, nil, notFound("%s has no step %q%s", f.Def().Name, name, suggest(name, names))
	}
	if step.Call != nil && callee(f, step) != nil {
		return stepNamed(callee(f, step), inner)
	}
	return f, step, nil
}

func outputPaths(step *workflow.Step) []string {
	paths := make([]string, len(step.Produces))
	for i, output := range step.Produces {
		paths[i] = output.Name
	}
	return paths
}
