package loop

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"time"

	"owenwork/internal/budget"
	"owenwork/internal/workloop/item"
	"owenwork/internal/workloop/journal"
	"owenwork/internal/workloop/project"
)

// What a drive decides, where otherwise a person would.

const maxBackoff = time.Minute

// steer is [change.plan] for a drive. It returns no steps if the drive is to pause or to stop.
func (c *change) steer(order Order) (pipeline string, steps []item.Step, err error) {
	d := c.driver
	for {
		if err := fork(c.item); err != nil || workable(c.item) != nil || c.item.Held() {
			return "", nil, err
		}
		if i := slices.IndexFunc(c.item.Pending(), c.attended); i >= 0 {
			d.pause, d.awaited = cancelPoll, "for "+c.item.Pending()[i].ID+", which another command is running"
			return "", nil, nil
		}
		if c.item.EverCompleted(order.Pipeline) || c.item.SentBack != "" {
			order.Pipeline, d.Pipeline = "", ""
		}
		if pipeline, steps, err = c.plan(order); err != nil {
			return "", nil, err
		}
		if turned, err := c.answerSetbacks(steps); err != nil {
			return "", nil, err
		} else if !turned {
			break
		}
	}
	if err := c.holdOff(steps, time.Now()); err != nil || d.pause > 0 {
		return "", nil, err
	}
	return pipeline, steps, nil
}

// answerSetbacks deals with a step that to run again as it is would not help, and reports whether there was one.
func (c *change) answerSetbacks(steps []item.Step) (bool, error) {
	policy, err := c.policy()
	if err != nil {
		return false, err
	}
	for _, step := range steps {
		switch run := step.Run; {
		case step.State != item.StepReady || run == nil:
		case c.item.Setbacks(run.Skill) == 0: // If a person has stepped in since, the skill is to look again.
		case run.Outcome.Reworks() && (c.item.State == item.Verifying || c.item.State == item.Shipping):
			var out output
			_ = c.project.ReadJSON(run.Outcome.Output, &out) // The reason still has the path.
			return true, c.sendBack(fmt.Sprintf("%s asked for rework in %s: %s", run.Skill, path.Join(project.Dir, run.Outcome.Output), out.Summary))
		case run.Outcome.Failed() && c.item.Setbacks(run.Skill) > policy.Budgets.MaxFixCycles:
			return true, c.giveUp(run, run.Outcome.Error, policy)
		}
	}
	return false, nil
}

// holdOff sets the drive's pause if a provider's limit stands, or an agent has only just crashed.
func (c *change) holdOff(steps []item.Step, now time.Time) error {
	d, limited := c.driver, false
	for _, step := range steps {
		run := step.Run
		if step.State != item.StepReady || run == nil || run.Status != item.RunFailed || run.Adapter != d.Harness.Adapter {
			continue
		}
		until := run.Outcome.LimitedUntil
		if until.IsZero() {
			// Timestamps are cut to the second, so the first retry is at once.
			ended, _ := time.Parse(time.RFC3339, run.CollectedAt)
			if n := c.item.Setbacks(run.Skill); n > 1 && run.Outcome.Status == "" && !ended.After(now) {
				d.pause = max(d.pause, ended.Add(min(time.Second<<min(n-1, 6), maxBackoff)).Sub(now))
			}
			continue
		}
		if limited = true; d.limitedSince.IsZero() {
			d.limitedSince = now
		}
		switch tooLong := until.Sub(d.limitedSince) > budget.LimitPatience; {
		case tooLong && d.touched:
			return halt{StopFailed, "The provider's limit lasts more than a day: " + run.Outcome.Error}
		case !tooLong && until.Sub(now) > d.pause: // A new drive tries once, as the account may be another.
			d.pause, d.awaited = until.Sub(now), "until "+until.Local().Format(time.DateTime)+" for the provider's limit to lift"
		}
	}
	if !limited {
		d.limitedSince = time.Time{}
	}
	return nil
}

// sendBack has the implementation done again, or asks a person if it may not be.
func (c *change) sendBack(reason string) error {
	policy, policyErr := c.policy()
	lifecycle, err := c.lifecycle()
	if err := errors.Join(policyErr, err); err != nil {
		return err
	}
	edge, open := c.item.Edge(lifecycle, item.Implementing)
	ask := func(format string, args ...any) error {
		return c.escalate(item.Request{Kind: item.Clarification, Question: fmt.Sprintf(format, args...)}, true)
	}
	switch most := policy.Budgets.MaxFixCycles; {
	case c.item.Returns() >= most:
		return ask("The work has been sent back as often as max_fix_cycles (%d) allows. How should it go on? The last time: %s", most, reason)
	case c.item.State == item.Implementing:
	case !open || edge.Gate != "":
		return ask("The work needs mending, and the lifecycle does not let it go back from %s. Mend it, or have `%s` do so, and then answer. The trouble: %s",
			c.item.State, command("run", c.item.ID, "--skill", "implementation"), reason)
	default:
		c.move(item.Move{To: item.Implementing, Reason: "sent back"}, journal.ByProgram)
	}
	c.record(item.EventSentBack, journal.ByProgram, item.Return{Reason: reason})
	return nil
}
