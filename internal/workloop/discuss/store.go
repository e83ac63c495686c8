package discuss

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"owenwork/internal/workloop/journal"
	"owenwork/internal/workloop/project"
)

// A store is a project's threads, while their lock is held. Readers hold it too:
// between a writer's two steps, the journal and the file disagree.
type store struct {
	*project.Project
	journal   *journal.Journal
	histories map[string]history // has every thread
	unlock    func()
}

func lockStore(ctx context.Context, p *project.Project) (*store, error) {
	unlock, err := p.Lock(ctx, "discussions")
	if err != nil {
		return nil, err
	}
	s := &store{p, journal.Open(p), map[string]history{}, unlock}
	if err := s.readHistories(ctx); err != nil {
		unlock()
		return nil, err
	}
	return s, nil
}

func (s *store) readHistories(ctx context.Context) error {
	events, err := s.journal.Item(ctx, "")
	if err != nil {
		return err
	}
	slices.SortFunc(events, func(a, b journal.Event) int {
		return cmp.Or(cmp.Compare(a.Timestamp, b.Timestamp), cmp.Compare(a.ID, b.ID))
	})
	for _, e := range events {
		c := change{kind: e.Type}
		if strings.HasPrefix(e.Type, "discussion.") && json.Unmarshal(e.Data, &c) == nil && project.CheckName("thread", c.Thread) == nil {
			s.histories[c.Thread] = append(s.histories[c.Thread], c)
		}
	}
	// One of Ox-Agent's threads is gone once its file is deleted.
	maps.DeleteFunc(s.histories, func(id string, h history) bool { return !h.whole() && !s.Exists(File(id)) })

	ids, err := s.Stems("discussions", ".yaml")
	for _, id := range ids {
		if _, known := s.histories[id]; !known {
			s.histories[id] = nil
		}
	}
	return err
}

func (s *store) ids() []string { return slices.Sorted(maps.Keys(s.histories)) }

// find reads the thread that has name as its id, or alone as the start of it. The "d-" may be left out.
func (s *store) find(name string) (*Thread, error) {
	prefix := "d-" + strings.TrimPrefix(name, "d-")
	matches := slices.DeleteFunc(s.ids(), func(id string) bool { return !strings.HasPrefix(id, prefix) })
	switch {
	case len(matches) == 0:
		return nil, fmt.Errorf("there is no thread %q; `owenwork discuss list` shows those there are", name)
	case len(matches) > 1 && matches[0] != prefix:
		return nil, fmt.Errorf("%q could be %s or %s; give more of the id", name, matches[0], matches[1])
	}
	return s.read(matches[0])
}

// read verifies a thread, and brings its file up to date.
func (s *store) read(id string) (*Thread, error) {
	v, err := load(s.Project, id, s.histories[id])
	if err != nil {
		return nil, err
	}
	if len(v.unreadable) > 0 {
		// A merge is the usual cause, but it may be someone's edit with a slip in it.
		err = s.WriteFile("runtime/unreadable/"+id+".yaml", v.unreadable)
	}
	if err == nil && v.stale {
		err = s.WriteYAML(File(id), v.Thread)
	}
	return v.Thread, err
}

// commit journals a change that has been made to t, and then writes t's file.
func (s *store) commit(ctx context.Context, t *Thread, c change) error {
	c.Thread, c.Chain = t.ID, t.linkRest()
	t.SourceHash = sourceHash(t.Messages)
	if err := s.journal.Append(ctx, journal.New(c.kind, "", journal.ByProgram, c)); err != nil {
		return err
	}
	return s.WriteYAML(File(t.ID), t)
}

// Read returns a thread, or an error if it has been altered.
func Read(ctx context.Context, p *project.Project, name string) (*Thread, error) {
	s, err := lockStore(ctx, p)
	if err != nil {
		return nil, err
	}
	defer s.unlock()
	return s.find(name)
}

// List returns the sound threads, oldest first, along with the errors of the others.
func List(ctx context.Context, p *project.Project) ([]*Thread, error) {
	threads := []*Thread{}
	s, err := lockStore(ctx, p)
	if err != nil {
		return threads, err
	}
	defer s.unlock()
	var errs []error
	for _, id := range s.ids() {
		if t, err := s.read(id); err != nil {
			errs = append(errs, err)
		} else {
			threads = append(threads, t)
		}
	}
	slices.SortStableFunc(threads, func(a, b *Thread) int { return cmp.Compare(a.openedAt(), b.openedAt()) })
	return threads, errors.Join(errs...)
}

// Check verifies every thread and changes none. It also returns the ids of those whose files [Read] would rewrite.
func Check(ctx context.Context, p *project.Project) (stale []string, problems []error) {
	s, err := lockStore(ctx, p)
	if err != nil {
		return nil, []error{err}
	}
	defer s.unlock()
	for _, id := range s.ids() {
		if v, err := load(p, id, s.histories[id]); err != nil {
			problems = append(problems, err)
		} else if v.stale {
			stale = append(stale, id)
		}
	}
	return stale, problems
}
