package project

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
)

// A Pipeline is a graph of skills: pipelines/NAME.yaml.
type Pipeline struct {
	Name  string `yaml:"name"`
	Steps []Step `yaml:"steps"`
}

// A Step runs one skill once the steps that it depends on are done.
type Step struct {
	ID        string   `yaml:"id"`
	Skill     string   `yaml:"skill"`
	Stage     string   `yaml:"stage"` // the item's current stage if empty
	DependsOn []string `yaml:"depends_on"`
}

// Pipelines returns the names of the pipelines.
func (p *Project) Pipelines() ([]string, error) { return p.Stems("pipelines", ".yaml") }

// Pipeline reads a pipeline. It has steps, their ids are distinct, and each can become ready.
func (p *Project) Pipeline(name string) (*Pipeline, error) {
	if err := CheckName("pipeline", name); err != nil {
		return nil, err
	}
	pipeline := new(Pipeline)
	doc, err := p.ReadYAML("pipelines/"+name+".yaml", pipeline)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		names, _ := p.Pipelines()
		return nil, fmt.Errorf("there is no pipeline %q; %s/pipelines has: %s", name, Dir, cmp.Or(strings.Join(names, ", "), "none"))
	case err != nil:
		return nil, err
	case pipeline.Name != name:
		return nil, doc.Errorf("name", "the name is %q but the file is %s.yaml; make them the same", pipeline.Name, name)
	case len(pipeline.Steps) == 0:
		return nil, doc.Errorf("steps", "there are no steps; add one with an id and a skill")
	}
	if err := checkSteps(doc, pipeline.Steps); err != nil {
		return nil, err
	}
	return pipeline, nil
}

func checkSteps(doc *Document, steps []Step) error {
	index := map[string]int{}
	for i, step := range steps {
		err := cmp.Or(CheckName("step id", step.ID), checkSkillName(step.Skill))
		if err == nil && step.Stage != "" {
			err = CheckName("stage", step.Stage)
		}
		if _, taken := index[step.ID]; taken {
			err = fmt.Errorf("two steps have the id %s; rename one", step.ID)
		}
		if err != nil {
			return doc.Errorf(fmt.Sprintf("steps/%d", i), "%w", err)
		}
		index[step.ID] = i
	}

	sound := make([]bool, len(steps))
	var visit func(i int, trail []string) error
	visit = func(i int, trail []string) error {
		if sound[i] {
			return nil
		}
		trail = append(trail, steps[i].ID)
		at := fmt.Sprintf("steps/%d/depends_on", i)
		for _, id := range steps[i].DependsOn {
			next, ok := index[id]
			if !ok {
				return doc.Errorf(at, "%s depends on %q, which is no step's id", steps[i].ID, id)
			}
			if start := slices.Index(trail, id); start >= 0 {
				return doc.Errorf(at, "%s needs %s, so none of them can start; remove a dependency", strings.Join(trail[start:], " needs "), id)
			}
			if err := visit(next, trail); err != nil {
				return err
			}
		}
		sound[i] = true
		return nil
	}
	for i := range steps {
		if err := visit(i, nil); err != nil {
			return err
		}
	}
	return nil
}
