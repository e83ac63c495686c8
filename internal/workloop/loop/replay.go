package loop

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"time"

	"owenwork/internal/workloop/item"
	"owenwork/internal/workloop/journal"
	"owenwork/internal/workloop/project"
)

// A Snapshot is an item's state as of one of its events.
type Snapshot struct {
	SchemaVersion int    `json:"schema_version"`
	Item          string `json:"work_item_id"`
	GeneratedAt   string `json:"generated_at"`
	item.Track
	Events      int    `json:"events"`
	LastEventID string `json:"last_event_id,omitempty"`
	// Digest covers those events and the state, so it vouches for both.
	Digest  string         `json:"digest"`
	History []historyEntry `json:"history"`
}

type historyEntry struct {
	Actor     string          `json:"actor"`
	Data      json.RawMessage `json:"data,omitempty"`
	Timestamp string          `json:"timestamp"`
	Type      string          `json:"type"`
}

// Replay folds an item's events, and says how many a snapshot spared it. Unless full, it
// starts from the saved snapshot if that still describes how the item's history begins.
func (l *Loop) Replay(ctx context.Context, name string, full bool) (_ Snapshot, spared int, err error) {
	it, err := l.viewItem(ctx, name)
	if err != nil {
		return Snapshot{}, 0, err
	}
	if err := fork(it); err != nil {
		l.warn(err)
	}
	var saved Snapshot
	if full || l.project.ReadJSON(snapshotFile(it.ID), &saved) != nil ||
		saved.Events < 0 || saved.Events > len(it.Events) || saved.Digest != digest(saved.Track, it.Events[:saved.Events]) {
		saved = Snapshot{}
	}
	for _, e := range it.Events[saved.Events:] {
		saved.Apply(e)
	}
	return snapshot(it, saved.Track), saved.Events, nil
}

// SaveSnapshot saves the state of an item, unless nothing has happened since it was last saved.
func (l *Loop) SaveSnapshot(ctx context.Context, name string) error {
	c, err := l.updateItem(ctx, name, func(c *change) error {
		if events := c.item.Events; events[len(events)-1].Type != item.EventSnapshot {
			c.record(item.EventSnapshot, journal.ByCommand, struct {
				Events int `json:"events"`
			}{len(events) + 1})
		}
		return nil
	})
	if err != nil {
		return err
	}
	var saved Snapshot
	if l.project.ReadJSON(snapshotFile(c.item.ID), &saved) == nil && saved.Digest == digest(saved.Track, c.item.Events) {
		return nil
	}
	return l.writeSnapshot(c.item)
}

func (l *Loop) writeSnapshot(it *item.Item) error {
	return l.project.WriteJSON(snapshotFile(it.ID), snapshot(it, it.Track))
}

func snapshot(it *item.Item, track item.Track) Snapshot {
	s := Snapshot{
		SchemaVersion: project.SchemaVersion, Item: it.ID, GeneratedAt: project.Timestamp(time.Now()),
		Track: track, Events: len(it.Events), Digest: digest(track, it.Events),
	}
	for _, e := range it.Events {
		s.LastEventID, s.History = e.ID, append(s.History, historyEntry{e.Actor, e.Data, e.Timestamp, e.Type})
	}
	return s
}

func digest(track item.Track, events []journal.Event) string {
	sum := sha256.New()
	fmt.Fprintf(sum, "%q\n", track)
	for _, e := range events {
		fmt.Fprintf(sum, "%q %q %q %q %s\n", e.ID, e.Timestamp, e.Type, e.Actor, e.Data)
	}
	return fmt.Sprintf("sha256:%x", sum.Sum(nil))
}
