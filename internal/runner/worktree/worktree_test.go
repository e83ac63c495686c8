package worktree

import (
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"owenwork/internal/protocol"
)

const own = "owenwork/wf_1"

// A checkout is a user's repository, with a.txt committed and *.log ignored.
type checkout struct {
	*testing.T
	Repo
}

func newCheckout(t *testing.T) checkout {
	t.Setenv("HOME", t.TempDir())
	t.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	top, err := filepath.EvalSymlinks(t.TempDir())
	c := checkout{t, Repo{top}}
	c.check(err)
	t.Chdir(top)
	c.write(top, "a.txt", "first")
	c.write(top, ".gitignore", "*.log")
	c.git(top, "init", "-q")
	c.git(top, "add", "-A")
	c.git(top, "commit", "-qm", "first")
	return c
}

func (c checkout) check(err error) {
	c.Helper()
	if err != nil {
		c.Fatal(err)
	}
}

func (c checkout) equal(got, want string) {
	c.Helper()
	if got != want {
		c.Fatalf("got %q, want %q", got, want)
	}
}

func (c checkout) refused(err error, text string) {
	c.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		c.Fatalf("got error %v, want %q", err, text)
	}
}

func (c checkout) git(dir string, args ...string) string {
	c.Helper()
	out, err := git(c.Context(), dir, args...)
	c.check(err)
	return out
}

