package loop

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"owenwork/internal/workloop/item"
	"owenwork/internal/workloop/journal"
	"owenwork/internal/workloop/project"
)

// Start creates an item.
func (l *Loop) Start(ctx context.Context, title string) (Status, error) {
	config, err := l.config()
	if err != nil {
		return Status{}, err
	}
	id, err := l.newID(ctx, "WI-", journal.ByItem)
	if err != nil {
		return Status{}, err
	}
	c, err := l.update(ctx, id, func(c *change) error {
		c.record(item.EventCreated, journal.ByCommand, item.Creation{
			Title: title, Directory: path.Join(project.Dir, item.ActiveDir, id+"-"+item.Slug(title)), Profile: config.Workflow.DefaultProfile,
		})
		return nil
	})
	if err != nil {
		return Status{}, err
	}
	return l.status(c.item), nil
}

// Moved is what came of an attempt to move an item.
type Moved struct {
	Status
	// Changed is false if the item is where it was.
	Changed bool `json:"moved"`
	// Gate is the approval that the item waits for, if one stopped it.
	Gate *item.Request `json:"gate,omitempty"`
}

func (l *Loop) moving(ctx context.Context, name string, move func(*change) error) (Moved, error) {
	var before item.Position
	c, err := l.updateItem(ctx, name, func(c *change) error {
		before = c.item.Position
		return move(c)
	})
	if err != nil {
		return Moved{}, err
	}
	return Moved{l.status(c.item), c.item.Position != before, c.gate}, nil
}

// Transition moves an item along one edge, or settles its fork. If the edge has a
// gate, approver passes it; with no approver, an approval is requested instead.
func (l *Loop) Transition(ctx context.Context, name, to, approver, reason string) (Moved, error) {
	return l.moving(ctx, name, func(c *change) error {
		if c.item.Fork() != nil {
			return c.settle(to, reason)
		}
		if c.item.State == item.Archived && to == item.Archived {
			return nil
		}
		return c.transition(to, approver, reason)
	})
}

// Unblock returns a blocked item to the state that it was blocked in.
func (l *Loop) Unblock(ctx context.Context, name, reason string) (Moved, error) {
	return l.moving(ctx, name, func(c *change) error {
		if err := fork(c.item); err != nil {
			return err
		}
		if c.item.State != item.Blocked {
			return fmt.Errorf("%s is %s, not blocked", c.item.ID, c.item.State)
		}
		return c.transition(c.item.BlockedFrom, "", reason)
	})
}

// Advance moves an item to the next stage of its profile, whether or not this one's skills have passed.
func (l *Loop) Advance(ctx context.Context, name string) (Moved, error) {
	return l.moving(ctx, name, func(c *change) error {
		if err := workable(c.item); err != nil {
			return err
		}
		return c.advance(journal.ByCommand, nil)
	})
}

// workable says why nothing may be run for an item, if that is so.
func workable(it *item.Item) error {
	switch {
	case it.Fork() != nil:
		return fork(it)
	case it.State == item.Archived:
		return fmt.Errorf("%s is archived; `owenwork start` begins new work", it.ID)
	case it.State == item.Blocked:
		return fmt.Errorf("%s is blocked; `%s` says why, and `%s` lets it go on", it.ID, command("status", it.ID), command("unblock", it.ID))
	}
	return nil
}

func fork(it *item.Item) error {
	if it.Fork() == nil {
		return nil
	}
	return fmt.Errorf("%s has a fork: merged branches left it %s; settle that with `%s`",
		it.ID, strings.Join(it.Fork(), " and "), strings.Join(settlements(it), "` or `"))
}

func settlements(it *item.Item) []string {
	var commands []string
	for _, state := range it.Fork() {
		if state == item.Archived {
			commands = append(commands, command("archive", it.ID))
		} else {
			commands = append(commands, command("transition", it.ID, state))
		}
	}
	return commands
}

// settle needs no edge and meets no gate, since a branch has taken the item there already.
func (c *change) settle(to, reason string) error {
	if !slices.Contains(c.item.Fork(), to) {
		return fork(c.item)
	}
	c.move(item.Move{To: to, Reason: cmp.Or(reason, "settle a fork"), Settles: true}, journal.ByCommand)
	return nil
}

