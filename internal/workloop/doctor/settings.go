package doctor

import (
	"fmt"
	"maps"
	"path"
	"slices"

	"owenwork/internal/harness"
	"owenwork/internal/workloop/assets"
	"owenwork/internal/workloop/project"
)

// decode reads a YAML file into v and checks it against the schema of its kind.
// It returns nil if it found a problem.
func (c *checker) decode(name, kind string, v any) *project.Document {
	doc, err := c.ReadYAML(name, v)
	if c.fail(err) || c.fail(doc.Check(assets.Schema(kind))...) {
		return nil
	}
	return doc
}

// yamlFiles returns the names of the YAML files in dir.
func (c *checker) yamlFiles(dir string) []string {
	names, err := c.Stems(dir, ".yaml")
	c.fail(err)
	for i, stem := range names {
		names[i] = path.Join(dir, stem+".yaml")
	}
	return names
}

// settings checks each file first by its schema, which finds every mistake at
// once, and then by its loader, which knows the rules that a schema cannot state.
func (c *checker) settings() {
	if c.decode(project.FrameworkFile, "framework", new(any)) != nil {
		c.fail(c.CheckVersion())
	}
	if c.decode(project.PolicyFile, "policy", new(any)) != nil {
		_, err := c.Policy()
		c.fail(err)
	}
	if c.decode(project.LifecycleFile, "lifecycle", new(any)) != nil {
		_, err := c.Lifecycle()
		c.fail(err)
	}
	for _, name := range c.yamlFiles("integrations") {
		var integration harness.Integration
		if c.decode(name, "integration", &integration) != nil {
			// It may lack only something of this machine's, such as a token.
			integration.File = path.Join(project.Dir, name)
			_, err := integration.Open()
			c.warn(err)
		}
	}
	stages := c.knownStages()
	c.config(stages)
	c.pipelines(stages)
}

// A stageSet holds the stages that workflows/ lists. It is empty if that has problems of its own.
type stageSet []string

func (c *checker) knownStages() stageSet {
	var stages stageSet
	sound := true
	for _, name := range c.yamlFiles("workflows") {
		var workflow struct {
			Stages []string `yaml:"stages"`
		}
		sound = c.decode(name, "workflow", &workflow) != nil && sound
		stages = append(stages, workflow.Stages...)
	}
	if !sound {
		return nil
	}
	return stages
}

func (s stageSet) check(doc *project.Document, at, stage string) error {
	if len(s) == 0 || stage == "" || slices.Contains(s, stage) {
		return nil
	}
	return doc.Errorf(at, "%q is not a stage; correct it, or list it in a file under workflows/", stage)
}

func (c *checker) config(stages stageSet) {
	doc := c.decode(project.ConfigFile, "config", new(project.Config))
	if doc == nil {
		return
	}
	config, err := c.Config()
	if c.fail(err) {
		return
	}
	for _, profile := range slices.Sorted(maps.Keys(config.Workflow.Profiles)) {
		for i, stage := range config.Workflow.Profiles[profile] {
			c.fail(stages.check(doc, fmt.Sprintf("workflow/profiles/%s/%d", profile, i), stage))
		}
	}
	for i, name := range config.Skills.Enabled {
		if !c.Exists("skills/"+name) && slices.Contains(omittedSkills, name) {
			continue
		}
		if skill, err := c.Skill(name); err == nil {
			c.skill(skill)
		} else if c.Exists("skills/" + name) {
			c.fail(err)
		} else {
			c.fail(doc.Errorf(fmt.Sprintf("skills/enabled/%d", i), "%w", err))
		}
	}
	for _, stage := range slices.Sorted(maps.Keys(config.Skills.StageSkills)) {
		at := "skills/stage_skills/" + stage
		c.fail(stages.check(doc, at, stage))
		for _, name := range config.Skills.StageSkills[stage] {
			skill, err := c.Skill(name)
			if err != nil {
				skill = &project.Skill{Dir: name}
			}
			if !config.Enables(skill) {
				c.warn(doc.Errorf(at, "stage %s cannot run %s until it is in skills.enabled", stage, name))
			}
		}
	}
}

// omittedSkills are bundled with Ox-Agent and not with us. Its configurations enable them, and nothing needs them.
var omittedSkills = []string{"clean-user-facing-text", "remove-ai-marks"}

func (c *checker) pipelines(stages stageSet) {
	names, err := c.Pipelines()
	c.fail(err)
	for _, name := range names {
		doc := c.decode("pipelines/"+name+".yaml", "pipeline", new(project.Pipeline))
		if doc == nil {
			continue
		}
		pipeline, err := c.Pipeline(name)
		if c.fail(err) {
			continue
		}
		for i, step := range pipeline.Steps {
			c.fail(stages.check(doc, fmt.Sprintf("steps/%d/stage", i), step.Stage))
			if _, err := c.Skill(step.Skill); err != nil {
				c.warn(doc.Errorf(fmt.Sprintf("steps/%d/skill", i), "step %s cannot run: %w", step.ID, err))
			}
		}
	}
}
