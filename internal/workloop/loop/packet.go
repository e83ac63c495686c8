package loop

import (
	"context"
	"errors"
	"fmt"
	"path"
	"strings"
	"time"

	"owenwork/internal/harness"
	"owenwork/internal/workloop/item"
	"owenwork/internal/workloop/journal"
	"owenwork/internal/workloop/project"
)

// DefaultBudget is the token budget of a packet, which is advice to the agent.
const DefaultBudget = 8000

// A Packet is all that an agent is told. Its paths start at .ox-agent.
type Packet struct {
	SchemaVersion int    `json:"schema_version"`
	ID            string `json:"packet_id"`
	Run           string `json:"run_id,omitempty"`
	CreatedAt     string `json:"created_at"`
	Item          string `json:"work_item_id"`
	Title         string `json:"work_item_title"`
	ItemDir       string `json:"work_item_dir"`
	ArtifactsDir  string `json:"artifacts_dir"`
	Skill         string `json:"skill"`
	SkillDir      string `json:"skill_dir"`
	Stage         string `json:"stage"`
	Context       struct {
		Project struct {
			Name        string `json:"name"`
			TestCommand string `json:"test_command"`
		} `json:"project"`
		Standards    []string      `json:"standards,omitempty"`
		Decisions    []string      `json:"decisions,omitempty"`
		References   []string      `json:"references,omitempty"`
		PriorOutputs []priorOutput `json:"prior_outputs,omitempty"`
		Inputs       []packetInput `json:"inputs,omitempty"`
		// LastError says why the skill's last run here failed, so that this one need not fail the same way.
		LastError string `json:"last_error,omitempty"`
		// SentBack says why the implementation is being done again.
		SentBack string `json:"sent_back,omitempty"`
	} `json:"context"`
	Constraints struct {
		TokenBudget  int `json:"token_budget"`
		MaxFixCycles int `json:"max_fix_cycles"`
	} `json:"constraints"`
	Output struct {
		Schema string `json:"schema"`
		Path   string `json:"path"`
	} `json:"output"`
}

type priorOutput struct {
	Skill string `json:"skill"`
	Run   string `json:"run_id"`
	Path  string `json:"path"`
}

type packetInput struct {
	ID         string `json:"request_id"`
	Kind       string `json:"kind"`
	Question   string `json:"question"`
	Status     string `json:"status"`
	Answer     string `json:"answer,omitempty"`
	AnsweredBy string `json:"answered_by,omitempty"`
}

// Compile returns the packet that a run would get, without making a run. Of the order
// it reads the skill, the stage and the budget. If file is not "", the packet is also saved there.
func (l *Loop) Compile(ctx context.Context, name string, order Order, file string) (packet *Packet, err error) {
	if err := l.mayOverwrite(file); err != nil {
		return nil, err
	}
	_, err = l.updateItem(ctx, name, func(c *change) error {
		stage, err := c.stageOf(order)
		if err != nil {
			return err
		}
		skill, err := c.project.Skill(order.Skill)
		if err != nil {
			return err
		}
		if packet, err = c.compile(skill, stage, order.Budget); err != nil || file == "" {
			return err
		}
		packet.Output.Path = file
		return c.project.WriteJSON(file, packet)
	})
	return packet, err
}

// mayOverwrite keeps a packet from taking the place of anything but another.
func (l *Loop) mayOverwrite(file string) error {
	if file == "" {
		return nil
	}
	if err := project.CheckPath(file); err != nil {
		return fmt.Errorf("--output starts at %s: %w", project.Dir, err)
	}
	var old Packet
	if strings.EqualFold(file, journal.File) || l.project.Exists(file) && (l.project.ReadJSON(file, &old) != nil || old.ID == "") {
		return project.Errorf(file, "this is not a packet, so --output will not replace it; choose another name")
	}
	return nil
}

func (c *change) compile(skill *project.Skill, stage string, budget int) (*Packet, error) {
	config, configErr := c.config()
	policy, policyErr := c.policy()
	written, err := c.project.Context()
	if err := errors.Join(configErr, policyErr, err); err != nil {
		return nil, err
	}
	it, now := c.item, time.Now()
	p := &Packet{
		SchemaVersion: project.SchemaVersion, ID: journal.NewID("pkt", now), CreatedAt: project.Timestamp(now),
		Item: it.ID, Title: it.Title, ItemDir: it.Dir(), ArtifactsDir: path.Join(it.Dir(), "artifacts"),
		Skill: skill.Name, SkillDir: skill.Path(""), Stage: stage,
	}
	p.Context.Project.Name, p.Context.Project.TestCommand = config.Project.Name, config.Project.TestCommand
	p.Context.Standards, p.Context.Decisions, p.Context.References = written.Standards, written.Decisions, written.References
	p.Constraints.TokenBudget, p.Constraints.MaxFixCycles = budget, policy.Budgets.MaxFixCycles
	p.Context.SentBack = it.SentBack
	p.Output.Schema = skill.Path(skill.Outputs.Schema)

	if last := it.SkillStep(skill, stage).Run; last != nil && last.Status == item.RunFailed {
		p.Context.LastError = last.Outcome.Error
	}
	for _, run := range it.Runs {
		file := run.Outcome.Output
		if file == "" { // Ox-Agent leaves outputs where the agent put them.
			file = path.Join(runDir(run.ID), harness.OutputFile)
		}
		if (run.Status == item.RunCollected || run.Status == item.RunRetry) && c.project.Exists(file) {
			p.Context.PriorOutputs = append(p.Context.PriorOutputs, priorOutput{run.Skill, run.ID, file})
		}
	}
	for _, r := range it.Requests {
		if r.Status != item.Cancelled && r.Status != item.Expired {
			p.Context.Inputs = append(p.Context.Inputs, packetInput{r.ID, r.Kind, r.Question, r.Status, r.Answer, r.AnsweredBy})
		}
	}
	c.record(item.EventCompiled, journal.ByProgram, item.Compilation{Packet: p.ID, Skill: p.Skill, Stage: stage})
	return p, nil
}
