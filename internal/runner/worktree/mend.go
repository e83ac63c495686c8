package worktree

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

// staleAfter is far longer than git holds a lock, unless it waits for a hook or an editor.
const staleAfter = 30 * time.Second

// intact keeps git from looking upwards, where it would find the user's checkout.
func (t *Tree) intact() error {
	if !exists(t.link()) {
		return fmt.Errorf("%s has lost its .git file; save what you need from it and delete it, and it is made again", t.root)
	}
	return nil
}

// mend makes a worktree fit to commit in after its checkout has moved, or a git in it was killed.
func (t *Tree) mend(ctx context.Context) error {
	if err := t.intact(); err != nil {
		return err
	}
	find := []string{"rev-parse", "--git-path", "index.lock", "--git-path", "HEAD.lock", "--git-path", "refs/heads/" + t.branch + ".lock"}
	locks, err := git(ctx, t.root, find...)
	if err != nil {
		_, _ = git(ctx, t.repo.top, "worktree", "repair", t.root) // what follows says whether it helped
		if locks, err = git(ctx, t.root, find...); err != nil {
			return err
		}
	}
	for lock := range strings.SplitSeq(locks, "\n") {
		// A repository that keeps its references in a table has a file for refs/heads.
		if err := outwait(lock); err != nil && !errors.Is(err, syscall.ENOTDIR) {
			return err
		}
	}
	return nil
}

// outwait returns when one of git's lock files has gone, and removes one that has gone stale.
// Another step in the worktree may hold it, and the file does not say whether its owner lives.
func outwait(lock string) error {
	for began := time.Now(); ; time.Sleep(50 * time.Millisecond) {
		info, err := os.Lstat(lock)
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		} else if err != nil {
			return err
		}
		if max(time.Since(info.ModTime()), time.Since(began)) > staleAfter {
			return os.RemoveAll(lock)
		}
	}
}

// checkSubmodules returns an error if there are files in the place of a submodule that is not checked
// out. git does not see those: it would leave them out of a commit, and delete them with the worktree.
func (t *Tree) checkSubmodules(ctx context.Context) error {
	index, err := git(ctx, t.root, "ls-files", "--stage", "-z")
	for entry := range strings.SplitSeq(index, "\x00") {
		if about, name, _ := strings.Cut(entry, "\t"); strings.HasPrefix(about, "160000 ") {
			dir := filepath.Join(t.root, name)
			if files, _ := os.ReadDir(dir); len(files) > 0 && !exists(filepath.Join(dir, ".git")) {
				return fmt.Errorf("it has files in %s, a submodule that is not checked out, where git cannot keep them; "+
					"move them, or have an earlier step run `git submodule update --init`", name)
			}
		}
	}
	return err
}