func (l *Loop) edge(it *item.Item, to string) (project.Edge, error) {
	lifecycle, err := l.lifecycle()
	if err != nil {
		return project.Edge{}, err
	}
	if edge, ok := it.Edge(lifecycle, to); ok {
		return edge, nil
	}
	var targets []string
	for _, edge := range it.Edges(lifecycle) {
		targets = append(targets, edge.To)
	}
	return project.Edge{}, fmt.Errorf("%s is %s and cannot become %s; it can become: %s",
		it.ID, it.State, to, cmp.Or(strings.Join(targets, ", "), "nothing else"))
}

func (c *change) transition(to, approver, reason string) error {
	edge, err := c.edge(c.item, to)
	if err != nil {
		return err
	}
	m := item.Move{To: to, Gate: edge.Gate, Reason: reason}
	if edge.Gate != "" {
		if approver == "" {
			return c.askApproval(to)
		}
		if err := c.approve(&m, approver); err != nil {
			return err
		}
	}
	return c.leave(m, journal.ByCommand)
}

// leave is [change.move] at a person's word, which may be given before the stage's skills have passed.
func (c *change) leave(m item.Move, actor string) (err error) {
	if c.item.State != item.Blocked && m.To != item.Blocked && m.To != item.Archived {
		m.Skipped, err = c.skipped(nil)
	}
	c.move(m, actor)
	return err
}

// move records a move that has been checked, and closes the requests and runs that it outdates.
func (c *change) move(m item.Move, actor string) {
	m.From = c.item.State
	switch m.To {
	case item.Archived:
		for _, run := range c.item.Pending() {
			c.cancel(run, journal.ByProgram)
		}
		c.record(item.EventArchived, actor, m)
	case item.Shipped:
		m.Revision = revision(c.ctx, c.project.Root())
		c.record(item.EventTransitioned, actor, m)
		c.record(item.EventShipped, actor, m.Revision)
	default:
		c.record(item.EventTransitioned, actor, m)
	}
	for _, r := range c.item.Open() {
		switch {
		case m.ApprovedBy != "" && r.Action.Target == m.To && cmp.Or(r.Tree, m.Tree) == m.Tree:
			c.answer(r, item.Approved, item.Approved, m.ApprovedBy)
		case m.To == item.Archived || r.Kind == item.Approval && m.To != m.From:
			c.withdraw(r, journal.ByProgram, "the item became "+m.To)
		}
	}
}

// skipped returns the skills of the item's stage that have not passed, here or among the steps of a pipeline.
func (c *change) skipped(pipeline []item.Step) ([]string, error) {
	if c.item.State == item.Shipped {
		return nil, nil // The move to shipped has named them.
	}
	steps, err := c.stageSteps(c.item, c.item.Stage)
	var skills []string
	for _, step := range item.Unfinished(steps) {
		if !step.Among(pipeline) {
			skills = append(skills, step.Skill)
		}
	}
	return skills, err
}

func (l *Loop) onward(it *item.Item) (item.Way, error) {
	config, err := l.config()
	if err != nil {
		return item.Way{}, err
	}
	stages, ok := config.Workflow.Profiles[it.Profile]
	if !ok {
		return item.Way{}, project.Errorf(project.ConfigFile, "%s has the profile %q; add it to workflow.profiles", it.ID, it.Profile)
	}
	lifecycle, err := l.lifecycle()
	if err != nil {
		return item.Way{}, err
	}
	return it.Onward(lifecycle, stages), nil
}

var errNoWay = errors.New("add an edge, or use `owenwork transition`")

// advance goes to the next stage, or as far as a gate. At the last stage it does nothing.
func (c *change) advance(actor string, pipeline []item.Step) error {
	way, err := c.onward(c.item)
	if err != nil {
		return err
	}
	if !way.Open {
		return project.Errorf(project.LifecycleFile, "nothing leads from %s to the stage %s; %w", c.item.State, way.Stage, errNoWay)
	}
	if c.driver != nil && slices.ContainsFunc(way.Edges, func(e project.Edge) bool { return e.To == item.Shipping || e.To == item.Shipped }) {
		if passed, err := c.requireTests(); !passed {
			return err
		}
	}
	skipped, err := c.skipped(pipeline)
	if err != nil {
		return err
	}
	from := c.item.Stage
	for _, edge := range way.Edges {
		if edge.Gate != "" {
			return c.askApproval(edge.To)
		}
		c.move(item.Move{To: edge.To, Reason: "advance to " + cmp.Or(way.Stage, edge.To), Skipped: skipped}, actor)
		skipped = nil
	}
	if way.Stage != "" {
		c.record(item.EventStageAdvanced, actor, item.StageChange{From: from, To: way.Stage, Skipped: skipped})
	}
	return nil
}
