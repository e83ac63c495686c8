package agentfile

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"owenwork/internal/protocol"
	"owenwork/internal/runner/bundle"
)

// A Treatment is what [Prepare] does with a step.
type Treatment string

// The treatments.
const (
	// Compiled is an agent's step with a bag.
	Compiled Treatment = "compiled"
	// Plain is an agent's step with none. It needs no template.
	Plain Treatment = "plain"
	// Skipped is a step that no agent works.
	Skipped Treatment = "skipped"
)

// Prepared is a definition in the cache.
type Prepared struct {
	Name     string         `json:"name"`
	Version  int            `json:"version,omitempty"`
	Hash     string         `json:"hash"`
	Dir      string         `json:"dir"`
	Steps    []PreparedStep `json:"steps"`
	Children []*Prepared    `json:"children,omitempty"`
}

// A PreparedStep says what became of a step.
type PreparedStep struct {
	Name      string    `json:"name"`
	Treatment Treatment `json:"treatment"`
	// Template is the path of a compiled step's file.
	Template string   `json:"template,omitempty"`
	Notes    []string `json:"notes,omitempty"`

	text []byte
}

// Prepare caches a bundle and its children with their templates, or nothing if any step could not be stamped.
func Prepare(cache bundle.Cache, root *bundle.Bundle) (*Prepared, error) {
	bundles := append([]*bundle.Bundle{root}, root.Children...)
	all := make([]*Prepared, len(bundles))
	for i, b := range bundles {
		var err error
		if all[i], err = compile(cache, b); err != nil {
			return nil, fmt.Errorf("cannot prepare workflow %q: %w", b.Def.Name, err)
		}
	}
	if err := cache.Store(root); err != nil {
		return nil, err
	}
	for _, prepared := range all {
		for _, step := range prepared.Steps {
			if step.Treatment != Compiled {
				continue
			}
			if err := bundle.WriteTemplate(step.Template, step.text); err != nil {
				return nil, err
			}
		}
	}
	all[0].Children = all[1:]
	return all[0], nil
}

func compile(cache bundle.Cache, b *bundle.Bundle) (*Prepared, error) {
	dir, err := cache.Dir(b)
	prepared := &Prepared{Name: b.Def.Name, Version: b.Def.Version, Hash: b.Def.Hash, Dir: dir, Steps: []PreparedStep{}}
	for _, step := range b.Def.Steps {
		s, stepErr := compileStep(b, &step)
		if stepErr == nil && err == nil && s.Treatment == Compiled {
			s.Template, stepErr = cache.TemplatePath(b, step.Name)
		}
		prepared.Steps, err = append(prepared.Steps, s), errors.Join(err, stepErr)
	}
	return prepared, err
}

func compileStep(b *bundle.Bundle, step *protocol.BundleStep) (s PreparedStep, err error) {
	s = PreparedStep{Name: step.Name, Treatment: Skipped}
	note := func(format string, args ...any) { s.Notes = append(s.Notes, fmt.Sprintf(format, args...)) }
	switch {
	case step.Calls != "" && slices.ContainsFunc(b.Def.Pins, func(pin protocol.Pin) bool { return pin.Name == step.Calls }):
		note("calls %s", step.Calls)
	case step.Calls != "":
		note("calls %s, which the hub did not send along", step.Calls)
	case !step.ForAgent():
		note("executor: %s", step.Worker)
	default:
		s.Treatment = Plain
		s.text, err = template(b.Def.Name, step)
		for _, key := range slices.Sorted(maps.Keys(bags(step))) {
			if key == BagKey {
				s.Treatment = Compiled
			} else if key != "owenwork" {
				note("x.%s is not for Claude Code, and is left alone", key)
			}
		}
		for _, finding := range Lint(step) {
			note("x.%s.%s: %s", BagKey, finding.Field, finding.Message)
		}
	}
	return s, err
}
