package assets

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"owenwork/internal/workloop/project"
)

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

func newProject(t *testing.T) *project.Project {
	t.Helper()
	dir := t.TempDir()
	check(t, Init(dir))
	p, err := project.Find(dir)
	check(t, err)
	t.Cleanup(func() { p.Close() })
	return p
}

// plant writes a file as an earlier bundle would have, with its entry in the lock.
func plant(t *testing.T, p *project.Project, name, text string) {
	t.Helper()
	check(t, p.WriteFile(name, []byte(text)))
	editLock(t, p, func(l *lock) { l.Files[name] = project.DigestOf([]byte(text)) })
}

func editLock(t *testing.T, p *project.Project, edit func(*lock)) {
	t.Helper()
	var l lock
	check(t, p.ReadJSON(LockFile, &l))
	edit(&l)
	check(t, p.WriteJSON(LockFile, l))
}

// content returns a file's text, or "bundled" or "gone".
func content(p *project.Project, name string) string {
	data, err := p.ReadFile(name)
	if err != nil {
		return "gone"
	}
	if string(data) == string(bundle()[name]) {
		return "bundled"
	}
	return string(data)
}

func TestEachReachReplacesNoMoreThanItShould(t *testing.T) {
	const (
		missing, outdated, edited     = "pipelines/plan.yaml", "pipelines/ship.yaml", project.LifecycleFile
		unlisted, inherited           = "skills/tdd/SKILL.md", "skills/adr/SKILL.md"
		retired, retiredEdit, foreign = "skills/old/a/SKILL.md", "pipelines/old.yaml", "skills/theirs/SKILL.md"
	)
	for reach, want := range map[Reach]string{
		Restore:    "bundled old edit mine theirs old edit theirs",
		Sync:       "bundled bundled edit mine theirs gone edit theirs",
		DropEdits:  "bundled bundled bundled mine theirs gone edit theirs",
		ReplaceAll: "bundled bundled bundled bundled bundled gone edit theirs",
	} {
		p := newProject(t)
		check(t, p.RemoveAll(missing))
		for name, text := range map[string]string{outdated: "old", retired: "old", retiredEdit: "old", inherited: "theirs", foreign: "theirs"} {
			plant(t, p, name, text)
		}
		for name, text := range map[string]string{edited: "edit", retiredEdit: "edit", unlisted: "mine"} {
			check(t, p.WriteFile(name, []byte(text)))
		}
		editLock(t, p, func(l *lock) {
			delete(l.Files, unlisted)
			l.Inherited = []string{inherited, foreign}
		})

		// The second repair works from the lock that the first one wrote.
		for range 2 {
			_, err := Repair(t.Context(), p, reach)
			check(t, err)
			var got []string
			for _, name := range []string{missing, outdated, edited, unlisted, inherited, retired, retiredEdit, foreign} {
				got = append(got, content(p, name))
			}
			equal(t, strings.Join(got, " "), want)
			equal(t, p.Exists("skills/old"), reach == Restore)
		}
	}
}

func TestALockFromOxAgentMakesNoFileOurs(t *testing.T) {
	p := newProject(t)
	plant(t, p, "skills/tdd/SKILL.md", "theirs")
	plant(t, p, "skills/extra/SKILL.md", "theirs")
	editLock(t, p, func(l *lock) { l.Bundle = "" })
	for range 2 {
		_, err := Repair(t.Context(), p, Sync)
		check(t, err)
		equal(t, content(p, "skills/tdd/SKILL.md")+" "+content(p, "skills/extra/SKILL.md"), "theirs theirs")
	}
}

func TestWithoutALockEveryDifferenceIsKept(t *testing.T) {
	p := newProject(t)
	plant(t, p, "skills/tdd/SKILL.md", "old")
	check(t, p.WriteFile(LockFile, []byte("<<<<<<< HEAD")))
	changes, err := Repair(t.Context(), p, Sync)
	check(t, err)
	equal(t, changes, []Change{
		{".ox-agent/skills/tdd/SKILL.md", Kept, "not listed in assets.lock, so it is yours"},
		{".ox-agent/assets.lock", "updated", ""},
	})
	_, err = RepairSkills(t.Context(), p, DropEdits)
	check(t, err)
	equal(t, content(p, "skills/tdd/SKILL.md"), "old")
}

func TestACraftedLockDeletesNothingButAssets(t *testing.T) {
	p := newProject(t)
	victim := filepath.Join(p.Root(), "victim")
	check(t, os.WriteFile(victim, []byte("x"), 0o666))
	plant(t, p, "context/standards/go.md", "x")
	editLock(t, p, func(l *lock) {
		for _, name := range []string{"../victim", victim, "skills/../../victim", "skills/../context/standards/go.md", "skills"} {
			l.Files[name] = project.DigestOf([]byte("x"))
		}
	})
	_, err := Repair(t.Context(), p, ReplaceAll)
	check(t, err)
	_, err = os.Stat(victim)
	check(t, err)
	equal(t, content(p, "context/standards/go.md"), "x")
}

func TestAScriptGetsItsExecuteBitBack(t *testing.T) {
	p := newProject(t)
	plant(t, p, "skills/extra/scripts/run.sh", "#!/bin/sh\n")
	_, err := Repair(t.Context(), p, Restore)
	check(t, err)
	info, err := p.Stat("skills/extra/scripts/run.sh")
	check(t, err)
	equal(t, info.Mode(), 0o755)
}

func TestGitRulesAreAddedAfterTheUsersOwn(t *testing.T) {
	p := newProject(t)
	check(t, p.WriteFile(".gitignore", []byte("# mine\r\nruntime/\r\n*.bak")))
	equal(t, len(CheckGitRules(p)), 1)
	for range 2 {
		_, err := Repair(t.Context(), p, Restore)
		check(t, err)
		equal(t, content(p, ".gitignore"), "# mine\r\nruntime/\r\n*.bak\r\n/context/index.yaml\r\n/.*[0-9]\r\n")
	}
}

func TestOfManyInitsAtOnceOneWins(t *testing.T) {
	dir := t.TempDir()
	errs := make([]error, 4)
	var wg sync.WaitGroup
	for i := range errs {
		wg.Go(func() { errs[i] = Init(dir) })
	}
	wg.Wait()
	won := 0
	for _, err := range errs {
		if !errors.Is(err, ErrExists) {
			check(t, err)
			won++
		}
	}
	left, err := os.ReadDir(dir)
	check(t, err)
	equal(t, []int{won, len(left)}, []int{1, 1})
}

func TestAnyDirectoryNameIsAProjectName(t *testing.T) {
	const name = `a: "b" #c [d], é`
	dir := filepath.Join(t.TempDir(), name)
	check(t, Init(dir))
	p, err := project.Find(dir)
	check(t, err)
	defer p.Close()
	config, err := p.Config()
	check(t, err)
	equal(t, config.Project.Name, name)
}
