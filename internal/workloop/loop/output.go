package loop

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"unicode"

	"owenwork/internal/harness"
	"owenwork/internal/process"
	"owenwork/internal/schema"
	"owenwork/internal/workloop/item"
	"owenwork/internal/workloop/project"
)

const maxOutput = 8 << 20

// An output is the part of a skill's answer that all skills share.
type output struct {
	Invocation string     `json:"invocation_id"`
	Status     string     `json:"status"`
	Verdict    string     `json:"verdict"`
	Summary    string     `json:"summary"`
	Artifacts  []artifact `json:"artifacts"`
	NextAction struct {
		Type    string   `json:"type"`
		Reason  string   `json:"reason"`
		Options []string `json:"options"`
	} `json:"next_action"`

	text []byte // the whole of it, fit to be committed
}

// An artifact is a path, written alone or in an object.
type artifact struct {
	Path string `json:"path"`
}

func (a *artifact) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, &a.Path) == nil {
		return nil
	}
	type object artifact
	return json.Unmarshal(data, (*object)(a))
}

// A refusedOutput is whole but wrong, so waiting for the agent will not mend it.
type refusedOutput struct{ error }

var runID = regexp.MustCompile(`^run_[0-9]+_[0-9a-f]{6}$`)

func (c *change) readOutput(run *item.Run) (*output, error) {
	name := path.Join(runDir(run.ID), harness.OutputFile)
	switch info, err := c.project.Stat(name); {
	case errors.Is(err, fs.ErrNotExist) && c.driver != nil:
		return nil, harness.ErrNoAnswer
	case errors.Is(err, fs.ErrNotExist) && !c.item.Current(run):
		return nil, project.Errorf(name, "there is no output yet, and the item has moved on since this run began; `%s` gives it up",
			command("run", "cancel", run.ID))
	case errors.Is(err, fs.ErrNotExist):
		return nil, project.Errorf(name, "there is no output yet; `%s` shows the agent's packet, and `%s` gives the run up",
			command("run", run.Item), command("run", "cancel", run.ID))
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular() || info.Size() > maxOutput:
		return nil, project.Errorf(name, "an output is a file of at most 8 MiB; put long results in artifacts and collect again")
	}
	var text json.RawMessage
	if err := c.project.ReadJSON(name, &text); err != nil && c.driver != nil {
		return nil, err
	} else if err != nil {
		return nil, fmt.Errorf("%w; the run is still pending, so collect it again once the file is whole", err)
	}

	skill, err := c.project.Skill(run.Skill)
	if err != nil {
		return nil, err
	}
	shape, err := c.project.OutputSchema(skill)
	if err != nil {
		return nil, err
	}
	out, err := judge(text, shape)
	if err != nil {
		return nil, refusedOutput{project.Errorf(name, "%w", err)}
	}
	if out.answersAnother(run.ID) {
		return nil, project.Errorf(name, "its invocation_id says that it answers %s; put this run's output there and collect again", out.Invocation)
	}
	out.mask(text)
	return out, nil
}

// judge reads an output, which is valid JSON, or says what is wrong with it.
func judge(text []byte, shape *schema.Schema) (*output, error) {
	if err := shape.Validate(text); err != nil {
		return nil, fmt.Errorf("it does not fit the skill's output schema: %w", err)
	}
	out := new(output)
	return out, out.decode(text)
}

// outcome returns what the output says of its run, before it is tied to one.
func (o *output) outcome() item.Outcome {
	return item.Outcome{Status: o.Status, Verdict: o.Verdict, NextAction: o.NextAction.Type}
}

// answersAnother is true only of another run's id, since the format allows any string there.
func (o *output) answersAnother(run string) bool {
	return o.Invocation != run && runID.MatchString(o.Invocation)
}

// mask comes after the output is judged: a password such as "postgres" is also a word in paths.
func (o *output) mask(text []byte) {
	m := masker()
	hide := func(s string) string { return string(m.Mask([]byte(s), 0)) }
	o.text = append(m.MaskJSON(text), '\n')
	o.Summary, o.NextAction.Reason = hide(o.Summary), hide(o.NextAction.Reason)
	for i, option := range o.NextAction.Options {
		o.NextAction.Options[i] = hide(option)
	}
}

// decode checks what the loop relies on, which a skill's own schema may not.
func (o *output) decode(text []byte) error {
	if err := json.Unmarshal(text, o); err != nil {
		return err
	}
	if o.Status == "" || o.Verdict == "" {
		return errors.New("it needs a status and a verdict")
	}
	for i, a := range o.Artifacts {
		// An adapter may have masked a part of it.
		if !portablePath(strings.ReplaceAll(a.Path, process.Masked, "_")) {
			return fmt.Errorf(`/artifacts/%d: write a relative path inside the repository, with none of * ? " < > | : \ and no part that ends in a dot or a space`, i)
		}
	}
	return nil
}

// portablePath reports whether name stays in the repository and could be checked out on any system.
func portablePath(name string) bool {
	for part := range strings.SplitSeq(path.Clean(name), "/") {
		if part != "." && strings.TrimRight(part, ". ") != part {
			return false
		}
	}
	return filepath.IsLocal(name) && !strings.ContainsAny(name, `*?"<>|:\`) && !strings.ContainsFunc(name, unicode.IsControl)
}

func masker() *process.Masker { return process.NewMasker(process.Secrets(os.Environ())) }

// portable makes a message fit for the journal, which is committed: no secrets and no local paths.
func (l *Loop) portable(message string) string {
	message = strings.ReplaceAll(message, l.project.Root()+string(filepath.Separator), "")
	return string(masker().Mask([]byte(message), 0))
}
