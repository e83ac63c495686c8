// Package journal keeps state/events.ndjson, the record from which all else about the work is derived.
//
// The file is committed and merges by union, so its lines may be repeated, out
// of order or torn. Readers drop repeats, order by what the events themselves
// say, and skip what they cannot read. A disposable index makes the cost of
// reading one item independent of how many others there are.
package journal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"owenwork/internal/workloop/project"
)

// File is the journal's name in a project.
const File = "state/events.ndjson"

// AsideDir holds the lines that were taken out of the journal because they are not events.
const AsideDir = "runtime/set-aside"

const lockName = "journal"

// A Journal reads and extends a project's journal. Any number may be open on
// one project, in any number of processes, but each is for one goroutine.
type Journal struct {
	project *project.Project
	index   *index
}

// Open returns the journal of p. It holds nothing that needs closing.
func Open(p *project.Project) *Journal { return &Journal{project: p} }

// Append gives the events their ids, times and sequence numbers, and returns
// once they are on disk. If it fails, none of them is in the journal.
func (j *Journal) Append(ctx context.Context, events ...Event) error {
	unlock, err := j.project.Lock(ctx, lockName)
	if err != nil {
		return err
	}
	defer unlock()
	file, err := j.project.OpenFile(File, os.O_RDWR|os.O_APPEND|os.O_CREATE)
	if err != nil {
		return err
	}
	defer file.Close()
	if err := j.refresh(file); err != nil {
		return err
	}
	lines, err := j.number(file, events)
	if err != nil {
		return err
	}
	if err := j.write(file, lines); err != nil {
		if e, ok := errors.AsType[*fs.PathError](err); ok {
			err = e.Err
		}
		return project.Errorf(File, "nothing was recorded: %w; put that right and run the command again", err)
	}
	return nil
}

// number returns the lines of events, each placed after all that its item has.
func (j *Journal) number(file *os.File, events []Event) ([]byte, error) {
	var lines []byte
	now, last := time.Now(), map[string]Event{}
	for _, e := range events {
		before, known := last[e.Item]
		if !known {
			history, err := readSpans(file, j.index.spans(ByItem, e.Item))
			if err != nil {
				return nil, err
			}
			for _, old := range history {
				before.seq = max(before.seq, old.seq)
				if old.time.After(before.time) {
					before.time = old.time
				}
			}
		}
		if err := e.follow(before, now); err != nil {
			return nil, err
		}
		last[e.Item], lines = e, append(lines, encode(e)...)
	}
	return lines, nil
}

func (j *Journal) write(file *os.File, lines []byte) error {
	size := j.index.Stamp.Size
	if j.index.Torn {
		lines = append([]byte("\n"), lines...)
	}
	n, err := file.Write(lines)
	if err == nil {
		err = file.Sync()
	}
	if err == nil && size == 0 {
		err = j.project.Sync(path.Dir(File))
	}
	// Ox-Agent appends without the lock. If it just did, the end of the file is not ours.
	now, statErr := stampOf(file)
	switch ours := statErr == nil && now.Size == size+int64(n); {
	case ours && err != nil:
		_ = file.Truncate(size) // If the fragment stays, readers skip it.
	case ours && !j.index.Torn:
		j.index.extend(string(lines), now)
		j.index.save(j.project)
	}
	return err
}

// read calls fn with the open journal, once the index describes it. A missing journal is an empty one.
func (j *Journal) read(ctx context.Context, fn func(*os.File) error) error {
	file, err := j.project.OpenFile(File, os.O_RDONLY)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer file.Close()
	if !j.current(file) {
		// The lock keeps an append that is under way out of sight. A read-only checkout has neither.
		unlock, err := j.project.Lock(ctx, lockName)
		if err != nil && !readOnly(err) {
			return err
		}
		refreshErr := j.refresh(file)
		if err == nil {
			unlock()
		}
		if refreshErr != nil {
			return refreshErr
		}
	}
	return fn(file)
}

// Item returns an item's events in order. Those that have no item belong to "".
func (j *Journal) Item(ctx context.Context, id string) ([]Event, error) {
	events, err := j.Lookup(ctx, ByItem, id)
	return Order(events), err
}

// Lookup returns the events that have a key, as the file orders them.
func (j *Journal) Lookup(ctx context.Context, by Key, value string) (events []Event, err error) {
	err = j.read(ctx, func(file *os.File) error {
		events, err = readSpans(file, j.index.spans(by, value))
		return err
	})
	return events, err
}

// Complete returns the values of a key that begin with prefix, sorted.
func (j *Journal) Complete(ctx context.Context, by Key, prefix string) (values []string, err error) {
	err = j.read(ctx, func(*os.File) error {
		for value := range j.index.entries(string(by) + prefix) {
			values = append(values, prefix+value)
		}
		return nil
	})
	slices.Sort(values)
	return slices.Compact(values), err
}

// Items returns every item's events in order. It reads the file itself, not the index.
func (j *Journal) Items() (map[string][]Event, error) {
	data, err := j.project.ReadFile(File)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	items := map[string][]Event{}
	for line := range strings.Lines(string(data)) {
		if e, ok := parse(line); ok {
			items[e.Item] = append(items[e.Item], e)
		}
	}
	for id, events := range items {
		items[id] = Order(distinct(events))
	}
	return items, nil
}

// Unsettled is [Journal.Items] without the cost of most of those that have been archived.
// It leaves out none that has a fork, or anything else that came with or after its archiving.
func (j *Journal) Unsettled(ctx context.Context) (map[string][]Event, error) {
	items := map[string][]Event{}
	return items, j.read(ctx, func(file *os.File) error {
		for id, spans := range j.index.unsettled() {
			events, err := readSpans(file, spans)
			if err != nil {
				return err
			}
			items[id] = Order(events)
		}
		return nil
	})
}

// All returns every event by time, with each item's in order.
func (j *Journal) All() ([]Event, error) {
	items, err := j.Items()
	var all []Event
	for _, id := range slices.Sorted(maps.Keys(items)) {
		// After a merge an item's times need not rise, and its own order must win.
		var latest time.Time
		for _, e := range items[id] {
			if e.time.Before(latest) {
				e.time = latest
			}
			latest, all = e.time, append(all, e)
		}
	}
	slices.SortStableFunc(all, func(a, b Event) int { return a.time.Compare(b.time) })
	return all, err
}

func readSpans(file *os.File, spans []span) ([]Event, error) {
	events := make([]Event, 0, len(spans))
	for _, s := range spans {
		line := make([]byte, s.length)
		_, err := file.ReadAt(line, s.offset)
		e, ok := parse(string(line))
		if err != nil || !ok {
			return nil, project.Errorf(File, "%w; run the command again", cmp.Or(err, errors.New("it changed while it was being read")))
		}
		events = append(events, e)
	}
	return distinct(events), nil
}

// SetAside moves the lines that are not events to a file in [AsideDir].
func (j *Journal) SetAside(ctx context.Context) error {
	unlock, err := j.project.Lock(ctx, lockName)
	if err != nil {
		return err
	}
	defer unlock()
	data, err := j.project.ReadFile(File)
	if err != nil {
		return err
	}
	var kept, rest []byte
	for line := range strings.Lines(string(data)) {
		if _, ok := parse(line); ok {
			kept = append(kept, line...)
		} else {
			rest = append(rest, line...)
		}
	}
	name := fmt.Sprintf("%s/events-%.12s.txt", AsideDir, project.Hash(rest))
	if err := j.project.WriteFile(name, rest); err != nil {
		return err
	}
	return j.project.WriteFile(File, kept)
}
