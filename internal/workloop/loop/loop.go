// Package loop takes work items through their lifecycle.
//
// Every operation has one shape: lock the item, fold its events, decide, append
// all that follows in one write, and then bring the derived files up to date.
// A command that dies before the append has changed nothing, and one that dies
// after it leaves only files that the next command rebuilds.
package loop

import (
	"context"
	"crypto/rand"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"owenwork/internal/workloop/item"
	"owenwork/internal/workloop/journal"
	"owenwork/internal/workloop/project"
)

// A Loop works on a project's items for the length of one command, in one goroutine.
type Loop struct {
	project *project.Project
	journal *journal.Journal
	warn    func(error)
	// driver is set while the loop goes on by itself, and so decides what it otherwise leaves to a person.
	driver *driver

	// Each is read when first needed, so that a mistake in one stops only what depends on it.
	config    func() (*project.Config, error)
	policy    func() (*project.Policy, error)
	lifecycle func() (*project.Lifecycle, error)
}

// Open returns the loop of p. Warn is told what is amiss but stops nothing.
func Open(ctx context.Context, p *project.Project, warn func(error)) (*Loop, error) {
	if err := p.CheckVersion(); err != nil {
		return nil, err
	}
	l := newLoop(p, warn)
	bad, err := l.badLines(ctx)
	if bad != nil {
		warn(bad)
	}
	return l, err
}

func newLoop(p *project.Project, warn func(error)) *Loop {
	return &Loop{
		project: p, journal: journal.Open(p), warn: warn,
		config: sync.OnceValues(p.Config), policy: sync.OnceValues(p.Policy), lifecycle: sync.OnceValues(p.Lifecycle),
	}
}

// A change is the events that one operation adds to one item.
type change struct {
	*Loop
	ctx    context.Context
	item   *item.Item // with the events applied
	events []journal.Event
	gate   *item.Request // the approval that stopped a move

	cancelled []string // the runs whose agents are to stop
}

func (c *change) record(eventType, actor string, data any) {
	e := journal.New(eventType, c.item.ID, actor, data)
	c.events = append(c.events, e)
	e.Timestamp = project.Timestamp(time.Now())
	c.item.Apply(e)
}

// update lets decide record events on an item, and journals all of them or, if it
// fails, none. The id "" stands for the requests that belong to no item.
func (l *Loop) update(ctx context.Context, id string, decide func(*change) error) (*change, error) {
	c, err := l.commit(ctx, id, decide)
	if err != nil {
		return nil, err
	}
	for _, run := range c.cancelled {
		l.awaitStop(run)
	}
	return c, nil
}

// commit is the part of [Loop.update] that holds the item's lock.
func (l *Loop) commit(ctx context.Context, id string, decide func(*change) error) (*change, error) {
	unlock, err := l.lock(ctx, id)
	if err != nil {
		return nil, err
	}
	defer unlock()

	c := &change{Loop: l, ctx: ctx}
	if c.item, err = l.load(ctx, id); err != nil {
		return nil, err
	}
	if err := collision(c.item); err != nil {
		return nil, err
	}
	live := slices.DeleteFunc(c.item.Pending(), func(run *item.Run) bool { return !c.item.Current(run) })
	for _, r := range c.item.Requests {
		if r.Overdue(time.Now()) {
			c.record(item.EventExpired, journal.ByProgram, item.Closing{Request: r.ID})
		}
	}
	if err := decide(c); err != nil {
		return nil, err
	}
	c.cancelOutdated(live)
	if len(c.events) > 0 {
		if err := l.journal.Append(ctx, c.events...); err != nil {
			return nil, err
		}
		if c.item, err = l.load(ctx, id); err != nil {
			return nil, err
		}
	}
	if err := c.derive(); err != nil {
		l.warn(fmt.Errorf("the journal is up to date, but this is not: %w; `owenwork doctor --fix` rebuilds it", err))
	}
	return c, nil
}

// lock takes an item's lock, by the name that Ox-Agent gives it.
func (l *Loop) lock(ctx context.Context, id string) (unlock func(), err error) {
	if id == "" {
		return l.project.Lock(ctx, "input-create")
	}
	return l.project.Lock(ctx, "collect-"+id)
}

// updateItem is [Loop.update] for an item as a user names it.
func (l *Loop) updateItem(ctx context.Context, name string, decide func(*change) error) (*change, error) {
	id, err := l.findItem(ctx, name)
	if err != nil {
		return nil, err
	}
	return l.update(ctx, id, decide)
}

// refresh is an update that decides nothing: it expires overdue requests and rebuilds stale files.
func (l *Loop) refresh(ctx context.Context, id string) (*change, error) {
	return l.update(ctx, id, func(*change) error { return nil })
}

// view returns an item for reading. It takes the lock only if there is something to put right.
func (l *Loop) view(ctx context.Context, id string) (*item.Item, error) {
	it, err := l.load(ctx, id)
	if err != nil {
		return nil, err
	}
	if err := collision(it); err != nil {
		return nil, err
	}
	if !overdue(it) && len(l.stale(it)) == 0 {
		return it, nil
	}
	c, err := l.refresh(ctx, id)
	if err != nil {
		l.warn(err)
		return it, nil
	}
	return c.item, nil
}

func overdue(it *item.Item) bool {
	return slices.ContainsFunc(it.Requests, func(r *item.Request) bool { return r.Overdue(time.Now()) })
}

func (l *Loop) load(ctx context.Context, id string) (*item.Item, error) {
	events, err := l.journal.Item(ctx, id)
	if err != nil {
		return nil, err
	}
	it := item.Fold(id, events)
	l.supplement(it)
	return it, nil
}

// newID returns an id that nothing in the journal has. It is random, so that no other branch has it either.
func (l *Loop) newID(ctx context.Context, prefix string, key journal.Key) (string, error) {
	for {
		var random [8]byte
		rand.Read(random[:])
		id := numberedID(prefix, random[:])
		if taken, err := l.journal.Lookup(ctx, key, id); err != nil || len(taken) == 0 {
			return id, err
		}
	}
}

// numberedID returns the prefix and eight digits, which are far above any counted id.
func numberedID(prefix string, entropy []byte) string {
	return fmt.Sprint(prefix, 10_000_000+binary.BigEndian.Uint64(entropy)%80_000_000)
}

// command returns a line to type. The words may come from a file, so they are quoted if need be.
func command(words ...string) string {
	for i, word := range words {
		if project.CheckName("", strings.TrimPrefix(word, "--")) != nil {
			words[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return "owenwork " + strings.Join(words, " ")
}
