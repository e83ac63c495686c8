package loop

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"owenwork/internal/workloop/item"
	"owenwork/internal/workloop/journal"
	"owenwork/internal/workloop/project"
)

// directoryName splits the name of an item's directory into its id and its slug.
var directoryName = regexp.MustCompile(`^(WI-[0-9]+)-(.*)$`)

// findItem returns the id of the item that a user means: by its id, its slug
// or its directory's name, or by a prefix of one that no other item shares.
func (l *Loop) findItem(ctx context.Context, name string) (string, error) {
	if err := project.CheckName("work item", name); err != nil {
		return "", err
	}
	prefix := withPrefix("WI-", name)
	if parts := directoryName.FindStringSubmatch(prefix); parts != nil && prefix == name {
		prefix = parts[1]
	}
	ids, err := l.journal.Complete(ctx, journal.ByItem, prefix)
	if err != nil {
		return "", err
	}
	if !slices.Contains(ids, prefix) {
		named, err := l.withSlug(ctx, strings.ToLower(name))
		if err != nil {
			return "", err
		}
		ids = slices.Compact(slices.Sorted(slices.Values(append(ids, named...))))
	}
	id, err := only("work item", prefix, name, ids, "`owenwork status --all` lists them, and `owenwork doctor` finds any that the journal lacks")
	if err != nil {
		return "", err
	}
	events, err := l.journal.Item(ctx, id)
	if err == nil && !slices.ContainsFunc(events, func(e journal.Event) bool { return e.Type == item.EventCreated }) {
		err = neverCreated(id)
	}
	return id, err
}

func neverCreated(id string) error {
	return project.Errorf(journal.File, "%s has events but not the one that created it; merge or cherry-pick the commit that started it", id)
}

// withSlug returns the items that have the slug or, if none does, whose slugs begin with it.
func (l *Loop) withSlug(ctx context.Context, prefix string) ([]string, error) {
	slugs, err := l.journal.Complete(ctx, journal.BySlug, prefix)
	if err != nil {
		return nil, err
	}
	if slices.Contains(slugs, prefix) {
		slugs = []string{prefix}
	}
	var ids []string
	for _, slug := range slugs[:min(len(slugs), mostListed+1)] {
		items, err := l.holders(ctx, journal.BySlug, slug, func(it *item.Item) bool { return slices.Contains(it.Names, it.ID+"-"+slug) })
		if err != nil {
			return nil, err
		}
		for _, it := range items {
			ids = append(ids, it.ID)
		}
	}
	return ids, nil
}

// findRun returns the run whose id is or begins with name, or else the pending run of the item that it names.
func (l *Loop) findRun(ctx context.Context, name string) (*item.Run, error) {
	id, err := l.complete(ctx, journal.ByRun, "run", withPrefix("run_", name), name, "`owenwork run pending` lists those to collect")
	if errors.Is(err, errNone) {
		if it, itemErr := l.viewItem(ctx, name); !errors.Is(itemErr, errNone) {
			return onlyPending(it, itemErr)
		}
	}
	if err != nil {
		return nil, err
	}
	items, err := l.holders(ctx, journal.ByRun, id, func(it *item.Item) bool { return it.Exists() && it.Run(id) != nil })
	if err != nil {
		return nil, err
	}
	if len(items) == 0 {
		return nil, neverCreated("the item of " + id)
	}
	return items[0].Run(id), nil
}

func onlyPending(it *item.Item, err error) (*item.Run, error) {
	if err != nil {
		return nil, err
	}
	var ids []string
	for _, run := range it.Pending() {
		ids = append(ids, run.ID)
	}
	switch {
	case len(ids) == 0:
		return nil, fmt.Errorf("%s has no pending run; `%s` says what is next", it.ID, command("status", it.ID))
	case len(ids) > 1:
		return nil, fmt.Errorf("%s has more than one pending run (%s); give the id of one", it.ID, some(ids))
	}
	return it.Run(ids[0]), nil
}

