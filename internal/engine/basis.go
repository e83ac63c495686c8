package engine

import (
	"slices"

	"owenwork/internal/workflow"
)

// A Fingerprint maps paths to versions. A missing artifact has version -1.
type Fingerprint map[string]int

// Inputs returns the paths that a task reads: its elements', and then the plain ones.
func (in *Instance) Inputs(step *workflow.Step, key string) []string {
	over := step.Over
	switch {
	case over == nil:
		return step.Consumes
	case !over.Reduce:
		return append([]string{key + over.Suffix}, step.Consumes...)
	}
	var paths []string
	for _, element := range in.elements[over.Collection] {
		if element.live() {
			paths = append(paths, element.Path+over.Suffix)
		}
	}
	return append(append(paths, workflow.Seal(over.Collection)), step.Consumes...)
}

// basis returns the paths that a is built from. A calls output has none: its child decides when it is stale.
func (in *Instance) basis(a *Artifact) []string {
	switch {
	case a.output == nil || a.output.Step.Call != nil:
		return nil
	case a.IsElement():
		return a.output.Step.Consumes
	}
	return in.Inputs(a.output.Step, a.Task().Key)
}

func (in *Instance) fingerprint(paths []string) Fingerprint {
	if len(paths) == 0 {
		return nil
	}
	fingerprint := make(Fingerprint, len(paths))
	for _, path := range paths {
		fingerprint[path] = in.version(path)
	}
	return fingerprint
}

func (in *Instance) version(path string) int {
	if a := in.artifacts[path]; a != nil {
		return a.Version
	}
	return -1
}

func (in *Instance) matches(fingerprint Fingerprint, basis []string) bool {
	return len(fingerprint) == len(basis) && !slices.ContainsFunc(basis, func(path string) bool {
		version, ok := fingerprint[path]
		return !ok || version != in.version(path)
	})
}

// moved returns why something built at fingerprint no longer stands on basis, or "".
func (in *Instance) moved(fingerprint Fingerprint, basis []string) string {
	for _, path := range basis {
		if version, ok := fingerprint[path]; !ok || version != in.version(path) {
			return path + " has changed"
		}
		if a := in.artifacts[path]; a != nil && a.State != Green {
			return path + " is no longer green"
		}
	}
	if len(fingerprint) != len(basis) {
		return "the step's inputs have changed"
	}
	return ""
}
