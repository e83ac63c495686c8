package loop

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"

	"owenwork/internal/workloop/item"
	"owenwork/internal/workloop/journal"
	"owenwork/internal/workloop/project"
)

// Ox-Agent counts its ids, so two of its branches can give one id to different things.

func collision(it *item.Item) error {
	if names := slices.Compact(slices.Sorted(slices.Values(it.Names))); len(names) > 1 {
		return fmt.Errorf("merged branches gave the id %s to different items (%s); `owenwork doctor --fix` renumbers all but the oldest", it.ID, some(names))
	}
	return nil
}

func sharedRequestID(id string) error {
	return fmt.Errorf("merged branches gave the id %s to different requests; `owenwork doctor --fix` renumbers all but one", id)
}

func (k *checker) itemIDs(ctx context.Context, items []*item.Item) error {
	for _, it := range items {
		if err := collision(it); err != nil {
			k.found(err, func() error { return k.renumber(ctx, it.ID) })
		}
	}
	return nil
}

// renumber copies the events of each later item under a new id, and disowns the originals.
func (l *Loop) renumber(ctx context.Context, id string) error {
	unlock, err := l.lock(ctx, id)
	if err != nil {
		return err
	}
	defer unlock()
	it, err := l.load(ctx, id)
	if err != nil {
		return err
	}
	asFiled, err := l.journal.Lookup(ctx, journal.ByItem, id)
	if err != nil {
		return err
	}
	owners := attribute(asFiled)
	for _, name := range slices.Compact(slices.Sorted(slices.Values(it.Names))) {
		if name == it.Names[0] {
			continue
		}
		events := slices.DeleteFunc(slices.Clone(it.Events), func(e journal.Event) bool { return owners[e.ID] != name })
		if err := l.split(ctx, item.Fold(id, events)); err != nil {
			return err
		}
	}
	return nil
}

// attribute returns the name of the item that each event is about. A union merge keeps each branch's
// lines together, so that is the last one created above it, unless its run says otherwise.
func attribute(asFiled []journal.Event) map[string]string {
	owners := map[string]string{}
	var latest string
	for _, e := range asFiled {
		if e.Type == item.EventCreated {
			latest = item.Fold(e.Item, []journal.Event{e}).Names[0]
		}
		owners[e.ID] = latest
		if run := e.Text("run_id"); run != "" {
			owners[run] = cmp.Or(owners[run], latest)
			owners[e.ID] = owners[run]
		}
	}
	return owners
}

// split gives an item a new id. The new ids follow from the old ones,
// so that branches which each repair the collision come to the same result.
func (l *Loop) split(ctx context.Context, old *item.Item) error {
	if !old.Exists() {
		return project.Errorf(journal.File, "the items that share the id %s cannot be told apart; restore the journal from git", old.ID)
	}
	l.supplement(old)
	seed := sha256.Sum256([]byte(old.Names[0]))
	moved := item.Renumbering{To: numberedID("WI-", seed[:])}
	name := moved.To + strings.TrimPrefix(old.Names[0], old.ID)

	var batch []journal.Event
	for _, e := range old.Events {
		var data any = e.Data
		switch r := old.Request(e.Text("request_id")); {
		case e.Type == item.EventCreated:
			data = item.Creation{Title: old.Title, Directory: path.Join(project.Dir, item.ActiveDir, name), Profile: old.Profile}
		case e.Type == item.EventRequested && r != nil:
			if r.Kind == item.Approval {
				r.Action.Item = moved.To
			}
			data = r.Filing()
		case e.Data == nil:
			data = json.RawMessage("{}")
		}
		twin := journal.New(e.Type, moved.To, e.Actor, data)
		twin.ID, twin.Timestamp = fmt.Sprintf("%s%.6s", e.ID[:max(len(e.ID)-6, 0)], project.Hash([]byte(e.ID))), e.Timestamp
		batch, moved.Events = append(batch, twin), append(moved.Events, e.ID)
	}
	if err := l.journal.Append(ctx, append(batch, journal.New(item.EventRenumbered, old.ID, journal.ByProgram, moved))...); err != nil {
		return err
	}
	for _, dir := range homes(old.Names[0]) {
		if l.project.Exists(dir) {
			if err := l.moveDir(dir, path.Join(path.Dir(dir), name)); err != nil {
				return err
			}
		}
	}
	return nil
}

// requestIDs files again, under new ids, the pending requests that share one.
func (k *checker) requestIDs(ctx context.Context, items []*item.Item) error {
	seen := map[string]bool{}
	for _, r := range requestsOf(items) {
		if r.Status != item.Pending {
			continue
		}
		if seen[r.ID] {
			k.found(sharedRequestID(r.ID), func() error {
				_, err := k.update(ctx, r.Item, func(c *change) error {
					c.withdraw(r, journal.ByProgram, "another request has this id")
					_, err := c.request(*r, r.CreatedBy)
					return err
				})
				return err
			})
		}
		seen[r.ID] = true
	}
	return nil
}
