package loop

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"owenwork/internal/harness"
	"owenwork/internal/workloop/item"
	"owenwork/internal/workloop/journal"
	"owenwork/internal/workloop/project"
)

// Collected is how a run ended, and where that left its item.
type Collected struct {
	*item.Run
	Verdict    string `json:"verdict,omitempty"`
	NextAction string `json:"next_action,omitempty"`
	Summary    string `json:"summary,omitempty"`
	Error      string `json:"error,omitempty"`
	// Awaiting is the id of the question or approval that the run led to.
	Awaiting string `json:"awaiting_input,omitempty"`
	After    Status `json:"item"`
}

// Collect judges a pending run's output and does what it asks. An output that is missing or is not
// yet JSON is an error and changes nothing. One that breaks its schema fails the run, which then has no verdict.
func (l *Loop) Collect(ctx context.Context, name string) (Collected, error) {
	var summary string
	collected, err := l.conclude(ctx, name, func(c *change, run *item.Run) error {
		out, err := c.readOutput(run)
		// A driver has seen the agent end, so what is unfinished will stay so.
		if _, refused := errors.AsType[refusedOutput](err); refused || err != nil && c.driver != nil {
			c.fail(run, item.Outcome{Error: err.Error()})
			return nil
		} else if err != nil {
			return err
		}
		summary = out.Summary
		return c.accept(run, out)
	})
	collected.Summary = summary
	return collected, err
}

// conclude lets end give a run its one outcome.
func (l *Loop) conclude(ctx context.Context, name string, end func(*change, *item.Run) error) (Collected, error) {
	found, err := l.findRun(ctx, name)
	if err != nil {
		return Collected{}, err
	}
	c, err := l.update(ctx, found.Item, func(c *change) error {
		run := c.item.Run(found.ID)
		if run.Status != item.RunPending {
			return fmt.Errorf("%s is not pending: its status is %s; `%s` says what is next", run.ID, run.Status, command("status", run.Item))
		}
		return end(c, run)
	})
	if err != nil {
		return Collected{}, err
	}
	run := c.item.Run(found.ID)
	collected := Collected{Run: run, Verdict: run.Outcome.Verdict, NextAction: run.Outcome.NextAction, Error: run.Outcome.Error, After: l.status(c.item)}
	if r := cmp.Or(c.gate, c.item.Awaited(run)); r != nil {
		collected.Awaiting = r.ID
	}
	return collected, nil
}

// fail ends a run that has no usable output.
func (c *change) fail(run *item.Run, o item.Outcome) {
	o.Run, o.Skill, o.Stage, o.Error = run.ID, run.Skill, run.Stage, c.portable(o.Error)
	c.record(item.EventFailed, journal.ByProgram, o)
}

func (c *change) accept(run *item.Run, out *output) error {
	// Outputs stay out of the item's directory, which moves, and are named for
	// their content, which two branches may differ on. So they never conflict.
	kept := fmt.Sprintf("state/outputs/%s/%s-%.8s.json", c.item.ID, run.ID, project.Hash(out.text))
	outcome := out.outcome()
	outcome.Run, outcome.Skill, outcome.Stage, outcome.Output = run.ID, run.Skill, run.Stage, kept
	for _, open := range c.item.Open() {
		if outcome.Asks() && open.AsksSame(out.question(run)) {
			outcome.Shares = open.ID
		}
	}
	if outcome.Failed() {
		outcome.Error = c.portable(out.Summary)
		c.record(item.EventFailed, journal.ByProgram, outcome)
	} else {
		c.record(item.EventCompleted, journal.ByProgram, outcome)
	}
	if c.item.State != item.Archived {
		if err := c.follow(run, out); err != nil {
			return err
		}
	}
	return c.project.WriteFile(kept, out.text)
}

// question returns what the output would put to a person.
func (o *output) question(run *item.Run) item.Request {
	r := item.Request{Kind: item.Clarification, Run: run.ID, Question: cmp.Or(o.NextAction.Reason, o.Summary, run.Skill+" needs a person")}
	if o.outcome().Asks() && len(o.NextAction.Options) > 1 {
		r.Kind, r.Options = item.Decision, o.NextAction.Options
	}
	return r
}

// follow does what a run's outcome calls for.
func (c *change) follow(run *item.Run, out *output) error {
	policy, err := c.policy()
	if err != nil {
		return err
	}
	question, denials := out.question(run), ""
	if denied := run.Denied(); denied != nil {
		denials = " (" + harness.Result{Denied: denied}.Denials() + ")"
	}
	switch outcome := run.Outcome; {
	case outcome.Asks():
		_, err := c.request(question, journal.ByProgram)
		return err
	case outcome.Escalates():
		question.Question += denials
		return c.escalate(question, false)
	case c.item.Setbacks(run.Skill) > policy.Budgets.MaxFixCycles:
		return c.giveUp(run, cmp.Or(outcome.Error, question.Question)+denials, policy)
	case !outcome.Passed() || !c.item.Current(run) || workable(c.item) != nil:
		return nil //nolint:nilerr // The result counts, and moves the item once that can move.
	case run.Pipeline != "":
		_, err := c.proceed(run.Pipeline)
		return err
	}
	steps, err := c.stageSteps(c.item, c.item.Stage)
	ofStage := slices.ContainsFunc(steps, func(s item.Step) bool { return s.Run == run })
	if err != nil || !ofStage || len(item.Unfinished(steps)) > 0 {
		return err
	}
	return c.advanceIfAble(nil)
}

// giveUp puts a skill that has used up its fix cycles to a person.
func (c *change) giveUp(run *item.Run, lastWords string, policy *project.Policy) error {
	return c.escalate(item.Request{Kind: item.Clarification, Run: run.ID, Question: fmt.Sprintf(
		"%s has failed or sent the work back more often than max_fix_cycles (%d) allows. How should it go on? The last time: %s",
		run.Skill, policy.Budgets.MaxFixCycles, lastWords)}, true)
}

// escalate asks a person, and blocks the item if the lifecycle allows that.
func (c *change) escalate(question item.Request, gaveUp bool) error {
	lifecycle, err := c.lifecycle()
	if err != nil {
		return err
	}
	r, err := c.request(question, journal.ByProgram)
	if err != nil {
		return err
	}
	if edge, ok := c.item.Edge(lifecycle, item.Blocked); ok && edge.Gate == "" {
		c.move(item.Move{To: item.Blocked, Reason: "see " + r.ID, Block: item.Block{Question: r.ID, GaveUp: gaveUp}}, journal.ByProgram)
	}
	return nil
}
