package state

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"owenwork/internal/process"
	"owenwork/internal/protocol"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func record(run string) Record {
	return NewRecord(protocol.RunRef{Workflow: "wf_1", Run: run}, process.ID{PID: 4242}, "https://hub.example", "cnd_1")
}

func reserve(t *testing.T, dir Dir, run string) *Slot {
	t.Helper()
	slot := must(dir.NewSlot())
	t.Cleanup(slot.Leave)
	if err := slot.Reserve(record(run)); err != nil {
		t.Fatal(err)
	}
	return slot
}

func files(dir Dir) (paths []string) {
	_ = filepath.WalkDir(string(dir), func(path string, entry fs.DirEntry, _ error) error {
		if !entry.IsDir() {
			paths = append(paths, path)
		}
		return nil
	})
	return paths
}

func TestARecordReadsAsOwenloopsDoes(t *testing.T) {
	dir := must(Open(t.TempDir()))
	reserve(t, dir, "run_1")
	var got struct {
		Workflow, Run, Kind, Origin string
		Pid, SpawnedAt              int64
	}
	err := json.Unmarshal(must(os.ReadFile(filepath.Join(string(dir), "run_1.json"))), &got)
	if err != nil || got.Workflow != "wf_1" || got.Run != "run_1" || got.Kind != "exec" || got.Pid != 4242 || got.SpawnedAt == 0 || got.Origin == "" {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestOnlyOneSlotCanReserveARun(t *testing.T) {
	dir := must(Open(t.TempDir()))
	first, second := reserve(t, dir, "run_1"), must(dir.NewSlot())
	if err := second.Reserve(record("run_1")); !errors.Is(err, ErrReserved) || !second.Idle() {
		t.Fatalf("got %v", err)
	}

	// The loser may die before it has taken the run out of its own record.
	second.Record = record("run_1")
	_ = second.Save()
	second.Leave()
	loser := must(dir.Take(second.File().Name()))
	loser.Clear()
	loser.Close()
	if got := dir.SlotOf("run_1"); got != first.File().Name() {
		t.Errorf("the run is in %s", got)
	}
}

func TestASlotIsTakenOnlyOnceItsHolderIsGone(t *testing.T) {
	dir := must(Open(t.TempDir()))
	holder := reserve(t, dir, "run_1")
	path := holder.File().Name()
	if _, err := dir.Take(path); !errors.Is(err, ErrHeld) {
		t.Fatalf("got %v", err)
	}
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := dir.Await(cancelled, path); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v", err)
	}
	go holder.Close()
	heir := must(dir.Await(t.Context(), path))
	if heir.Run != "run_1" {
		t.Errorf("got %+v", heir.Record)
	}
	heir.Clear()
	heir.Close()
	if left := files(dir); left != nil {
		t.Errorf("left %q", left)
	}
}

func TestAWriteCutShortAnywhereKeepsTheRunAndOffersNoResult(t *testing.T) {
	r := record("run_1")
	r.Progress = Progress{Started: true, Result: &Result{Paths: []string{"out"}, Receipt: []byte(`{"a":",\"progress\":","progress":1}`)}}
	whole := string(must(protocol.Marshal(r)))
	for cut := strings.Index(whole, `{"started"`); cut < len(whole); cut++ {
		got := decode([]byte(whole[:cut] + "    "))
		if got.RunRef != r.RunRef || got.Origin != r.Origin || !got.Progress.Started || got.Progress.Result != nil {
			t.Fatalf("%s: got %+v", whole[:cut], got)
		}
	}
}

func TestASavedResultOutlivesItsLink(t *testing.T) {
	dir := must(Open(t.TempDir()))
	slot := reserve(t, dir, "run_1")
	slot.Progress.Result = &Result{Receipt: must(json.Marshal(strings.Repeat("x", 3*blockSize)))}
	if err := errors.Join(slot.Sync(), os.Remove(dir.linkPath("run_1"))); err != nil {
		t.Fatal(err)
	}
	slot.Close()
	found := must(dir.Take(must(dir.Slots())[0]))
	defer found.Close()
	if found.Progress.Result == nil {
		t.Errorf("got %+v", found.Record)
	}
}

func TestARunIDCannotLeaveTheDirectory(t *testing.T) {
	parent := t.TempDir()
	dir := must(Open(filepath.Join(parent, "a", "state")))
	for _, run := range []string{"../../x", "..", "/etc/x", "a\x00b"} {
		reserve(t, dir, run)
		must(dir.OpenLog(run)).Close()
		if path := dir.OutputPath(run); filepath.Dir(path) != dir.join(filesDir, "") {
			t.Errorf("%q has the file %s", run, path)
		}
	}
	if inside, all := files(dir), files(Dir(parent)); !slices.Equal(inside, all) {
		t.Errorf("got %q", all)
	}
	if slot := must(dir.NewSlot()); slot.Reserve(record(strings.Repeat("x", 5000))) == nil || !slot.Idle() {
		t.Error("reserved an endless id")
	}
}

func TestWhatBelongsToNoSlotIsRemoved(t *testing.T) {
	dir := must(Open(t.TempDir()))
	kept, gone := reserve(t, dir, "kept"), reserve(t, dir, "gone")
	for _, path := range []string{kept.PacketPath(), dir.OutputPath("kept"), gone.PacketPath(), dir.OutputPath("gone")} {
		must(os.Create(path)).Close()
	}
	_ = os.Remove(gone.File().Name())
	must(dir.Slots())
	if left := files(dir); len(left) != 5 || strings.Contains(fmt.Sprint(left), "gone") {
		t.Errorf("left %q", left)
	}
}

func TestAPacketReplacesWhateverTheLastCommandLeft(t *testing.T) {
	slot := reserve(t, must(Open(t.TempDir())), "run_1")
	path, other := slot.PacketPath(), filepath.Join(t.TempDir(), "other")
	for name, meddle := range map[string]func() error{
		"a longer one": func() error { return slot.WritePacket([]byte(`{"longer":true}`)) },
		"nothing":      func() error { return os.RemoveAll(path) },
		"a link": func() error {
			return errors.Join(os.RemoveAll(path), os.WriteFile(other, nil, 0o600), os.Symlink(other, path))
		},
	} {
		err := errors.Join(meddle(), slot.WritePacket([]byte("{}")))
		if strayed, _ := os.ReadFile(other); err != nil || string(must(os.ReadFile(path))) != "{}" || len(strayed) > 0 {
			t.Errorf("after %s: got %v", name, err)
		}
	}
}

func TestLogsAreBoundedInNumberAndSize(t *testing.T) {
	dir := must(Open(t.TempDir()))
	for i := range maxLogs + 20 {
		must(dir.OpenLog(fmt.Sprint("run_", i))).Close()
	}
	for range 3 {
		log := must(dir.OpenLog(ChildLog))
		must(log.Write(make([]byte, maxLogSize+1)))
		log.Close()
	}
	if n, size := len(files(dir)), must(os.Stat(dir.LogPath(ChildLog))).Size(); n != maxLogs || size > maxLogSize+1 {
		t.Errorf("%d logs, one of %d bytes", n, size)
	}
}

func TestOnlyALockedMarkIsALiveOwner(t *testing.T) {
	dir := must(Open(t.TempDir()))
	disown := must(dir.Own("live"))
	must(os.Create(dir.join(ownersDir, "dead"))).Close()
	if got := dir.Owners(); !slices.Equal(got, []string{"live"}) {
		t.Errorf("got %q", got)
	}
	disown()
	if left := files(dir); left != nil {
		t.Errorf("left %q", left)
	}
}
