package project

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"

	"owenwork/internal/schema"
)

// The files that every skill's directory holds.
const (
	ManifestFile     = "skill.yaml"
	InstructionsFile = "SKILL.md"
)

// A Skill is a package under skills/, as its manifest describes it.
type Skill struct {
	Dir string `yaml:"-"` // its name in skills/, in config.yaml and in pipelines

	Name          string `yaml:"name"` // its name in packets, outputs and events, such as ox-agent/tdd
	Version       string `yaml:"version"`
	Compatibility struct {
		SkillAPI int   `yaml:"skill_api"`
		OxAgent  Range `yaml:"ox_agent"`
	} `yaml:"compatibility"`
	Inputs struct {
		Schema string `yaml:"schema"`
	} `yaml:"inputs"`
	Outputs struct {
		Schema string `yaml:"schema"`
	} `yaml:"outputs"`
	Evaluation struct {
		Suite string `yaml:"suite"`
	} `yaml:"evaluation"`
}

// Path returns the name in the project of a file in the package, or with "" of its directory.
func (s *Skill) Path(file string) string { return path.Join("skills", s.Dir, file) }

// Is reports whether name is one of the skill's spellings. Ox-Agent calls
// every skill ox-agent/DIR, whatever its manifest says.
func (s *Skill) Is(name string) bool {
	return name == s.Name || strings.TrimPrefix(name, "ox-agent/") == s.Dir
}

// CheckCompatible returns an error if the skill was written for another version of the formats.
func (s *Skill) CheckCompatible() error {
	if s.Compatibility.SkillAPI != 1 {
		return Errorf(s.Path(ManifestFile), "compatibility.skill_api is %d, and this program implements 1", s.Compatibility.SkillAPI)
	}
	if err := s.Compatibility.OxAgent.Check(); err != nil {
		return Errorf(s.Path(ManifestFile), "compatibility.ox_agent %w; use another version of the skill", err)
	}
	return nil
}

// SkillDirs returns the names of the directories in skills/.
func (p *Project) SkillDirs() ([]string, error) {
	entries, err := p.ReadDir("skills")
	var dirs []string
	for _, entry := range entries {
		if !entry.Type().IsRegular() && entry.Name()[0] != '.' {
			dirs = append(dirs, entry.Name())
		}
	}
	return dirs, err
}

// Skill reads the manifest of a skill, given its directory or its name.
func (p *Project) Skill(name string) (*Skill, error) {
	if err := checkSkillName(name); err != nil {
		return nil, err
	}
	dir := path.Base(name)
	skill, err := p.readSkill(dir)
	if err == nil && skill.Is(name) || err != nil && p.Exists("skills/"+dir) {
		return skill, restorable(err)
	}
	// A skill may be installed in a directory that is not named after it.
	dirs, err := p.SkillDirs()
	if err != nil {
		return nil, err
	}
	for _, dir := range dirs {
		if skill, err := p.readSkill(dir); err == nil && skill.Name == name {
			return skill, nil
		}
	}
	return nil, fmt.Errorf("there is no skill %q; `owenwork skills list` shows those there are", name)
}

// RunnableSkill is [Project.Skill] for a skill that is about to be given to an
// agent: it must be enabled, compatible and, if it is pinned, unchanged.
func (p *Project) RunnableSkill(config *Config, name string) (*Skill, error) {
	skill, err := p.Skill(name)
	if err != nil {
		return nil, err
	}
	if !config.Enables(skill) {
		return nil, Errorf(ConfigFile, "skill %s is not enabled; add it to skills.enabled", skill.Dir)
	}
	if err := cmp.Or(skill.CheckCompatible(), p.CheckPin(skill.Dir)); err != nil {
		return nil, err
	}
	return skill, nil
}

// OutputSchema compiles the schema that a skill's output must fit.
func (p *Project) OutputSchema(s *Skill) (*schema.Schema, error) {
	return p.Schema(s.Path(s.Outputs.Schema))
}

// Schema compiles a JSON Schema file.
func (p *Project) Schema(name string) (*schema.Schema, error) {
	text, err := p.ReadText(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, Errorf(name, "the schema is missing; restore it, or correct its path in %s", ManifestFile)
	}
	if err != nil {
		return nil, err
	}
	compiled, err := schema.Compile(text)
	if err != nil {
		return nil, Errorf(name, "invalid schema: %w", err)
	}
	return compiled, nil
}

func (p *Project) readSkill(dir string) (*Skill, error) {
	data, err := p.ReadFile(path.Join("skills", dir, ManifestFile))
	if err != nil {
		return nil, err
	}
	skill, _, err := DecodeSkill(dir, data)
	return skill, err
}

// DecodeSkill reads the manifest of the skill in dir. The paths in it stay inside the package.
func DecodeSkill(dir string, manifest []byte) (*Skill, *Document, error) {
	s := &Skill{Dir: dir}
	doc, err := DecodeYAML(s.Path(ManifestFile), manifest, s)
	if err != nil {
		return nil, nil, err
	}
	if err := checkSkillName(s.Name); err != nil {
		return nil, nil, doc.Errorf("name", "%w", err)
	}
	for _, file := range []struct{ key, name string }{
		{"inputs/schema", s.Inputs.Schema}, {"outputs/schema", s.Outputs.Schema}, {"evaluation/suite", s.Evaluation.Suite},
	} {
		if CheckPath(path.Clean(file.name)) != nil {
			return nil, nil, doc.Errorf(file.key, "%s must name a file in the skill's own directory, not %q",
				strings.ReplaceAll(file.key, "/", "."), file.name)
		}
	}
	return s, doc, nil
}

// checkSkillName accepts DIR and OWNER/DIR.
func checkSkillName(name string) error {
	owner, dir, qualified := strings.Cut(name, "/")
	if CheckName("", owner) != nil || qualified && CheckName("", dir) != nil {
		return fmt.Errorf("%.140q is not a valid skill: write it like code-review or acme/lint", name)
	}
	return nil
}
