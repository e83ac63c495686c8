package journal

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"owenwork/internal/workloop/project"
)

// The actors that are not people.
const (
	ByCommand = "cli"      // someone typed the command
	ByProgram = "ox-agent" // it followed from something else
)

// An Event is one line of the journal.
type Event struct {
	SchemaVersion int             `json:"schema_version"`
	ID            string          `json:"event_id"`
	Timestamp     string          `json:"timestamp"`
	Type          string          `json:"type"`
	Item          string          `json:"work_item_id,omitempty"`
	Actor         string          `json:"actor"`
	Data          json.RawMessage `json:"data,omitempty"`

	time time.Time
	seq  int64 // data.seq, or 0 in an event that Ox-Agent wrote
}

// New returns an event to give to [Journal.Append]. The item may be "".
// It panics unless data encodes, which a struct of plain fields always does.
func New(eventType, item, actor string, data any) Event {
	return Event{Type: eventType, Item: item, Actor: actor, Data: encode(data)}
}

// Text returns a string in the event's data, or "".
func (e Event) Text(key string) string { return gjson.GetBytes(e.Data, key).Str }

// Numbered reports whether the event has a sequence number, which those of Ox-Agent do not.
func (e Event) Numbered() bool { return e.seq > 0 }

// NewID returns an id such as evt_1793898830952_22bda2.
func NewID(prefix string, now time.Time) string {
	var random [3]byte
	rand.Read(random[:])
	return fmt.Sprintf("%s_%d_%x", prefix, now.UnixMilli(), random)
}

func encode(v any) []byte {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(v); err != nil {
		panic(err)
	}
	return out.Bytes()
}

// follow makes e the successor of last, which is the zero Event for the first of an item.
func (e *Event) follow(last Event, now time.Time) error {
	var data map[string]json.RawMessage // A map, because the format sorts the keys.
	if err := json.Unmarshal(e.Data, &data); err != nil || data == nil {
		return fmt.Errorf("the data of a %s event is not an object", e.Type)
	}
	e.seq = last.seq + 1
	data["seq"] = fmt.Append(nil, e.seq)
	e.SchemaVersion, e.Data = project.SchemaVersion, encode(data)
	if given, err := time.Parse(time.RFC3339, e.Timestamp); err == nil {
		now = given
	}
	// Ox-Agent orders by time alone, so a slow clock must not put an event before its cause.
	if e.time = now; now.Before(last.time) {
		e.time = last.time
	}
	e.ID, e.Timestamp = cmp.Or(e.ID, NewID("evt", e.time)), project.Timestamp(e.time)
	return nil
}

// parse reads a line, and reports whether it is an event. It uses gjson because
// a fresh clone reads every line, and encoding/json takes several times as long.
func parse(line string) (e Event, ok bool) {
	line = strings.TrimPrefix(line, "\ufeff")
	if !gjson.Valid(line) {
		return e, false
	}
	gjson.Parse(line).ForEach(func(key, value gjson.Result) bool {
		switch key.Str {
		case "schema_version":
			e.SchemaVersion = int(value.Int())
		case "event_id":
			e.ID = value.Str
		case "timestamp":
			e.Timestamp = value.Str
		case "type":
			e.Type = value.Str
		case "work_item_id":
			e.Item = value.Str
		case "actor":
			e.Actor = value.Str
		case "data":
			e.Data, e.seq = json.RawMessage(value.Raw), value.Get("seq").Int()
		}
		return true
	})
	var err error
	e.time, err = time.Parse(time.RFC3339, e.Timestamp)
	e.time = refine(e.time, e.ID)
	return e, err == nil && e.ID != "" && e.Type != "" && (e.Item == "" || project.CheckName("", e.Item) == nil)
}

// refine adds to a timestamp the milliseconds that an id has, without leaving its second.
func refine(second time.Time, id string) time.Time {
	digits, _, _ := strings.Cut(strings.TrimPrefix(id, "evt_"), "_")
	milli, _ := strconv.ParseInt(digits, 10, 64)
	return time.UnixMilli(min(max(milli, second.UnixMilli()), second.UnixMilli()+999))
}

// distinct drops the repeats that a union merge makes.
func distinct(events []Event) []Event {
	seen := make(map[string]bool, len(events))
	return slices.DeleteFunc(events, func(e Event) bool {
		repeat := seen[e.ID]
		seen[e.ID] = true
		return repeat
	})
}

// Order puts one item's events, given as the file has them, in the order that
// they count in. That order is the same whichever way two branches were merged.
func Order(events []Event) []Event {
	var numbered, timed []Event
	for _, e := range events {
		if e.Numbered() {
			numbered = append(numbered, e)
		} else {
			timed = append(timed, e)
		}
	}
	slices.SortFunc(numbered, func(a, b Event) int { return cmp.Or(cmp.Compare(a.seq, b.seq), cmp.Compare(a.ID, b.ID)) })
	// Within a millisecond ids are random, so there the file's order stands.
	slices.SortStableFunc(timed, func(a, b Event) int { return a.time.Compare(b.time) })

	ordered := make([]Event, 0, len(events))
	for _, e := range numbered {
		for len(timed) > 0 && !timed[0].time.After(e.time) {
			ordered, timed = append(ordered, timed[0]), timed[1:]
		}
		ordered = append(ordered, e)
	}
	return append(ordered, timed...)
}
