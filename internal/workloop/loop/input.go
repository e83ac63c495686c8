package loop

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"owenwork/internal/workloop/item"
	"owenwork/internal/workloop/journal"
)

// Ask files a request, or returns the pending one that asks the same. It reads the
// request's kind, question, options, action and expiry, and its item and run as a user names them.
func (l *Loop) Ask(ctx context.Context, r item.Request) (*item.Request, error) {
	var owners []string
	for _, name := range []string{r.Item, r.Action.Item} {
		if name != "" {
			id, err := l.findItem(ctx, name)
			if err != nil {
				return nil, err
			}
			owners = append(owners, id)
		}
	}
	if r.Run != "" {
		run, err := l.findRun(ctx, r.Run)
		if err != nil {
			return nil, err
		}
		r.Run, owners = run.ID, append(owners, run.Item)
	}
	if owners = slices.Compact(owners); len(owners) > 1 {
		return nil, fmt.Errorf("a request is about one work item, and its flags name %s", strings.Join(owners, " and "))
	}

	var filed *item.Request
	_, err := l.update(ctx, cmp.Or(owners...), func(c *change) (err error) {
		if c.item.State == item.Archived {
			return workable(c.item)
		}
		if r.Kind == item.Approval {
			r.Action = item.MoveTo(c.item.ID, r.Action.Target)
			if _, err := c.edge(c.item, r.Action.Target); err != nil {
				return err
			}
		}
		filed, err = c.request(r, journal.ByCommand)
		return err
	})
	return filed, err
}

func (c *change) request(r item.Request, actor string) (_ *item.Request, err error) {
	if r.Kind == item.Approval {
		if r.Tree, err = sourceTree(c.ctx, c.project.Root()); err != nil {
			return nil, err
		}
	}
	for _, open := range c.item.Open() {
		switch {
		case !open.AsksSame(r):
		case open.Tree != r.Tree:
			c.withdraw(open, journal.ByProgram, "the source changed")
		default:
			return open, nil
		}
	}
	id, err := c.newID(c.ctx, "IN-", journal.ByRequest)
	if err != nil {
		return nil, err
	}
	return c.file(id, r, actor), nil
}

func (c *change) file(id string, r item.Request, actor string) *item.Request {
	r.ID = id
	c.record(item.EventRequested, actor, r.Filing())
	return c.item.Request(id)
}

func (c *change) answer(r *item.Request, outcome, answer, by string) {
	c.record(item.EventAnswered, by, item.Closing{Request: r.ID, Outcome: outcome, Answer: answer})
}

func (c *change) withdraw(r *item.Request, by, reason string) {
	c.record(item.EventCancelled, by, item.Closing{Request: r.ID, Reason: reason})
}

// Responses returns the commands that would answer a request.
func Responses(r *item.Request) []string {
	respond := func(flags ...string) string {
		return command(slices.Concat([]string{"input", "respond", r.ID}, flags, []string{"--by", "NAME"})...)
	}
	switch {
	case r.Kind == item.Approval:
		return []string{respond("--approve"), respond("--reject")}
	case len(r.Options) == 0:
		return []string{respond("--answer", "TEXT")}
	}
	var commands []string
	for _, option := range r.Options {
		commands = append(commands, respond("--answer", option))
	}
	return commands
}

// Closed is a request that has just been closed.
type Closed struct {
	*item.Request
	// Next has commands that take its item further.
	Next []string `json:"next,omitempty"`
}

// Respond closes a pending request as answered, approved, rejected or cancelled.
// Approving performs the request's action, unless the source has changed since it was filed.
func (l *Loop) Respond(ctx context.Context, name, outcome, answer, by string) (Closed, error) {
	found, err := l.findRequest(ctx, name)
	if err != nil {
		return Closed{}, err
	}
	unlock, err := l.project.Lock(ctx, "input-"+found.ID) // Ox-Agent answers under this one.
	if err != nil {
		return Closed{}, err
	}
	defer unlock()
	// Ox-Agent may leave an approval without an item, though its action has one.
	c, err := l.update(ctx, cmp.Or(found.Item, found.Action.Item), func(c *change) error {
		r := c.item.Request(found.ID)
		if r == nil && found.Status == item.Pending {
			r = c.file(found.ID, *found, found.CreatedBy)
		}
		return c.respond(cmp.Or(r, found), outcome, answer, by)
	})
	if err != nil {
		return Closed{}, err
	}
	if c.gate != nil {
		return Closed{}, fmt.Errorf("the source has changed since %s asked, so that request is withdrawn; `git diff %s %s` shows how, and `%s` approves it as it is now",
			found.ID, found.Tree, c.gate.Tree, Responses(c.gate)[0])
	}
	closed := Closed{Request: c.item.Request(found.ID)}
	if c.item.Exists() {
		closed.Next = l.status(c.item).Next
	}
	return closed, nil
}

func (c *change) respond(r *item.Request, outcome, answer, by string) error {
	switch {
	case r.Status != item.Pending:
		return fmt.Errorf("%s is already %s", r.ID, r.Status)
	case outcome == item.Cancelled:
		c.withdraw(r, by, "")
	case (r.Kind == item.Approval) == (outcome == item.Answered), r.Kind == item.Decision && r.Options != nil && !slices.Contains(r.Options, answer):
		return fmt.Errorf("that does not fit the %s %s; type one of:\n  %s", r.Kind, r.ID, strings.Join(Responses(r), "\n  "))
	case outcome == item.Answered:
		c.answer(r, outcome, answer, by)
	case outcome == item.Approved && c.item.State != r.Action.Target:
		return c.perform(r, by)
	default:
		c.answer(r, outcome, outcome, by)
		return c.mayApprove(by)
	}
	return nil
}

// perform does what an approval allows, which closes it. If the source has changed, it asks again instead.
func (c *change) perform(r *item.Request, approver string) error {
	if !c.item.Exists() {
		return fmt.Errorf("%s does not say what it would approve; restore %s from git, or cancel it", r.ID, requestFile(r.ID))
	}
	if err := fork(c.item); err != nil {
		return err
	}
	edge, err := c.edge(c.item, r.Action.Target)
	if err != nil {
		return err
	}
	m := item.Move{To: edge.To, Gate: edge.Gate, Reason: "approved via " + r.ID}
	if err := c.approve(&m, approver); err != nil {
		return err
	}
	if r.Tree != "" && r.Tree != m.Tree {
		return c.askApproval(m.To)
	}
	return c.leave(m, approver)
}

// Request returns a request as it is now.
func (l *Loop) Request(ctx context.Context, name string) (*item.Request, error) {
	r, err := l.findRequest(ctx, name)
	if err != nil {
		return nil, err
	}
	it, err := l.view(ctx, r.Item)
	if err != nil {
		return nil, err
	}
	return it.Request(r.ID), nil
}

// Requests returns the requests of an item, or with "" all of them, in order of id.
// Those that have been closed may be left out unless closedToo is set.
func (l *Loop) Requests(ctx context.Context, name string, closedToo bool) ([]*item.Request, error) {
	if name != "" {
		it, err := l.viewItem(ctx, name)
		if err != nil {
			return nil, err
		}
		return requestsOf([]*item.Item{it}), nil
	}
	items, err := l.listed(ctx, closedToo)
	for i := 0; err == nil && i < len(items); i++ {
		if overdue(items[i]) {
			items[i], err = l.view(ctx, items[i].ID)
		}
	}
	if err != nil {
		return nil, err
	}
	return requestsOf(items), nil
}
