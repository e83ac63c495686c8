// Package eval hands a skill's evaluation cases to an agent and scores what comes back.
//
// Only the schema is really checked. Quality is the agent's own word: the flags
// that it sets in its output.
package eval

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"

	"owenwork/internal/schema"
	"owenwork/internal/workloop/assets"
	"owenwork/internal/workloop/journal"
	"owenwork/internal/workloop/project"
)

// schemaFlag is the one expectation that is not taken from the agent.
const schemaFlag = "output_schema_valid"

// A Suite is a skill's evals.yaml.
type Suite struct {
	Cases      []Case `yaml:"cases"`
	Thresholds Rates  `yaml:"thresholds"`

	project *project.Project
	skill   *project.Skill
}

// A Case is one exercise.
type Case struct {
	ID       string          `yaml:"id"`
	Prompt   string          `yaml:"prompt"`
	Expected map[string]bool `yaml:"expected"`
}

// Rates are shares of the recorded cases, from 0 to 1.
type Rates struct {
	Schema  float64 `yaml:"schema_pass_rate" json:"schema_rate"`
	Quality float64 `yaml:"quality_pass_rate" json:"quality_rate"`
}

// Load reads a skill's suite. It has cases, and their ids are distinct and safe as file names.
func Load(p *project.Project, skill *project.Skill) (*Suite, error) {
	s := &Suite{project: p, skill: skill}
	doc, err := p.ReadYAML(skill.Path(skill.Evaluation.Suite), s)
	if err != nil {
		return nil, err
	}
	if problems := doc.Check(assets.Schema("evaluation")); len(problems) > 0 {
		return nil, problems[0]
	}
	for i, c := range s.Cases {
		err := project.CheckName("case id", c.ID)
		if slices.ContainsFunc(s.Cases[:i], func(other Case) bool { return other.ID == c.ID }) {
			err = fmt.Errorf("two cases have the id %s; rename one", c.ID)
		}
		if err != nil {
			return nil, doc.Errorf(fmt.Sprintf("cases/%d/id", i), "%w", err)
		}
	}
	return s, nil
}

func (s *Suite) file(c Case, kind string) string {
	return path.Join("runtime/evals", s.skill.Dir, c.ID+"."+kind+".json")
}

type packet struct {
	SchemaVersion int          `json:"schema_version"`
	Skill         string       `json:"skill"`
	Case          string       `json:"eval_case"`
	Prompt        string       `json:"prompt"`
	Flags         []string     `json:"eval_flags"`
	SkillDir      string       `json:"skill_dir"`
	Output        packetOutput `json:"output"`
}

type packetOutput struct {
	Schema string `json:"schema"`
	Path   string `json:"path"`
}

// flags names all that any case asks of an agent. What one case expects is its answer, so no packet has that.
func (s *Suite) flags() []string {
	flags := []string{}
	for _, c := range s.Cases {
		flags = slices.AppendSeq(flags, maps.Keys(c.Expected))
	}
	slices.Sort(flags)
	return slices.DeleteFunc(slices.Compact(flags), func(flag string) bool { return flag == schemaFlag })
}

// A Task is a case that waits for an agent. Its paths are absolute.
type Task struct {
	Case   string `json:"case"`
	Packet string `json:"packet"`
	Output string `json:"output"`
}

// Emit writes a packet for each case that has no output yet.
func (s *Suite) Emit() ([]Task, error) {
	tasks := []Task{}
	for _, c := range s.Cases {
		name, output := s.file(c, "packet"), s.file(c, "output")
		if s.project.Exists(output) {
			continue
		}
		err := s.project.WriteJSON(name, packet{
			SchemaVersion: project.SchemaVersion,
			Skill:         s.skill.Name,
			Case:          c.ID,
			Prompt:        c.Prompt,
			Flags:         s.flags(),
			SkillDir:      s.skill.Path(""),
			Output:        packetOutput{s.skill.Path(s.skill.Outputs.Schema), output},
		})
		if err != nil {
			return nil, err
		}
		tasks = append(tasks, Task{c.ID, s.project.Abs(name), s.project.Abs(output)})
	}
	return tasks, nil
}

// A Score is the outcome of a suite.
type Score struct {
	Skill  string `json:"skill"`
	Passed bool   `json:"passed"`
	Rates
	QualityBasis string   `json:"quality_basis"` // always "self-reported"
	Thresholds   Rates    `json:"thresholds"`
	Unrecorded   int      `json:"unrecorded"`
	Cases        []Result `json:"cases"`
}

// A Result is the outcome of one case.
type Result struct {
	ID          string   `json:"id"`
	Recorded    bool     `json:"recorded"`
	SchemaError string   `json:"schema_error,omitempty"`
	Unclaimed   []string `json:"unclaimed,omitempty"` // flags that are expected, and that the output does not set
}

// Score checks the recorded outputs. A suite passes, and that is journaled, if no
// case is unrecorded and no rate is below its threshold.
func (s *Suite) Score(ctx context.Context) (*Score, error) {
	outputSchema, err := s.project.OutputSchema(s.skill)
	if err != nil {
		return nil, err
	}
	score := &Score{Skill: s.skill.Name, QualityBasis: "self-reported", Thresholds: s.Thresholds}
	var valid, good float64
	for _, c := range s.Cases {
		result := s.check(c, outputSchema)
		score.Cases = append(score.Cases, result)
		if !result.Recorded {
			score.Unrecorded++
			continue
		}
		if result.SchemaError == "" {
			valid++
		}
		if len(result.Unclaimed) == 0 {
			good++
		}
	}
	recorded := float64(max(len(s.Cases)-score.Unrecorded, 1))
	score.Rates = Rates{valid / recorded, good / recorded}
	score.Passed = score.Unrecorded == 0 && score.Schema >= s.Thresholds.Schema && score.Quality >= s.Thresholds.Quality
	if !score.Passed {
		return score, nil
	}
	return score, journal.Open(s.project).Append(ctx, journal.New("eval.completed", "", journal.ByProgram, struct {
		Skill string `json:"skill"`
		Rates
		QualityBasis string `json:"quality_basis"`
		Cases        int    `json:"cases"`
	}{score.Skill, score.Rates, score.QualityBasis, len(score.Cases)}))
}

func (s *Suite) check(c Case, outputSchema *schema.Schema) Result {
	var text json.RawMessage
	err := s.project.ReadJSON(s.file(c, "output"), &text)
	if errors.Is(err, fs.ErrNotExist) {
		return Result{ID: c.ID}
	}
	if err == nil {
		err = outputSchema.Validate(text)
	}
	result := Result{ID: c.ID, Recorded: true}
	if err != nil {
		result.SchemaError = err.Error()
	}

	var output struct {
		Eval map[string]bool `json:"eval"`
	}
	_ = json.Unmarshal(text, &output) // What cannot be read claims nothing.
	for _, flag := range slices.Sorted(maps.Keys(c.Expected)) {
		if c.Expected[flag] && flag != schemaFlag && !output.Eval[flag] {
			result.Unclaimed = append(result.Unclaimed, flag)
		}
	}
	return result
}
