package project_test

import (
	"strings"
	"testing"

	"owenwork/internal/workloop/project"
)

func TestRangesAreComparedWithTheFormatLevel(t *testing.T) {
	for _, r := range []project.Range{project.CurrentRange, ">=v0.1.0", "=0.1.7", ">0.1.7-rc.1 <=0.1.7"} {
		check(t, r.Check())
	}
	for _, r := range []project.Range{">=0.2.0 <0.3.0", "<0.1.0", ">0.1.7", ">=0.1.10"} {
		wantError(t, r.Check(), "excludes format 0.1.7")
	}
	for _, r := range []project.Range{"0.1.7", "^0.1.0", "=>0.1.0", ">=one"} {
		wantError(t, r.Check(), "is not a version range")
	}
}

func TestOnlyAPinThatExcludesUsIsReset(t *testing.T) {
	const text = "# Ours.\nframework:\n    required_version: '>=0.0.1 <0.1.0' # why\nproject:\n    owner: ana\n"
	p := open(t, project.FrameworkFile, text)
	wantError(t, p.CheckVersion(), `framework.yaml:3: required_version ">=0.0.1 <0.1.0" excludes`)
	for _, want := range []project.Range{">=0.0.1 <0.1.0", ""} {
		was, err := p.ResetVersion()
		check(t, err)
		equal(t, was, want)
		equal(t, read(t, p, project.FrameworkFile), strings.Replace(text, ">=0.0.1 <0.1.0", ">=0.1.0 <0.2.0", 1))
	}
}

func TestSettingsThatCannotWorkAreRefused(t *testing.T) {
	const steps, edges = "name: p\nsteps:\n", "states: [a, b]\ntransitions:\n"
	load := map[string]func(*project.Project) (any, error){
		project.ConfigFile:    func(p *project.Project) (any, error) { return p.Config() },
		project.PolicyFile:    func(p *project.Project) (any, error) { return p.Policy() },
		project.LifecycleFile: func(p *project.Project) (any, error) { return p.Lifecycle() },
		"pipelines/p.yaml":    func(p *project.Project) (any, error) { return p.Pipeline("p") },
	}
	for _, c := range []struct{ name, text, want string }{
		{project.ConfigFile, "workflow:\n  default_profile: quick\n  profiles: {normal: [a]}", `:2: the default profile "quick" is not under workflow.profiles, which has: normal`},
		{project.ConfigFile, "workflow:\n  profiles:\n    normal: [a, a]", ":3: profile \"normal\" lists stage a twice"},
		{project.ConfigFile, "workflow:\n  profiles:\n    normal: ['a;b']", `:3: "a;b" is not a valid stage`},
		{project.ConfigFile, "workflow: {profiles: {normal: [a]}}\nskills:\n  stage_skills:\n    a: [../x]", `:4: "../x" is not a valid skill`},
		{project.PolicyFile, "budgets:\n  max_parallel_agents: 0", ":2: max_parallel_agents must be 1 or more"},
		{project.PolicyFile, "budgets:\n  max_fix_cycles: -1", ":2: max_fix_cycles must be 0 or more"},
		{project.LifecycleFile, edges + "- {from: a, to: c}", `:3: "c" is not a state`},
		{project.LifecycleFile, edges + "- {from: a, to: '*'}", `:3: an edge cannot lead to "*"`},
		{project.LifecycleFile, edges + "- {from: a, to: b, gate: humna}", `:3: "humna" is not a gate`},
		{"pipelines/p.yaml", "name: q\nsteps: [{id: a, skill: s}]", `:1: the name is "q" but the file is p.yaml`},
		{"pipelines/p.yaml", steps, ":2: there are no steps"},
		{"pipelines/p.yaml", steps + "- {id: a, skill: s}\n- {id: a, skill: s}", ":4: two steps have the id a"},
		{"pipelines/p.yaml", steps + "- {id: a, skill: s, depends_on: [z]}", `:3: a depends on "z", which is no step's id`},
		{"pipelines/p.yaml", steps + "- {id: a, skill: s, depends_on: [a]}", ":3: a needs a, so"},
		{
			"pipelines/p.yaml",
			steps + "- {id: a, skill: s, depends_on: [b]}\n- {id: b, skill: s, depends_on: [c]}\n- {id: c, skill: s, depends_on: [b]}",
			":5: b needs c needs b, so none of them can start",
		},
	} {
		_, err := load[c.name](open(t, c.name, c.text))
		wantError(t, err, c.name+c.want)
	}
	_, err := open(t).Pipeline("../config")
	wantError(t, err, "is not a valid pipeline")
	_, err = open(t).Config()
	wantError(t, err, "`owenwork init --repair` restores it")
}