// findRequest returns the request whose id is or begins with name.
func (l *Loop) findRequest(ctx context.Context, name string) (*item.Request, error) {
	id, err := l.complete(ctx, journal.ByRequest, "request", withPrefix("IN-", name), name, "`owenwork input list --status all` lists them")
	if err != nil {
		return nil, err
	}
	items, err := l.holders(ctx, journal.ByRequest, id, func(it *item.Item) bool { return it.Request(id) != nil && (it.ID == "" || it.Exists()) })
	if err != nil {
		return nil, err
	}
	requests := slices.DeleteFunc(requestsOf(items), func(r *item.Request) bool { return r.ID != id })
	if len(requests) == 0 {
		return nil, neverCreated("the item of " + id)
	}
	// Branches may have counted to the same id. Then the one that still needs an answer is meant.
	open := slices.DeleteFunc(slices.Clone(requests), func(r *item.Request) bool { return r.Status != item.Pending })
	if len(open) > 1 {
		return nil, sharedRequestID(id)
	}
	return append(open, requests...)[0], nil
}

// requestsOf returns the items' requests in order of id. Ox-Agent may file a request
// without an item and give it one later; then only the item's copy counts.
func requestsOf(items []*item.Item) []*item.Request {
	var all []*item.Request
	for _, it := range items {
		all = append(all, it.Requests...)
	}
	scoped := map[[2]string]bool{}
	for _, r := range all {
		if r.Item != "" {
			scoped[[2]string{r.ID, r.Item}] = true
		}
	}
	all = slices.DeleteFunc(all, func(r *item.Request) bool { return r.Item == "" && scoped[[2]string{r.ID, r.Action.Item}] })
	slices.SortStableFunc(all, func(a, b *item.Request) int { return strings.Compare(a.ID, b.ID) })
	return all
}

// holders returns the items that have events with a key and that still hold
// what it names, which a renumbering may have taken from them.
func (l *Loop) holders(ctx context.Context, key journal.Key, value string, holds func(*item.Item) bool) ([]*item.Item, error) {
	events, err := l.journal.Lookup(ctx, key, value)
	ids := map[string]bool{}
	for _, e := range events {
		ids[e.Item] = true
	}
	var items []*item.Item
	for _, id := range slices.Sorted(maps.Keys(ids)) {
		it, err := l.load(ctx, id)
		if err != nil {
			return nil, err
		}
		if holds(it) {
			items = append(items, it)
		}
	}
	return items, err
}

func (l *Loop) complete(ctx context.Context, key journal.Key, what, prefix, name, remedy string) (string, error) {
	if err := project.CheckName(what+" id", name); err != nil {
		return "", err
	}
	ids, err := l.journal.Complete(ctx, key, prefix)
	if err != nil {
		return "", err
	}
	return only(what, prefix, name, ids, remedy)
}

const mostListed = 5

// errNone begins the error for a name that fits nothing.
var errNone = errors.New("there is no")

// only returns the candidate that is exact, or else the only one.
func only(what, exact, name string, candidates []string, remedy string) (string, error) {
	switch {
	case slices.Contains(candidates, exact):
		return exact, nil
	case len(candidates) == 0:
		return "", fmt.Errorf("%w %s %s; %s", errNone, what, name, remedy)
	case len(candidates) > 1:
		return "", fmt.Errorf("%s fits more than one %s (%s); give the whole id", name, what, some(candidates))
	}
	return candidates[0], nil
}

func some[T any](values []T) string {
	var words []string
	for _, v := range values[:min(len(values), mostListed)] {
		words = append(words, fmt.Sprint(v))
	}
	if len(values) > mostListed {
		words = append(words, "...")
	}
	return strings.Join(words, ", ")
}

// withPrefix lets an id be typed without its prefix, or with that in another case.
func withPrefix(prefix, name string) string {
	if len(name) >= len(prefix) && strings.EqualFold(name[:len(prefix)], prefix) {
		name = name[len(prefix):]
	}
	return prefix + name
}