func (c checkout) write(dir, name, text string) {
	c.Helper()
	c.check(os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
}

func (c checkout) tryEnter(order *protocol.Order) (*Tree, error) {
	return Enter(c.Context(), order, slog.New(slog.DiscardHandler))
}

func (c checkout) enter(branch string) *Tree {
	c.Helper()
	tree, err := c.tryEnter(&protocol.Order{Worktree: protocol.Worktree{Branch: branch}})
	c.check(err)
	return tree
}

func (c checkout) commit(t *Tree) error { return t.Commit(c.Context(), &protocol.Order{Step: "fix"}) }

func TestElementsStartTogetherFromTheInstancesBranch(t *testing.T) {
	c := newCheckout(t)
	setup := c.enter(own)
	c.write(setup.root, "setup.txt", "ready")
	c.check(c.commit(setup))
	c.git(c.top, "commit", "--allow-empty", "-qm", "the user goes on working")

	var elements sync.WaitGroup
	for i := range 8 {
		elements.Go(func() {
			order := &protocol.Order{Step: "fix", Worktree: protocol.Worktree{Branch: fmt.Sprint(own, "-", i), Base: own}}
			tree, err := c.tryEnter(order)
			if err == nil {
				_ = os.WriteFile(filepath.Join(order.Workdir, "a.txt"), fmt.Append(nil, i), 0o600) // checked below
				err = tree.Commit(t.Context(), order)
			}
			if err != nil {
				t.Error(err)
			}
		})
	}
	elements.Wait()
	for i := range 8 {
		c.equal(c.git(c.top, "show", fmt.Sprint(own, "-", i, ":a.txt")), fmt.Sprint(i))
		c.equal(c.git(c.top, "log", "--format=%s", fmt.Sprint(own, "-", i)), "fix\nfix\nfirst")
	}
	c.equal(c.git(c.top, "status", "--porcelain"), "")
}

func TestAWorkdirMovesIntoTheWorktree(t *testing.T) {
	c := newCheckout(t)
	root, outside := c.enter(own).root, t.TempDir()
	c.check(os.Mkdir(filepath.Join(outside, ".git"), 0o700))
	for workdir, want := range map[string]string{
		"":             root,
		"not/yet":      root + "/not/yet",
		c.top + "/sub": root + "/sub",
		root + "/sub":  root + "/sub",
		outside:        outside,
	} {
		order := &protocol.Order{Workdir: workdir, Worktree: protocol.Worktree{Branch: own}}
		_, err := c.tryEnter(order)
		c.check(err)
		c.equal(order.Workdir, want)
	}
}

func TestOnlyOurOwnBranchesAreTaken(t *testing.T) {
	c := newCheckout(t)
	for _, w := range []protocol.Worktree{{Branch: "main"}, {Branch: "owenwork/.."}, {Branch: "owenwork/a/../.."}, {Branch: own, Base: "--force"}} {
		_, err := c.tryEnter(&protocol.Order{Worktree: w})
		c.refused(err, "is not the name")
	}
}

func TestAWorktreeThatIsGoneOrHalfMadeIsMadeAgain(t *testing.T) {
	c := newCheckout(t)
	tree := c.enter(own)
	c.write(tree.root, "a.txt", "second")
	c.check(c.commit(tree))

	c.check(os.RemoveAll(filepath.Join(c.top, ".owenwork")))
	c.equal(c.git(c.enter(own).root, "show", "HEAD:a.txt"), "second")

	c.check(os.Remove(filepath.Join(tree.root, "a.txt")))
	c.check(os.WriteFile(tree.unfinished(), nil, 0o600))
	c.equal(c.git(c.enter(own).root, "status", "--porcelain"), "")
}

func TestAWorktreeThatLosesItsLinkNeverCommitsToTheCheckout(t *testing.T) {
	c := newCheckout(t)
	tree := c.enter(own)
	c.write(c.top, "a.txt", "the user's")
	c.check(os.Remove(filepath.Join(tree.root, ".git")))
	c.refused(c.commit(tree), "lost its .git")
	c.equal(c.git(c.top, "status", "--porcelain"), " M a.txt")
}

func TestTheBranchFollowsAStepThatLeavesIt(t *testing.T) {
	c := newCheckout(t)
	tree := c.enter(own)
	c.git(tree.root, "checkout", "-qb", "my-fix")
	c.git(tree.root, "commit", "--allow-empty", "-qm", "the agent's")
	c.check(c.commit(tree))
	c.equal(c.git(c.top, "log", "--format=%s", own), "the agent's\nfirst")

	c.git(tree.root, "checkout", "-q", "HEAD~")
	c.refused(c.commit(tree), "other history")
}

func TestCleaningLosesNothing(t *testing.T) {
	c := newCheckout(t)
	c.git(c.top, "config", "status.showUntrackedFiles", "no")
	for name, test := range map[string]struct {
		work   func(*Tree)
		why    string
		exists bool
	}{
		"untouched": {func(*Tree) {}, "", false},
		"unmerged":  {func(t *Tree) { c.write(t.root, "a.txt", "x"); c.check(c.commit(t)) }, "", true},
		"modified":  {func(t *Tree) { c.write(t.root, "a.txt", "x") }, "it has uncommitted changes", true},
		"untracked": {func(t *Tree) { c.write(t.root, "a.log", "x"); c.write(t.root, "z.txt", "x") }, "it has uncommitted changes", true},
		"ignored":   {func(t *Tree) { c.write(t.root, "a.log", "x") }, "it has files that git ignores", true},
		"detached":  {func(t *Tree) { c.git(t.root, "checkout", "-q", "--detach") }, "it is not on its branch", true},
	} {
		tree := c.enter(branchPrefix + name)
		test.work(tree)
		left, err := c.Clean(t.Context(), tree.branch, Scope{Branch: true})
		c.check(err)
		if left.Why != test.why || exists(tree.root) != (test.why != "") || c.has(t.Context(), tree.branch) != test.exists || left.Exists != test.exists {
			t.Errorf("%s: %+v is left", name, left)
		}
	}
}

func TestFilesInAnEmptySubmoduleAreNeitherDroppedNorDeleted(t *testing.T) {
	c := newCheckout(t)
	c.git(c.top, "update-index", "--add", "--cacheinfo", "160000,"+c.git(c.top, "rev-parse", "HEAD")+",lib")
	c.git(c.top, "commit", "-qm", "a submodule")
	tree := c.enter(own)
	c.check(c.commit(tree))
	c.write(tree.root, "lib/fix.txt", "a night's work")
	c.refused(c.commit(tree), "files in lib, a submodule")
	left, err := c.Clean(t.Context(), own, Scope{Ignored: true, Branch: true})
	if c.check(err); !exists(filepath.Join(tree.root, "lib/fix.txt")) || !strings.Contains(left.Why, "submodule") {
		t.Errorf("%+v is left", left)
	}
}

func TestTheLocksOfAKilledGitDoNotStopACommit(t *testing.T) {
	c := newCheckout(t)
	tree, long := c.enter(own), time.Now().Add(-staleAfter+time.Second/2)
	for _, name := range []string{"index.lock", "HEAD.lock", "refs/heads/" + own + ".lock"} {
		lock := c.git(tree.root, "rev-parse", "--git-path", name)
		c.write("", lock, "")
		c.check(os.Chtimes(lock, long, long))
	}
	c.write(tree.root, "a.txt", "second")
	c.check(c.commit(tree))
	c.equal(c.git(c.top, "show", own+":a.txt"), "second")
	if time.Since(long) < staleAfter {
		t.Error("a lock that may have been in use was removed")
	}
}

func TestWorkGoesOnAfterTheCheckoutHasMoved(t *testing.T) {
	c := newCheckout(t)
	c.write(c.enter(own).root, "a.txt", "second")
	moved := filepath.Join(filepath.Dir(c.top), "moved")
	c.check(os.Rename(c.top, moved))
	t.Chdir(moved)
	c.check(c.commit(c.enter(own)))
	c.equal(c.git(moved, "show", own+":a.txt"), "second")
}

func TestABranchInTheWayOfOursIsNamed(t *testing.T) {
	c := newCheckout(t)
	c.git(c.top, "branch", "owenwork")
	_, err := c.Check(t.Context())
	c.refused(err, "git branch -m")
}

func TestASweepTakesOnlyWhatIsDisusedAndCommitted(t *testing.T) {
	c := newCheckout(t)
	old := time.Now().Add(-disuse - time.Minute)
	for name, test := range map[string]struct {
		work  func(*Tree)
		stays bool
	}{
		"disused":  {func(*Tree) {}, false},
		"modified": {func(t *Tree) { c.write(t.root, "a.txt", "x") }, true},
		"ignored":  {func(t *Tree) { c.write(t.root, "a.log", "x") }, true},
		"wanted":   {func(t *Tree) { c.enter(t.branch) }, true},
	} {
		tree := c.enter(branchPrefix + name)
		c.check(os.Chtimes(tree.link(), old, old))
		test.work(tree)
		if c.check(c.Sweep(t.Context())); exists(tree.root) != test.stays || !c.has(t.Context(), tree.branch) {
			t.Errorf("%s: the worktree is there: %v", name, exists(tree.root))
		}
	}
}

func TestAFileOutsideASparseCheckoutIsCommitted(t *testing.T) {
	c := newCheckout(t)
	c.git(c.top, "sparse-checkout", "set", "--no-cone", "/a.txt")
	tree := c.enter(own)
	c.write(tree.root, "b.txt", "new")
	c.check(c.commit(tree))
	c.equal(c.git(c.top, "diff", "--name-status", "HEAD", own), "A\tb.txt")
}
