package project

import (
	"maps"
	"slices"
	"strings"
)

// The files that a project's users own.
const (
	ConfigFile = "config.yaml"
	PolicyFile = "policy.yaml"
)

// Config is config.yaml.
type Config struct {
	Project struct {
		Name               string `yaml:"name"`
		TestCommand        string `yaml:"test_command"`
		TestTimeoutSeconds int32  `yaml:"test_timeout_seconds"`
	} `yaml:"project"`
	Workflow struct {
		DefaultProfile string              `yaml:"default_profile"`
		Profiles       map[string][]string `yaml:"profiles"` // stages, in order
	} `yaml:"workflow"`
	Skills struct {
		Enabled     []string            `yaml:"enabled"`
		StageSkills map[string][]string `yaml:"stage_skills"` // skills, in order
	} `yaml:"skills"`
}

// Config reads config.yaml. Its default profile exists, and its stages and skills have safe names.
func (p *Project) Config() (*Config, error) {
	c := new(Config)
	c.Workflow.DefaultProfile, c.Project.TestTimeoutSeconds = "normal", 3600
	doc, err := p.ReadYAML(ConfigFile, c)
	if err != nil {
		return nil, restorable(err)
	}
	if c.Project.TestTimeoutSeconds < 1 {
		return nil, doc.Errorf("project/test_timeout_seconds", "test_timeout_seconds must be 1 or more")
	}
	profiles := slices.Sorted(maps.Keys(c.Workflow.Profiles))
	if !slices.Contains(profiles, c.Workflow.DefaultProfile) {
		return nil, doc.Errorf("workflow/default_profile", "the default profile %q is not under workflow.profiles, which has: %s",
			c.Workflow.DefaultProfile, strings.Join(profiles, ", "))
	}
	for _, profile := range profiles {
		stages := c.Workflow.Profiles[profile]
		for i, stage := range stages {
			if err := CheckName("stage", stage); err != nil {
				return nil, doc.Errorf("workflow/profiles/"+profile, "%w", err)
			}
			if slices.Index(stages, stage) < i {
				return nil, doc.Errorf("workflow/profiles/"+profile, "profile %q lists stage %s twice; remove one", profile, stage)
			}
		}
	}
	for _, stage := range slices.Sorted(maps.Keys(c.Skills.StageSkills)) {
		for _, skill := range c.Skills.StageSkills[stage] {
			if err := checkSkillName(skill); err != nil {
				return nil, doc.Errorf("skills/stage_skills/"+stage, "%w", err)
			}
		}
	}
	return c, nil
}

// Enables reports whether skills.enabled lists s, by its directory or its name.
func (c *Config) Enables(s *Skill) bool {
	return slices.ContainsFunc(c.Skills.Enabled, s.Is)
}

// Policy is the part of policy.yaml that has an effect.
type Policy struct {
	Approvals struct {
		// Approvers are the only names that may pass a gate. If there are none, any name may.
		Approvers []string `yaml:"approvers"`
	} `yaml:"approvals"`
	Budgets struct {
		MaxParallelAgents int `yaml:"max_parallel_agents"`
		MaxFixCycles      int `yaml:"max_fix_cycles"`
	} `yaml:"budgets"`
}

// Policy reads policy.yaml.
func (p *Project) Policy() (*Policy, error) {
	policy := new(Policy)
	policy.Budgets.MaxParallelAgents, policy.Budgets.MaxFixCycles = 4, 3
	doc, err := p.ReadYAML(PolicyFile, policy)
	switch {
	case err != nil:
		return nil, restorable(err)
	case policy.Budgets.MaxParallelAgents < 1:
		return nil, doc.Errorf("budgets/max_parallel_agents", "max_parallel_agents must be 1 or more")
	case policy.Budgets.MaxFixCycles < 0:
		return nil, doc.Errorf("budgets/max_fix_cycles", "max_fix_cycles must be 0 or more")
	}
	return policy, nil
}
