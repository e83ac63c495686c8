package project_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"owenwork/internal/workloop/project"
)

// open returns a project that holds the given names and contents.
func open(t *testing.T, files ...string) *project.Project {
	t.Helper()
	dir := t.TempDir()
	check(t, os.Mkdir(filepath.Join(dir, project.Dir), 0o777))
	p, err := project.Find(dir)
	check(t, err)
	t.Cleanup(func() { p.Close() })
	for i := 0; i < len(files); i += 2 {
		check(t, p.CreateFile(files[i], []byte(files[i+1])))
	}
	return p
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got error %v, want one with %q", err, text)
	}
}

func read(t *testing.T, p *project.Project, name string) string {
	t.Helper()
	data, err := p.ReadFile(name)
	check(t, err)
	return string(data)
}

func TestFindGoesUpFromTheRealDirectory(t *testing.T) {
	p := open(t)
	deep, link := filepath.Join(p.Root(), "a", "b"), filepath.Join(t.TempDir(), "link")
	check(t, os.MkdirAll(deep, 0o777))
	check(t, os.Symlink(deep, link))

	found, err := project.Find(link)
	check(t, err)
	defer found.Close()
	equal(t, found.Abs("x/y"), filepath.Join(p.Root(), ".ox-agent", "x", "y"))

	if _, err := project.Find(t.TempDir()); !errors.Is(err, project.ErrNotFound) {
		t.Errorf("outside a project: got %v", err)
	}
}

func TestNothingLeadsOutOfTheProject(t *testing.T) {
	p, outside := open(t, "inside", ""), t.TempDir()
	check(t, os.WriteFile(filepath.Join(outside, "secret"), []byte("a: 1"), 0o666))
	for _, name := range []string{"state", "runtime"} {
		check(t, os.Symlink(outside, p.Abs(name)))
	}
	up, err := filepath.Rel(p.Abs("."), outside)
	check(t, err)

	for _, dir := range []string{"state", up, outside} {
		_, readErr := p.ReadFile(dir + "/secret")
		_, listErr := p.ReadDir(dir)
		_, openErr := p.OpenFile(dir+"/new", os.O_CREATE|os.O_WRONLY)
		for what, err := range map[string]error{
			"read": readErr, "list": listErr, "open": openErr,
			"write":  p.WriteFile(dir+"/new", nil),
			"rename": p.Rename("inside", dir+"/new"),
			"remove": p.RemoveAll(dir + "/secret"),
		} {
			if err == nil {
				t.Errorf("%s in %s succeeded", what, dir)
			}
		}
	}
	_, err = p.Lock(t.Context(), "x")
	wantError(t, err, ".ox-agent/runtime/locks/x.lock: path escapes")
	left, err := os.ReadDir(outside)
	check(t, err)
	equal(t, len(left), 1)

	linked := t.TempDir()
	check(t, os.Symlink(outside, filepath.Join(linked, project.Dir)))
	_, err = project.Find(linked)
	wantError(t, err, "must be a directory in the repository")
}

func TestNamesAreOneSafeWord(t *testing.T) {
	for _, name := range []string{"plan", "run_1795382062282_db6535", "WI-0042", "v1.2"} {
		check(t, project.CheckName("name", name))
	}
	for _, name := range []string{"", "..", "../x", "a/b", "-rf", ".git", "a b", "a;b", "$(x)", "a\n", "é", strings.Repeat("a", 129)} {
		wantError(t, project.CheckName("pipeline", name), "is not a valid pipeline")
	}
}

func TestAMissingDirectoryIsEmptyAndMadeOnDemand(t *testing.T) {
	p := open(t)
	entries, err := p.ReadDir("work/active")
	check(t, err)
	files, err := p.Files("work")
	check(t, err)
	equal(t, len(entries)+len(files), 0)

	check(t, p.WriteFile("work/active/a/index.json", []byte("{}")))
	check(t, p.Rename("work/active/a", "work/archived/a"))
	files, err = p.Files(".")
	check(t, err)
	equal(t, files, []string{"work/archived/a/index.json"})
}

func TestALockIsWaitedForAndThenNamed(t *testing.T) {
	p := open(t)
	synctest.Test(t, func(t *testing.T) {
		unlock, err := p.Lock(t.Context(), "collect-WI-0001")
		check(t, err)
		start := time.Now()
		_, err = p.Lock(t.Context(), "collect-WI-0001")
		wantError(t, err, ".ox-agent/runtime/locks/collect-WI-0001.lock: another command has held this lock for over 10s")
		equal(t, time.Since(start), 10*time.Second)

		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		if _, err = p.Lock(ctx, "collect-WI-0001"); !errors.Is(err, context.Canceled) {
			t.Errorf("cancelled: got %v", err)
		}

		time.AfterFunc(9*time.Second, unlock)
		again, err := p.Lock(t.Context(), "collect-WI-0001")
		check(t, err)
		again()
		equal(t, p.Exists("runtime/locks/collect-WI-0001.lock"), true)
	})
}

func TestContextIsWhatIsThereAndNotWhatWasIndexed(t *testing.T) {
	p := open(t, "context/project.yaml", "name: x\n", "context/standards/go.md", "a\n", "context/.gitkeep", "",
		"context/specs/s.md", "", "discussions/d-001.yaml", "",
		"context/index.yaml", "files:\n  - {path: context/specs/s.md, kind: spec, covers: [src]}\n  - {path: context/gone.md}\n")
	check(t, os.Symlink(t.TempDir(), p.Abs("context/outside")))
	now := time.Date(2027, 1, 2, 3, 4, 5, 0, time.UTC)
	changes, err := p.IndexContext(now)
	check(t, err)
	equal(t, changes, project.IndexChanges{Files: 4, Added: 3, Changed: 1, Removed: 1})
	index := read(t, p, project.ContextIndexFile)
	if !strings.Contains(index, "      kind: spec\n      covers:\n        - src\n") {
		t.Errorf("the index lost a key:\n%s", index)
	}

	check(t, p.WriteFile("context/standards/go.md", []byte("a\r\n")))
	changes, err = p.IndexContext(now.Add(time.Hour))
	check(t, err)
	equal(t, changes, project.IndexChanges{Files: 4})
	equal(t, read(t, p, project.ContextIndexFile), index)

	check(t, p.WriteFile("context/decisions/new.md", nil))
	check(t, p.WriteFile("context/notes.md", nil))
	got, err := p.Context()
	check(t, err)
	equal(t, got, project.Context{
		Standards:  []string{"context/standards/go.md"},
		Decisions:  []string{"context/decisions/new.md"},
		References: []string{"context/notes.md"},
	})
}
