package assets

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"owenwork/internal/schema"
	"owenwork/internal/workloop/project"
)

// example returns a skill's output schema, and the output that its instructions show.
func example(t *testing.T, dir string) (*schema.Schema, map[string]any) {
	t.Helper()
	s, err := schema.Compile(bundle()["skills/"+dir+"/schemas/output.schema.json"])
	check(t, err)
	_, text, _ := strings.Cut(string(bundle()["skills/"+dir+"/SKILL.md"]), "```json\n")
	var output map[string]any
	check(t, json.NewDecoder(strings.NewReader(text)).Decode(&output))
	return s, output
}

func fits(s *schema.Schema, output map[string]any) error {
	return s.Validate(must(json.Marshal(output)))
}

func TestEachSkillIsWholeAndAgreesWithItself(t *testing.T) {
	equal(t, len(Skills()), 13)
	for _, dir := range Skills() {
		t.Run(dir, func(t *testing.T) {
			check(t, fits(example(t, dir)))
			for name, kind := range map[string]string{"skill.yaml": "skill-manifest", "evals/evals.yaml": "evaluation"} {
				doc, err := project.DecodeYAML(name, bundle()["skills/"+dir+"/"+name], new(any))
				check(t, err)
				equal(t, doc.Check(Schema(kind)), nil)
			}
			source := readSkill(dir)
			var expected []string
			for _, c := range source.Cases {
				expected = append(expected, c.Expect...)
			}
			declared := []string{"preserves_scope"}
			for flag := range source.Flags {
				declared = append(declared, flag)
			}
			equal(t, slices.Compact(slices.Sorted(slices.Values(expected))), slices.Sorted(slices.Values(declared)))
		})
	}
}

func TestEveryBundledSchemaCompiles(t *testing.T) {
	for name, text := range bundle() {
		if !strings.HasSuffix(name, ".schema.json") {
			continue
		}
		if _, err := schema.Compile(text); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestNoSkillAdmitsAContradiction(t *testing.T) {
	for _, dir := range Skills() {
		s, output := example(t, dir)
		for outcome, want := range map[string]bool{
			"complete pass advance_stage":         true,
			"complete pass_with_notes complete":   true,
			"complete needs_rework retry":         true,
			"complete needs_rework escalate":      true,
			"blocked blocked await_input":         true,
			"blocked blocked escalate":            true,
			"failed needs_rework retry":           true,
			"complete pass await_input":           dir != "code-review",
			"complete needs_rework advance_stage": false,
			"complete needs_rework complete":      false,
			"complete pass retry":                 false,
			"complete pass escalate":              false,
			"complete blocked advance_stage":      false,
			"blocked needs_rework retry":          false,
			"blocked pass advance_stage":          false,
			"failed pass advance_stage":           false,
		} {
			var status, verdict, action string
			must(fmt.Sscan(outcome, &status, &verdict, &action))
			output["status"], output["verdict"], output["next_action"] = status, verdict, map[string]string{"type": action, "reason": ""}
			if err := fits(s, output); (err == nil) != want {
				t.Errorf("%s, %s: got %v, want accepted: %v", dir, outcome, err, want)
			}
		}
	}
}

func TestAReviewCitesItsFindingsAndCannotPassAMajorOne(t *testing.T) {
	for _, finding := range []map[string]string{
		{"severity": "major", "message": "Loses rows.", "citation": "a.go:1"},
		{"severity": "minor", "message": "Unclear.", "citation": "somewhere"},
		{"severity": "minor", "message": "Unclear."},
	} {
		s, output := example(t, "code-review")
		if output["findings"] = []any{finding}; fits(s, output) == nil {
			t.Errorf("a passing review with %v was accepted", finding)
		}
	}
}

func TestThePlanPipelineMakesAPlanBeforeItChecksOne(t *testing.T) {
	pipeline, err := newProject(t).Pipeline("plan")
	check(t, err)
	equal(t, pipeline.Steps[3:], []project.Step{
		{ID: "plan", Skill: "multi-stage-plan", Stage: "planning", DependsOn: []string{"specify"}},
		{ID: "validate", Skill: "verify", Stage: "verification", DependsOn: []string{"plan"}},
	})
}
