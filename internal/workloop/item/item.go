// Package item holds the rules of the work loop: what an item's events add up
// to, where it may go, and what is to be run next. It does no I/O and has no clock.
package item

import (
	"encoding/json"
	"path"
	"slices"
	"strings"

	"owenwork/internal/budget"
	"owenwork/internal/workloop/journal"
	"owenwork/internal/workloop/project"
)

// The directories that hold items.
const (
	ActiveDir   = "work/active"
	ArchivedDir = "work/archived"
)

// An Item is a piece of work, as its events describe it.
type Item struct {
	ID, Title, Profile string
	// Names has the name of the item's directory. It has more if branches gave one id to several items.
	Names     []string
	CreatedAt string
	Origin    string // the id of the event that created it
	Track
	Events   []journal.Event
	Runs     []*Run
	Requests []*Request
	// Budget is the most that all its runs may spend.
	Budget budget.Amount
	// Block is set while the item is blocked by a question.
	Block Block
	// SentBack says why the implementation is being done again, until it has been.
	SentBack string

	// visit counts changes of stage. Only what was done in this visit counts as done.
	visit     int
	completed map[string]int // the visit that each pipeline's completion led to
	setbacks  map[string]int // by skill, since it last passed or a person stepped in
	returns   int            // how often it was sent back since a person stepped in
	waived    []*Request     // those that were open when it was last unblocked
}

// Fold returns the item that events, which are in order, add up to.
// It passes over those that it does not know.
func Fold(id string, events []journal.Event) *Item {
	it := &Item{ID: id, completed: map[string]int{}, setbacks: map[string]int{}}
	var disowned []string
	for _, e := range events {
		if e.Type == EventRenumbered {
			disowned = append(disowned, data[Renumbering](e).Events...)
		}
	}
	it.Events = make([]journal.Event, 0, len(events))
	for _, e := range events {
		if !slices.Contains(disowned, e.ID) {
			it.Apply(e)
		}
	}
	return it
}

// data decodes what it can: a field of the wrong type reads as missing.
func data[T any](e journal.Event) (v T) {
	_ = json.Unmarshal(e.Data, &v)
	return v
}

// Apply folds one more event into the item.
func (it *Item) Apply(e journal.Event) {
	it.Events = append(it.Events, e)
	before := it.Position
	it.Track.Apply(e)
	if it.Stage != before.Stage {
		it.visit++
		if it.State != Implementing {
			it.SentBack = ""
		}
	}
	switch {
	case before.State != Blocked && it.State == Blocked:
		it.Block = data[Move](e).Block
	case before.State == Blocked && it.State != Blocked:
		it.Block, it.waived = Block{}, it.Open()
		it.forgive()
	}

	switch e.Type {
	case EventCreated:
		it.create(data[Creation](e), e)
	case EventInvoked:
		it.invoke(data[Invocation](e), e.Timestamp)
	case EventCompleted, EventFailed:
		it.finish(data[Outcome](e), e)
	case EventSentBack:
		it.SentBack = data[Return](e).Reason
		it.visit++
		it.returns++
	case EventBudgetSet:
		it.Budget = data[budget.Amount](e)
	case EventRaised:
		it.raise(data[Raise](e))
	case EventCharged:
		it.charge(data[Charge](e))
	case EventPipelineCompleted:
		it.completed[data[PipelineEvent](e).Pipeline] = it.visit
	case EventRequested, EventScoped:
		it.file(data[Filing](e), e)
	case EventAnswered, EventCancelled, EventExpired:
		it.close(data[Closing](e), e)
		if e.Type == EventAnswered {
			it.forgive()
		}
	}
}

// forgive starts the count of fix cycles again, because a person has stepped in.
func (it *Item) forgive() {
	clear(it.setbacks)
	it.returns = 0
}

func (it *Item) create(c Creation, e journal.Event) {
	name := path.Base(c.Directory)
	if !strings.HasPrefix(name, it.ID) || project.CheckName("", name) != nil {
		name = it.ID + "-" + Slug(c.Title)
	}
	if len(it.Names) == 0 {
		it.Title, it.Profile, it.CreatedAt, it.Origin = c.Title, c.Profile, e.Timestamp, e.ID
	}
	it.Names = append(it.Names, name)
}

// Exists reports whether the item was ever created.
func (it *Item) Exists() bool { return len(it.Names) > 0 }

// Dir returns where in the project the item's directory belongs.
func (it *Item) Dir() string {
	if it.State == Archived {
		return path.Join(ArchivedDir, it.Names[0])
	}
	return path.Join(ActiveDir, it.Names[0])
}

// Slug returns the part of a directory's name that comes from a title.
func Slug(title string) string {
	words := strings.FieldsFunc(strings.ToLower(title), func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') })
	if slug := strings.Join(words, "-"); slug != "" {
		return strings.TrimRight(slug[:min(len(slug), 48)], "-")
	}
	return "work-item"
}
