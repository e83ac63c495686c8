package journal

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"owenwork/internal/workloop/project"
)

type fixture struct {
	*testing.T
	project *project.Project
}

func newFixture(t *testing.T) fixture {
	f, dir := fixture{T: t}, t.TempDir()
	f.check(os.MkdirAll(filepath.Join(dir, project.Dir, "state"), 0o755))
	p, err := project.Find(dir)
	f.check(err)
	t.Cleanup(func() { p.Close() })
	return fixture{t, p}
}

func (f fixture) check(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f fixture) write(name string, lines ...string) {
	f.check(os.WriteFile(f.project.Abs(name), []byte(strings.Join(lines, "")), 0o644))
}

func (f fixture) append(note string) {
	f.check(Open(f.project).Append(f.Context(), New("noted", "WI-1", ByCommand, map[string]string{"note": note})))
}

// want checks the notes of the item's events, read with the index and without it.
func (f fixture) want(notes ...string) []Event {
	f.Helper()
	indexed, err := Open(f.project).Item(f.Context(), "WI-1")
	f.check(err)
	all, err := Open(f.project).All()
	f.check(err)
	for _, events := range [][]Event{indexed, all} {
		if !slices.EqualFunc(events, notes, func(e Event, note string) bool { return e.Text("note") == note }) {
			f.Fatalf("got %.2000s, want the notes %.200q", encode(events), notes)
		}
	}
	return indexed
}

// line returns an event whose note is its id. A seq of 0 stands for none.
func line(id string, second, seq int) string {
	return fmt.Sprintf(`{"event_id":%q,"timestamp":"2999-01-01T00:00:%02dZ","type":"noted","work_item_id":"WI-1","data":{"note":%[1]q,"seq":%[3]d}}`+"\n", id, second, seq)
}

func TestOrderDoesNotDependOnHowBranchesWereMerged(t *testing.T) {
	f := newFixture(t)
	old := line("e_1_z", 1, 0) + line("e_1_a", 1, 0)
	ours, theirs := line("e_9_a", 9, 1)+line("e_9_b", 9, 2), line("e_2_a", 2, 1)+line("e_3_a", 3, 2)+line("e_30_a", 30, 0)
	for _, merged := range [][]string{{old, ours, theirs}, {old, theirs, ours}, {old, theirs, ours, old, theirs}} {
		f.write(File, merged...)
		f.want("e_1_z", "e_1_a", "e_2_a", "e_9_a", "e_3_a", "e_9_b", "e_30_a")
	}
}

func TestOxAgentsEventsFallInAmongOursByTheMillisecond(t *testing.T) {
	f := newFixture(t)
	second := time.Date(2999, 1, 1, 0, 0, 0, 0, time.UTC).UnixMilli()
	id := func(milli int64) string { return fmt.Sprintf("evt_%d_abcdef", second+milli) }
	f.write(File, line(id(30), 0, 0), line(id(20), 0, 1), line(id(10), 0, 0))
	f.append("new")
	f.want(id(10), id(20), id(30), "new")
}

func TestAnEventIsNeverStampedBeforeItsItemsLast(t *testing.T) {
	f := newFixture(t)
	f.write(File, line("ahead", 5, 7))
	f.append("new")
	if e := f.want("ahead", "new")[1]; e.Timestamp != "2999-01-01T00:00:05Z" || string(e.Data) != `{"note":"new","seq":8}` {
		t.Errorf("got %s", encode(e))
	}
}

func TestAJournalCutAtAnyByteKeepsItsWholeEvents(t *testing.T) {
	f := newFixture(t)
	notes := []string{"één", "two"}
	for _, note := range notes {
		f.append(note)
	}
	whole, err := f.project.ReadFile(File)
	f.check(err)
	for cut := range whole {
		f.write(File, string(whole[:cut]))
		kept := slices.Clone(notes[:bytes.Count(whole[:cut+1], []byte("\n"))])
		f.want(kept...)
		f.append("after")
		f.want(append(kept, "after")...)
	}
}

func TestUnreadableLinesAreSkippedByNumber(t *testing.T) {
	f := newFixture(t)
	long := strings.Repeat("x", 1<<20)
	f.write(File, "\ufeff", strings.ReplaceAll(line("a", 1, 1), "\n", "\r\n"), "\n", "=======\n", "[1]\n", line(long, 2, 2),
		strings.ReplaceAll(line("b", 3, 3), "WI-1", "../x"))
	f.want("a", long)
	if bad, err := Open(f.project).BadLines(t.Context()); err != nil || !slices.Equal(bad, []int{3, 4, 6}) {
		t.Errorf("got %v, %v", bad, err)
	}
}

func TestTheIndexIsNeverTrustedOverTheJournal(t *testing.T) {
	f := newFixture(t)
	other := strings.ReplaceAll(line("b", 2, 2), "WI-1", "WI-2")
	f.write(File, line("a", 1, 1), other)
	if _, err := Open(f.project).Item(t.Context(), "WI-1"); err != nil {
		t.Fatal(err)
	}
	f.write(File, line("a", 1, 1), line("b", 2, 2), line("c", 3, 3)) // It grew, and its old part changed.
	f.want("a", "b", "c")
	f.write(File, line("a", 1, 1), line("b", 2, 2), line("c", 3, 3), line("d", 4, 4)) // It only grew.
	f.want("a", "b", "c", "d")

	saved, err := f.project.ReadFile(indexFile)
	f.check(err)
	for i := range saved {
		damaged := slices.Clone(saved)
		damaged[i] ^= 0x81
		for _, index := range [][]byte{damaged, saved[:i]} {
			f.write(indexFile, string(index))
			f.want("a", "b", "c", "d")
		}
	}
}

func TestReadingAnItemReadsNoOtherLine(t *testing.T) {
	f := newFixture(t)
	f.write(File, strings.Repeat(strings.ReplaceAll(line("b", 2, 2), "WI-1", "WI-10"), 100_000))
	f.append("ours")
	if spans := loadIndex(f.project).spans(ByItem, "WI-1"); len(spans) != 1 {
		t.Errorf("%d lines would be read", len(spans))
	}
}

func TestUnsettledLeavesOutAnArchivedItemUntilAMergeAddsToIt(t *testing.T) {
	f := newFixture(t)
	unsettled := func() int {
		items, err := Open(f.project).Unsettled(t.Context())
		f.check(err)
		return len(items["WI-1"])
	}
	f.append("first")
	if n := unsettled(); n != 1 {
		t.Errorf("an active item has %d events", n)
	}
	f.check(Open(f.project).Append(t.Context(), New("work_item.archived", "WI-1", ByCommand, map[string]string{"to": "archived"})))
	if n := unsettled(); n != 0 {
		t.Errorf("an archived item has %d events", n)
	}
	ours, err := f.project.ReadFile(File)
	f.check(err)
	theirs := New("noted", "WI-1", ByCommand, map[string]string{})
	f.check(theirs.follow(Event{seq: 1}, time.Now()))
	f.write(File, string(encode(theirs)), string(ours))
	if n := unsettled(); n != 3 {
		t.Errorf("after a merge it has %d events", n)
	}
}
