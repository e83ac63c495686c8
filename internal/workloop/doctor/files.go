package doctor

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"owenwork/internal/workloop/assets"
	"owenwork/internal/workloop/eval"
	"owenwork/internal/workloop/project"
)

// CheckSkills checks every skill, enabled or not.
func CheckSkills(p *project.Project) Report {
	c := newChecker(p)
	c.assets("skills/")
	c.pins()
	dirs, err := p.SkillDirs()
	c.fail(err)
	for _, dir := range dirs {
		if skill, err := p.Skill(dir); !c.fail(err) {
			c.skill(skill)
		}
	}
	return c.Report
}

func (c *checker) skill(s *project.Skill) {
	c.decode(s.Path(project.ManifestFile), "skill-manifest", new(any))
	c.fail(s.CheckCompatible())
	if name := s.Path(project.InstructionsFile); !c.Exists(name) {
		c.fail(project.Errorf(name, "missing, so the skill has no instructions"))
	}
	for _, name := range []string{s.Inputs.Schema, s.Outputs.Schema} {
		_, err := c.Schema(s.Path(name))
		c.fail(err)
	}
	if name := s.Path(s.Evaluation.Suite); !c.Exists(name) {
		c.warn(project.Errorf(name, "missing, so the skill cannot be evaluated"))
	} else if _, err := eval.Load(c.Project, s); err != nil {
		c.warn(err)
	}
}

const fixRestores = "missing; `owenwork doctor --fix` restores it"

func (c *checker) seeds() {
	for _, name := range assets.MissingSeeds(c.Project) {
		c.fail(project.Errorf(name, fixRestores))
	}
	c.fail(assets.CheckLock(c.Project))
	c.warn(assets.CheckGitRules(c.Project)...)
}

// assets compares the assets whose names begin with prefix with the lock.
func (c *checker) assets(prefix string) {
	all, err := assets.Survey(c.Project)
	c.fail(err)
	for _, a := range all {
		if !strings.HasPrefix(a.Name, prefix) {
			continue
		}
		if a.NotExecutable {
			c.fail(project.Errorf(a.Name, "the script has lost its execute bit; `owenwork doctor --fix` restores it"))
		}
		switch a.State {
		case assets.Missing:
			if !a.Bundled() {
				c.fail(project.Errorf(a.Name, "missing, and not bundled; restore it from git, or let `owenwork doctor --fix` forget it"))
			} else if a.Locked() { // Otherwise it is new in the bundle, and the project has done without it.
				c.fail(project.Errorf(a.Name, fixRestores))
			}
		case assets.Modified:
			c.warn(project.Errorf(a.Name, "modified; a sync will keep it as it is"))
		case assets.Outdated:
			c.warn(project.Errorf(a.Name, "out of date; `owenwork init --repair --sync` updates it"))
		case assets.Retired:
			c.warn(project.Errorf(a.Name, "no longer bundled; `owenwork init --repair --sync` removes it"))
		case assets.Unlisted:
			c.warn(project.Errorf(a.Name, "not listed in %s and unlike the bundled file; a sync will keep it as it is", assets.LockFile))
		}
	}
}

func (c *checker) pins() {
	pins, err := c.Pins()
	if c.fail(err) {
		return
	}
	var text json.RawMessage
	if c.PinsMerged() {
		c.warn(project.Errorf(project.PinsFile, "a merge has left it as invalid JSON, which Ox-Agent cannot read; `owenwork doctor --fix` tidies it"))
	} else if c.ReadJSON(project.PinsFile, &text) == nil {
		if err := assets.Schema("remote-skills-lock").Validate(text); err != nil {
			c.fail(project.Errorf(project.PinsFile, "%w", err))
		}
	}
	for _, dir := range slices.Sorted(maps.Keys(pins)) {
		c.fail(c.CheckPin(dir))
	}
}
