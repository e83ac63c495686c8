package loop

import (
	"context"
	"fmt"
	"path"
	"slices"

	"owenwork/internal/workloop/item"
	"owenwork/internal/workloop/journal"
	"owenwork/internal/workloop/project"
)

// A Problem is something wrong with the journal or an item. Its text includes the remedy.
type Problem struct {
	Err   error
	Fixed bool
}

// Check finds the problems in the journal and the items, and with fix repairs those that need no decision.
func Check(ctx context.Context, p *project.Project, fix bool) ([]Problem, error) {
	k := &checker{fix: fix}
	k.Loop = newLoop(p, func(err error) { k.problems = append(k.problems, Problem{Err: err}) })
	if err := k.lines(ctx); err != nil {
		return k.problems, err
	}
	// Each pass sees what the ones before it have repaired.
	for _, pass := range []func(context.Context, []*item.Item) error{k.itemIDs, k.strayItems, k.strayRequests, k.requestIDs, k.files} {
		if k.items == nil {
			var err error
			if k.items, err = k.all(); err != nil {
				return k.problems, err
			}
		}
		if err := pass(ctx, k.items); err != nil {
			return k.problems, err
		}
	}
	return k.problems, nil
}

type checker struct {
	*Loop
	fix      bool
	items    []*item.Item // nil once a repair has outdated them
	problems []Problem
}

// found reports a problem, and repairs it if that is wanted.
func (k *checker) found(problem error, repair func() error) {
	fixed := false
	if k.fix {
		k.items = nil
		if err := repair(); err != nil {
			problem = err
		} else {
			fixed = true
		}
	}
	k.problems = append(k.problems, Problem{problem, fixed})
}

func (l *Loop) badLines(ctx context.Context) (problem, err error) {
	numbers, err := l.journal.BadLines(ctx)
	if len(numbers) == 0 {
		return nil, err
	}
	what := "this line is not an event, and is skipped"
	if len(numbers) > 1 {
		what = fmt.Sprintf("lines %s are not events, and are skipped", some(numbers))
	}
	return &project.FileError{Name: journal.File, Line: numbers[0], Err: fmt.Errorf(
		"%s; `owenwork doctor --fix` moves such lines to %s", what, path.Join(project.Dir, journal.AsideDir))}, err
}

func (k *checker) lines(ctx context.Context) error {
	problem, err := k.badLines(ctx)
	if problem != nil {
		k.found(problem, func() error { return k.journal.SetAside(ctx) })
	}
	return err
}

func (k *checker) files(ctx context.Context, items []*item.Item) error {
	for _, it := range items {
		switch {
		case collision(it) != nil:
			continue
		case it.ID != "" && !it.Exists():
			k.warn(neverCreated(it.ID))
		case it.Fork() != nil:
			k.warn(fork(it))
		}
		if stale := k.stale(it); len(stale) > 0 {
			k.found(project.Errorf(stale[0].name, "%s; `owenwork doctor --fix` rebuilds it", stale[0].why), func() error {
				c, err := k.refresh(ctx, it.ID)
				if err == nil && len(k.stale(c.item)) > 0 {
					err = project.Errorf(stale[0].name, "%s, and it could not be rebuilt", stale[0].why)
				}
				return err
			})
		}
	}
	return nil
}

// strayItems finds the directories of items that the journal does not know, as after it was cut short.
func (k *checker) strayItems(ctx context.Context, items []*item.Item) error {
	known := map[string]bool{}
	for _, it := range items {
		known[it.ID] = it.Exists()
	}
	for _, bucket := range []string{item.ActiveDir, item.ArchivedDir} {
		entries, err := k.project.ReadDir(bucket)
		if err != nil {
			return err
		}
		for _, entry := range entries {
			dir, parts := path.Join(bucket, entry.Name()), directoryName.FindStringSubmatch(entry.Name())
			if parts == nil || !entry.IsDir() || known[parts[1]] || !k.holdsFiles(dir) {
				continue
			}
			k.found(project.Errorf(dir, "the journal does not have this item; `owenwork doctor --fix` adds it as its index describes it"),
				func() error { return k.adoptItem(ctx, parts[1], dir) })
		}
	}
	return nil
}

func (k *checker) adoptItem(ctx context.Context, id, dir string) error {
	var stored index
	if err := k.project.ReadJSON(path.Join(dir, indexName), &stored); err != nil {
		return fmt.Errorf("%w; the journal does not have this item either, so restore the file or delete the directory", err)
	}
	_, err := k.update(ctx, id, func(c *change) error {
		if c.item.Exists() {
			return nil
		}
		c.record(item.EventCreated, journal.ByProgram, item.Creation{Title: stored.Title, Directory: path.Join(project.Dir, dir), Profile: stored.Profile})
		for _, state := range []string{stored.BlockedFrom, stored.State} {
			if state != "" && state != c.item.State {
				c.move(item.Move{To: state, Reason: "recovered from " + indexName}, journal.ByProgram)
			}
		}
		return nil
	})
	return err
}

// strayRequests finds the files of pending requests that the journal does not know.
func (k *checker) strayRequests(ctx context.Context, items []*item.Item) error {
	ids, err := k.project.Stems(path.Dir(requestFile("")), ".yaml")
	known := map[string]bool{}
	for _, r := range requestsOf(items) {
		known[r.ID] = true
	}
	for _, id := range slices.DeleteFunc(ids, func(id string) bool { return known[id] }) {
		var r item.Request
		if _, err := k.project.ReadYAML(requestFile(id), &r); err != nil || r.Status != item.Pending {
			continue
		}
		k.found(project.Errorf(requestFile(id), "the journal does not have this request; `owenwork doctor --fix` adds it"), func() error {
			_, err := k.update(ctx, r.Item, func(c *change) error {
				c.file(id, r, r.CreatedBy)
				return project.CheckName("request id", id)
			})
			return err
		})
	}
	return err
}
