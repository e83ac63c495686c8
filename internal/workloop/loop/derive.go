package loop

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"path"
	"reflect"
	"strings"

	"github.com/tidwall/gjson"

	"owenwork/internal/harness"
	"owenwork/internal/workloop/item"
	"owenwork/internal/workloop/project"
)

// The files here repeat what the journal says, for Ox-Agent and for people.
// We read from them only what Ox-Agent leaves out of its events.

const indexName = "index.json"

func requestFile(id string) string  { return "state/input/" + id + ".yaml" }
func snapshotFile(id string) string { return "state/snapshots/" + id + ".json" }
func runDir(id string) string       { return "runtime/runs/" + id }

// homes returns the two places where the directory with an item's name may be.
func homes(name string) []string {
	return []string{path.Join(item.ActiveDir, name), path.Join(item.ArchivedDir, name)}
}

// An index is an item's index.json.
type index struct {
	SchemaVersion int    `json:"schema_version"`
	ID            string `json:"id"`
	Title         string `json:"title"`
	State         string `json:"state"`
	Profile       string `json:"profile"`
	Stage         string `json:"current_stage"`
	BlockedFrom   string `json:"blocked_from,omitempty"`
	CreatedAt     string `json:"created_at"`
	UpdatedAt     string `json:"updated_at,omitempty"`
	// Identity comes from the event that created the item. It is long so that most of the file never
	// changes: git then follows it to the archive, and another branch's edits go there without a conflict.
	Identity string `json:"identity"`
}

func indexOf(it *item.Item) index {
	return index{
		SchemaVersion: project.SchemaVersion, ID: it.ID, Title: it.Title, State: it.State, Profile: it.Profile, Stage: it.Stage,
		BlockedFrom: it.BlockedFrom, CreatedAt: it.CreatedAt, UpdatedAt: it.UpdatedAt, Identity: project.Hash([]byte(it.Origin)),
	}
}

// A runRecord is a run's run.json.
type runRecord struct {
	SchemaVersion int            `json:"schema_version"`
	ID            string         `json:"run_id"`
	Item          string         `json:"work_item_id"`
	Skill         string         `json:"skill"`
	Stage         string         `json:"stage"`
	Adapter       string         `json:"adapter"`
	Status        item.RunStatus `json:"status"`
	Packet        string         `json:"packet_path"`
	Pipeline      string         `json:"pipeline,omitempty"`
	Step          string         `json:"step_id,omitempty"`
	CreatedAt     string         `json:"created_at"`
	CollectedAt   string         `json:"collected_at,omitempty"`
	AwaitingInput string         `json:"awaiting_input,omitempty"`
	Error         string         `json:"error,omitempty"`
}

// supplement adds an item's profile and its requests' details, where the events lack them.
func (l *Loop) supplement(it *item.Item) {
	if it.Exists() && it.Profile == "" {
		for _, dir := range homes(it.Names[0]) {
			text, _ := l.project.ReadText(path.Join(dir, indexName))
			it.Profile = cmp.Or(it.Profile, gjson.GetBytes(text, "profile").Str)
		}
		it.Profile = cmp.Or(it.Profile, "normal")
	}
	for _, e := range it.Events {
		if e.Type != item.EventRequested && e.Type != item.EventScoped || e.Numbered() {
			continue
		}
		var file item.Request
		if r := it.Request(e.Text("request_id")); r != nil {
			if _, err := l.project.ReadYAML(requestFile(r.ID), &file); err == nil && (file.Item == r.Item || r.Item == "") {
				r.Supplement(file)
			}
		}
	}
}

// A staleFile disagrees with the journal.
type staleFile struct {
	name, why string
	rebuild   func() error
}

// stale returns the committed files of an item that need rebuilding, in the order to do it.
func (l *Loop) stale(it *item.Item) []staleFile {
	var files []staleFile
	if it.Exists() {
		for _, dir := range homes(it.Names[0]) {
			if dir != it.Dir() && l.holdsFiles(dir) {
				files = append(files, staleFile{dir, "the item is " + it.State + ", so this belongs in " + path.Dir(it.Dir()),
					func() error { return l.moveDir(dir, it.Dir()) }})
			}
		}
		var stored index
		if name := path.Join(it.Dir(), indexName); l.project.ReadJSON(name, &stored) != nil || !stored.agrees(indexOf(it)) || l.garbled(name) {
			files = append(files, staleFile{name, "it does not say what the journal does", func() error { return l.writeIndex(name, it) }})
		}
		if name := snapshotFile(it.ID); l.garbled(name) {
			files = append(files, staleFile{name, "it is garbled", func() error { return l.writeSnapshot(it) }})
		}
	}
	for _, r := range it.Requests {
		var stored item.Request
		name := requestFile(r.ID)
		// A file that names another item is that item's, under an id that two branches counted to.
		if _, err := l.project.ReadYAML(name, &stored); err != nil || stored.Item == r.Item && !sameRequest(stored, *r) {
			files = append(files, staleFile{name, "it does not say what the journal does", func() error { return l.project.WriteYAML(name, r) }})
		}
	}
	return files
}

