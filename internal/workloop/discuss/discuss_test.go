package discuss

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"owenwork/internal/workloop/assets"
	"owenwork/internal/workloop/journal"
	"owenwork/internal/workloop/project"
)

func check(t rapid.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func emptyProject(t *testing.T) *project.Project {
	t.Helper()
	dir := t.TempDir()
	check(t, os.Mkdir(filepath.Join(dir, project.Dir), 0o777))
	p, err := project.Find(dir)
	check(t, err)
	t.Cleanup(func() { p.Close() })
	return p
}

func bodies(t *Thread) []string {
	var all []string
	for _, m := range t.Messages {
		all = append(all, m.Body)
	}
	return all
}

// abc returns a thread of three messages, and its file as it was before the last.
func abc(t *testing.T, p *project.Project) (thread *Thread, before []byte) {
	t.Helper()
	thread, err := Open(t.Context(), p, "ana", "a")
	check(t, err)
	for _, body := range []string{"b", "c"} {
		before, err = p.ReadFile(File(thread.ID))
		check(t, err)
		thread, err = Add(t.Context(), p, thread.ID, "ana", body)
		check(t, err)
	}
	return thread, before
}

func TestALinkIsTheHashOfFiveNetstrings(t *testing.T) {
	m := Message{At: "T", Author: "ana", Body: "é", Prev: []string{"x", "y"}}
	if got, want := m.linkIn("d-1"), project.Hash([]byte("3:d-1,3:x y,1:T,3:ana,2:é,")); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestAThreadFitsItsSchema(t *testing.T) {
	p := emptyProject(t)
	thread, _ := abc(t, p)
	doc, err := p.ReadYAML(File(thread.ID), new(any))
	check(t, err)
	if problems := doc.Check(assets.Schema("discussion")); problems != nil {
		t.Error(problems)
	}
}

func TestAMessageThatOnlyReachedTheJournalIsKept(t *testing.T) {
	p := emptyProject(t)
	thread, before := abc(t, p)
	check(t, p.WriteFile(File(thread.ID), before))
	thread, err := Add(t.Context(), p, thread.ID, "ana", "d")
	check(t, err)
	if got := strings.Join(bodies(thread), ""); got != "abcd" {
		t.Errorf("got %q", got)
	}
}

func TestRecomputingTheDigestsHidesNoEdit(t *testing.T) {
	for name, edit := range map[string]func(m []Message) []Message{
		"removed":   func(m []Message) []Message { return []Message{m[0], m[2]} },
		"reordered": func(m []Message) []Message { return []Message{m[0], m[2], m[1]} },
		"repeated":  func(m []Message) []Message { return append(m, m[2]) },
		"unlinked":  func(m []Message) []Message { m[2].Author, m[2].Link = "raj", ""; return m },
		"relinked":  func(m []Message) []Message { m[2].Author = "raj"; m[2].Link = m[2].linkIn("d"); return m },
		"reworded":  func(m []Message) []Message { m[2].Body, m[2].SHA256 = "z", project.Hash([]byte("z")); return m },
	} {
		p := emptyProject(t)
		thread, _ := abc(t, p)
		thread.Messages = edit(thread.Messages)
		thread.SourceHash = sourceHash(thread.Messages)
		check(t, p.WriteYAML(File(thread.ID), thread))
		if _, err := Read(t.Context(), p, thread.ID); err == nil || !strings.Contains(err.Error(), "has been altered") {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestBranchesMergeToOneThreadEitherWay(t *testing.T) {
	if _, err := exec.LookPath("git"); err != nil && os.Getenv("CI") != "true" {
		t.Skip("git is not installed")
	}
	t.Setenv("HOME", t.TempDir())
	base, left, right, merged := emptyProject(t), emptyProject(t), emptyProject(t), emptyProject(t)
	opening, _ := abc(t, base)
	id := opening.ID
	files := []string{journal.File, File(id)}
	text := rapid.SampledFrom([]string{"Agreed.", "no", "one\ntwo\n", "one\n- at: x", " a\nb", "<<<<<<< x\r\n"})

	rapid.Check(t, func(t *rapid.T) {
		want := bodies(opening)
		for _, branch := range []*project.Project{left, right} {
			for _, name := range files {
				data, err := base.ReadFile(name)
				check(t, err)
				check(t, branch.WriteFile(name, data))
			}
			// With an author of its own, no message is the same on both branches.
			for _, body := range rapid.SliceOfN(text, 0, 3).Draw(t, "messages") {
				_, err := Add(t.Context(), branch, id, filepath.Base(branch.Root()), body)
				check(t, err)
				want = append(want, body)
			}
			for _, end := range []func() (*Thread, error){
				func() (*Thread, error) { return Summarize(t.Context(), branch, id, text.Draw(t, "summary")) },
				func() (*Thread, error) { return Close(t.Context(), branch, id, text.Draw(t, "conclusion")) },
			} {
				if rapid.Bool().Draw(t, "end") {
					_, err := end()
					check(t, err)
				}
			}
		}

		merge := func(ours, theirs *project.Project) *Thread {
			for _, name := range files {
				union, err := exec.Command("git", "merge-file", "-p", "--union", ours.Abs(name), base.Abs(name), theirs.Abs(name)).Output()
				check(t, err)
				check(t, merged.WriteFile(name, union))
			}
			thread, err := Read(t.Context(), merged, id)
			check(t, err)
			if stale, problems := Check(t.Context(), merged); stale != nil || problems != nil {
				t.Fatalf("once read, it is stale (%v) or unsound (%v)", stale, problems)
			}
			return thread
		}
		one, other := merge(left, right), merge(right, left)
		if diff := cmp.Diff(one, other); diff != "" {
			t.Fatalf("the order of the merge matters:\n%s", diff)
		}
		if got := bodies(one); !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}
