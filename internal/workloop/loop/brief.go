package loop

import (
	"cmp"
	_ "embed"
	"encoding/json"
	"path"
	"regexp"
	"slices"
	"strings"
	"text/template"

	"owenwork/internal/harness"
	"owenwork/internal/workloop/item"
	"owenwork/internal/workloop/project"
)

//go:embed prompt.md
var promptTemplate string

// A briefing is what the prompt is made of.
type briefing struct {
	Packet
	Instructions, Schema, PacketText, Tests string
	// Earlier has the latest outputs, oldest first.
	Earlier []earlierOutput
	// Confined says that the agent may run only the tests, commands that read, and what Tools allows.
	Confined bool
	Tools    []string
}

type earlierOutput struct {
	priorOutput
	Verdict  string          `json:"verdict"`
	Summary  string          `json:"summary"`
	Findings json.RawMessage `json:"findings"`
}

// How much of earlier work is quoted. The packet has the path of all of it.
const (
	mostEarlier = 12
	mostQuoted  = 8000
)

// guarded is what an agent is not to edit: the record of its work, and all that decides what comes after it.
var guarded = []string{
	"state/**", "lifecycle/**", "integrations/**", "pipelines/**", "skills/**", "schemas/**", "runtime/runs/*/" + testScript,
	project.ConfigFile, project.PolicyFile, project.FrameworkFile,
}

// brief describes a claimed run to the harness.
func (c *change) brief(h *Handover, skill *project.Skill, in harness.Integration) error {
	dir := runDir(h.ID)
	config, configErr := c.config()
	packet, packetErr := c.project.ReadFile(path.Join(dir, harness.PacketFile))
	instructions, instructionsErr := c.instructions(skill, in)
	shape, shapeErr := c.project.ReadText(skill.Path(skill.Outputs.Schema))
	var err error
	h.schema, err = c.project.OutputSchema(skill)
	if err := cmp.Or(configErr, packetErr, instructionsErr, shapeErr, err); err != nil {
		return err
	}
	h.job = harness.Job{
		ID: h.ID, Dir: c.project.Abs(dir), WorkDir: c.project.Root(), Packet: packet,
		Item: h.Item, Skill: h.Skill, Stage: h.Stage, Schema: shape, Budget: h.Share, IdleTimeout: in.IdleTimeout(),
	}
	if converses(in.Adapter) {
		h.job.Timeout = in.TimeoutOr(harness.DefaultTimeout) // for all its answers together
	}
	tests := strings.TrimSpace(config.Project.TestCommand)
	if tests != "" && in.Adapter == harness.Claude {
		if tests, err = c.permissible(tests, dir); err != nil {
			return err
		}
		h.job.AllowedTools = []string{"Bash(" + tests + ")", "Bash(" + tests + " *)"}
	}
	for _, name := range guarded {
		h.job.DeniedTools = append(h.job.DeniedTools, "Edit(/"+path.Join(project.Dir, name)+")")
	}

	frontMatter := regexp.MustCompile(`(?s)\A---\r?\n.*?\n---\r?\n`)
	b := briefing{
		Instructions: strings.TrimSpace(frontMatter.ReplaceAllString(string(instructions), "")),
		Schema:       strings.TrimSpace(string(shape)), PacketText: strings.TrimSpace(string(packet)),
		Confined: in.Adapter == harness.Claude, Tools: in.AllowedTools, Tests: tests,
	}
	if err := json.Unmarshal(packet, &b.Packet); err != nil {
		return project.Errorf(path.Join(dir, harness.PacketFile), "%w; `%s` gives the run up", err, command("run", "cancel", h.ID))
	}
	b.Context.Inputs = slices.DeleteFunc(b.Context.Inputs, func(in packetInput) bool { return in.Status != item.Answered })
	b.Earlier = c.earlier(b.Context.PriorOutputs)
	h.job.Prompt, err = b.prompt()
	return err
}

// instructions returns a skill's text. A command may know its job without one, but a model would be paid to guess.
func (c *change) instructions(skill *project.Skill, in harness.Integration) ([]byte, error) {
	name := skill.Path(project.InstructionsFile)
	switch {
	case c.project.Exists(name):
		return c.project.ReadText(name)
	case converses(in.Adapter):
		return nil, project.Errorf(name, "is missing, and %s needs it; write it, or restore a bundled one with `%s`", in.Adapter, command("init", "--repair"))
	}
	return nil, nil
}

const testScript = "tests.sh"

// permissible returns a command that does what script does, and that a permission rule can name.
// No rule matches a pipe, a subshell or a substitution, so those go in a file in dir.
func (c *change) permissible(script, dir string) (string, error) {
	if regexp.MustCompile(`^[\w@%+=:,./ -]+$`).MatchString(script) {
		return script, nil
	}
	name := path.Join(dir, testScript)
	return "sh " + path.Join(project.Dir, name), c.project.WriteFile(name, []byte(script+"\n"))
}

// earlier reads the latest outputs. It keeps the findings of those whose skill still asks for rework.
func (c *change) earlier(outputs []priorOutput) []earlierOutput {
	var earlier []earlierOutput
	outputs = outputs[max(len(outputs)-mostEarlier, 0):]
	for i, prior := range outputs {
		e := earlierOutput{priorOutput: prior}
		_ = c.project.ReadJSON(prior.Path, &e) // The agent still has the path.
		superseded := slices.ContainsFunc(outputs[i+1:], func(later priorOutput) bool { return later.Skill == prior.Skill })
		if e.priorOutput = prior; e.Verdict != "needs_rework" || superseded {
			e.Findings = nil
		}
		earlier = append(earlier, e)
	}
	return earlier
}

func (b briefing) prompt() (string, error) {
	t, parseErr := template.New("").Funcs(template.FuncMap{
		"path": func(name string) string { return path.Join(project.Dir, name) },
		"join": strings.Join,
		// Others' words are indented, so that none of their lines reads as one of ours.
		"quote": func(text string) string {
			if len(text) > mostQuoted {
				text = strings.ToValidUTF8(text[:mostQuoted], "") + "…"
			}
			return "    " + strings.ReplaceAll(strings.TrimSpace(text), "\n", "\n    ")
		},
	}).Parse(promptTemplate)
	if parseErr != nil {
		return "", parseErr
	}
	var text strings.Builder
	err := t.Execute(&text, b)
	return text.String(), err
}