func TestAnOldEdgeFromBlockedToAnywhereLeadsOnlyBack(t *testing.T) {
	l, err := open(t, project.LifecycleFile, "states: [blocked]\ntransitions: [{from: blocked, to: '*'}]").Lifecycle()
	check(t, err)
	equal(t, l.Transitions, []project.Edge{{From: "blocked", To: project.BlockedFrom}})
}

func manifest(name string) string {
	return "name: " + name + `
compatibility: {skill_api: 1, ox_agent: ">=0.1.0"}
inputs: {schema: in.json}
outputs: {schema: own/out.json}
evaluation: {suite: evals.yaml}
`
}

func TestASkillKeepsItsOwnNameAndSchema(t *testing.T) {
	p := open(t, "skills/lint/skill.yaml", manifest("ox-agent/lint"), "skills/other/skill.yaml", manifest("acme/lint"),
		"skills/other/own/out.json", `{"required": ["score"]}`,
		"skills/bad/skill.yaml", strings.Replace(manifest("bad"), "own/out.json", "../other/own/out.json", 1))
	for name, dir := range map[string]string{"lint": "lint", "ox-agent/lint": "lint", "acme/lint": "other", "other": "other", "ox-agent/other": "other"} {
		skill, err := p.Skill(name)
		check(t, err)
		equal(t, skill.Dir, dir)
	}
	skill, err := p.Skill("other")
	check(t, err)
	equal(t, skill.Name, "acme/lint")
	s, err := p.OutputSchema(skill)
	check(t, err)
	wantError(t, s.Validate([]byte("{}")), "score")

	for name, want := range map[string]string{
		"bad":    "skills/bad/skill.yaml:4: outputs.schema must name a file in the skill's own directory",
		"x/lint": "there is no skill", "../lint": "is not a valid skill", "a/b/lint": "is not a valid skill",
	} {
		_, err := p.Skill(name)
		wantError(t, err, want)
	}
}

func TestOnlyAnEnabledSkillThatMatchesItsPinMayRun(t *testing.T) {
	config := new(project.Config)
	pinned := func() *project.Project {
		p := open(t, "skills/lint/skill.yaml", manifest("acme/lint"), "skills/lint/SKILL.md", "Lint.\r\n", "skills/lint/.DS_Store", "")
		check(t, p.SetPin("lint", &project.Pin{SHA: "abc", Files: map[string]project.Digest{
			"skills/lint/skill.yaml": project.DigestOf([]byte(manifest("acme/lint"))),
			"skills/lint/SKILL.md":   project.DigestOf([]byte("Lint.\n")),
		}}))
		return p
	}
	_, err := pinned().RunnableSkill(config, "lint")
	wantError(t, err, "skill lint is not enabled")
	config.Skills.Enabled = []string{"lint"}
	_, err = pinned().RunnableSkill(config, "acme/lint")
	check(t, err)

	for want, tamper := range map[string]func(*project.Project) error{
		"SKILL.md: changed since lint was pinned to abc": func(p *project.Project) error { return p.WriteFile("skills/lint/SKILL.md", nil) },
		"SKILL.md: removed since":                        func(p *project.Project) error { return p.RemoveAll("skills/lint/SKILL.md") },
		"more.md: added since":                           func(p *project.Project) error { return p.WriteFile("skills/lint/more.md", nil) },
		`"config.yaml" is not a file of skill lint`: func(p *project.Project) error {
			return p.SetPin("lint", &project.Pin{Files: map[string]project.Digest{"config.yaml": ""}})
		},
	} {
		p := pinned()
		check(t, tamper(p))
		_, err = p.RunnableSkill(config, "lint")
		wantError(t, err, want)
	}
}

func TestPinsAreWrittenOneALineWithTheirUnknownKeys(t *testing.T) {
	p := open(t, project.PinsFile, `{"note": "x", "skills": {"a": {"sha": "1", "signer": "ana", "files": {"skills/a/f": "d"}}}}`)
	check(t, p.SetPin("b", &project.Pin{SHA: "2", Files: map[string]project.Digest{}}))
	equal(t, read(t, p, project.PinsFile), `{
  "schema_version": 1,
  "skills": {
    "a": {"sha": "1","signer": "ana","files": {"skills/a/f": "d"}},
    "b": {"name": "","source": "","sha": "2","installed_at": "","files": {}}
  },
  "note": "x"
}
`)
}