// holdsFiles is false for the empty directories that git leaves when it checks out another commit.
func (l *Loop) holdsFiles(dir string) bool {
	names, err := l.project.Files(dir)
	return err != nil || len(names) > 0
}

// agrees passes the files of Ox-Agent, which have no identity and may be a second off their events.
func (x index) agrees(y index) bool {
	x.CreatedAt, x.UpdatedAt, x.Identity = y.CreatedAt, y.UpdatedAt, y.Identity
	return x == y
}

func sameRequest(a, b item.Request) bool {
	a.CreatedAt, a.AnsweredAt, a.CreatedBy = b.CreatedAt, b.AnsweredAt, b.CreatedBy
	return reflect.DeepEqual(a, b)
}

// garbled reports whether a JSON file is there and is as a union merge leaves it: invalid, or with a key twice.
func (l *Loop) garbled(name string) bool {
	text, err := l.project.ReadText(name)
	if err != nil {
		return false
	}
	seen, repeats := map[string]bool{}, false
	for key := range gjson.ParseBytes(text).ForEach {
		repeats, seen[key.Str] = repeats || seen[key.Str], true
	}
	return repeats || !gjson.ValidBytes(text)
}

func (l *Loop) writeIndex(name string, it *item.Item) error {
	// A union merge can leave out a comma. Mending that first saves the keys that are not ours.
	if text, err := l.project.ReadText(name); err == nil && !json.Valid(text) {
		keys := map[string]json.RawMessage{}
		for key, value := range gjson.ParseBytes(text).ForEach {
			if key.Str != "" && gjson.Valid(value.Raw) {
				keys[key.Str] = json.RawMessage(value.Raw)
			}
		}
		if err := l.project.WriteJSON(name, keys); err != nil {
			return err
		}
	}
	return l.project.WriteJSON(name, indexOf(it))
}

// moveDir moves an item's directory. A merge can leave it in both places, and then no document is overwritten.
func (l *Loop) moveDir(from, to string) error {
	// If a bucket became empty, git would take it for renamed, and move other branches' items after it.
	if keep := path.Join(path.Dir(from), ".gitkeep"); !l.project.Exists(keep) {
		if err := l.project.WriteFile(keep, nil); err != nil {
			return err
		}
	}
	if !l.project.Exists(to) {
		return l.project.Rename(from, to)
	}
	names, err := l.project.Files(from)
	if err != nil {
		return err
	}
	for _, name := range names {
		target := to + strings.TrimPrefix(name, from)
		ours, err := l.project.ReadFile(name)
		theirs, targetErr := l.project.ReadFile(target)
		switch {
		case errors.Is(targetErr, fs.ErrNotExist):
			err = l.project.Rename(name, target)
		case err == nil && name != path.Join(from, indexName) && !bytes.Equal(ours, theirs):
			err = project.Errorf(name, "%s is there too and differs, so merge them and delete this one", target)
		}
		if err != nil {
			return err
		}
	}
	return l.project.RemoveAll(from)
}

// derive rebuilds what is stale, and the records of the runs that the change touched.
func (c *change) derive() error {
	for _, file := range c.stale(c.item) {
		if err := file.rebuild(); err != nil {
			return err
		}
	}
	for _, e := range c.events {
		run := c.item.Run(e.Text("run_id"))
		if run == nil || e.Type == item.EventRequested {
			continue
		}
		record := runRecord{
			SchemaVersion: project.SchemaVersion, ID: run.ID, Item: run.Item, Skill: run.Skill, Stage: run.Stage, Adapter: run.Adapter,
			Status: run.Status, Packet: path.Join(runDir(run.ID), harness.PacketFile), Pipeline: run.Pipeline, Step: run.Step,
			CreatedAt: run.CreatedAt, CollectedAt: run.CollectedAt, Error: run.Outcome.Error,
		}
		if r := c.item.Awaited(run); r != nil {
			record.AwaitingInput = r.ID
		}
		if err := c.project.WriteJSON(path.Join(runDir(run.ID), "run.json"), record); err != nil {
			return err
		}
	}
	return nil
}
