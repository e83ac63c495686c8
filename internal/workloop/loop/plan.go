package loop

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"owenwork/internal/harness"
	"owenwork/internal/workloop/item"
	"owenwork/internal/workloop/journal"
	"owenwork/internal/workloop/project"
)

// An Order says what to run. With no skill, stage or pipeline, that is whatever is due.
type Order struct {
	Skill, Stage, Pipeline string
	Harness                harness.Integration
	// Budget is the packet's advice on how many tokens of background to read.
	Budget int
}

// plan returns the steps that an order comes to, and their pipeline if they have one.
func (c *change) plan(order Order) (pipeline string, steps []item.Step, err error) {
	if err := workable(c.item); err != nil {
		return "", nil, err
	}
	if c.item.Stage == item.Intake {
		if err := c.advance(journal.ByProgram, nil); err != nil || c.gate != nil {
			return "", nil, err
		}
	}
	if order.Skill != "" || order.Stage != "" {
		steps, err = c.chosen(order)
		return "", steps, err
	}
	if pipeline = cmp.Or(order.Pipeline, c.item.Underway()); pipeline != "" {
		steps, err = c.proceed(pipeline)
		return pipeline, steps, err
	}
	steps, err = c.due()
	return "", steps, err
}

// due returns the first skill of the item's stage that has yet to pass. A stage with none left
// is over: that happens after an approval, or if the item was blocked when its last run came in.
func (c *change) due() ([]item.Step, error) {
	for {
		before, returns := c.item.Position, c.item.Returns()
		if c.item.State != item.Shipped {
			if left, err := c.firstLeft(c.item.Stage); err != nil || len(left) > 0 {
				return left, err
			}
		}
		if err := c.advance(journal.ByProgram, nil); err != nil || c.gate != nil {
			return nil, err
		}
		stayed := c.item.Position == before && c.item.Returns() == returns
		if c.driver != nil && (stayed || c.item.State == item.Blocked) {
			return nil, nil
		} else if stayed {
			return nil, fmt.Errorf("%s has finished its last stage; `%s` puts it away", c.item.ID, command("archive", c.item.ID))
		}
	}
}

func (c *change) firstLeft(stage string) ([]item.Step, error) {
	steps, err := c.stageSteps(c.item, stage)
	if err == nil && len(steps) == 0 && c.driver == nil {
		err = project.Errorf(project.ConfigFile, "skills.stage_skills gives the stage %s no skills; name one with --skill, or go on with `%s`",
			stage, command("advance", c.item.ID))
	}
	left := item.Unfinished(steps)
	return left[:min(len(left), 1)], err
}

// chosen returns the step that a user asked for. A skill that is named runs even if it has passed.
func (c *change) chosen(order Order) ([]item.Step, error) {
	stage, err := c.stageOf(order)
	if err != nil {
		return nil, err
	}
	if order.Skill == "" {
		left, err := c.firstLeft(stage)
		if err == nil && len(left) == 0 {
			err = fmt.Errorf("every skill of %s has passed; name one with --skill to run it again", stage)
		}
		return left, err
	}
	skill, err := c.project.Skill(order.Skill)
	if err != nil {
		return nil, err
	}
	step := c.item.SkillStep(skill, stage)
	if step.State != item.StepPending {
		step.State = item.StepReady
	}
	return []item.Step{step}, nil
}

func (c *change) stageOf(order Order) (string, error) {
	if order.Stage == "" {
		return c.item.Stage, nil
	}
	config, err := c.config()
	if err != nil {
		return "", err
	}
	stages := config.Workflow.Profiles[c.item.Profile]
	if _, mapped := config.Skills.StageSkills[order.Stage]; !mapped && !slices.Contains(stages, order.Stage) && order.Stage != c.item.Stage {
		return "", fmt.Errorf("--stage: there is no stage %q; %s goes through %s", order.Stage, c.item.ID, strings.Join(stages, ", "))
	}
	return order.Stage, nil
}

// proceed returns a pipeline's steps, and completes it if they are all done.
func (c *change) proceed(pipeline string) ([]item.Step, error) {
	steps, err := c.pipelineSteps(c.item, pipeline)
	if err != nil || len(item.Unfinished(steps)) > 0 || c.item.Completed(pipeline) {
		return steps, err
	}
	// The item goes past each stage whose main work, its first skill, the pipeline has done.
	for returns := c.item.Returns(); c.gate == nil && c.item.State != item.Blocked && c.item.Returns() == returns; {
		before := c.item.Position
		own, err := c.stageSteps(c.item, c.item.Stage)
		if err != nil {
			return nil, err
		}
		if len(own) == 0 || own[0].State != item.StepDone && !own[0].Among(steps) {
			break
		}
		if err := c.advanceIfAble(steps); err != nil {
			return nil, err
		}
		if c.item.Position == before {
			break
		}
	}
	c.record(item.EventPipelineCompleted, journal.ByProgram, item.PipelineEvent{Pipeline: pipeline})
	return steps, nil
}

// advanceIfAble is for work that is done: a gap in the lifecycle is no reason to refuse it.
func (c *change) advanceIfAble(pipeline []item.Step) error {
	err := c.advance(journal.ByProgram, pipeline)
	if errors.Is(err, errNoWay) {
		c.warn(err)
		return nil
	}
	return err
}
