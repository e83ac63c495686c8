package worktree

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"time"
)

// Scope says how much a clean-up may take. None takes uncommitted changes or unmerged commits.
type Scope struct {
	// Ignored lets a worktree go although it holds files that git ignores, such as what a build made.
	Ignored bool
	// Branch lets the branch go too, if HEAD has all of its commits.
	Branch bool
}

// Remains is what a clean-up has left of a branch and its worktree.
type Remains struct {
	Branch string `json:"branch"`
	// Exists says that the branch is still there, and Deleted that this clean-up took it.
	Exists  bool `json:"-"`
	Deleted bool `json:"-"`
	// Dir is the worktree, if it was kept, and Why the reason.
	Dir string `json:"dir,omitempty"`
	Why string `json:"why,omitempty"`
}

// Clean removes as much of a branch and its worktree as loses nothing. No order may be at work there.
func (r Repo) Clean(ctx context.Context, branch string, scope Scope) (Remains, error) {
	left := Remains{Branch: branch}
	t, err := r.tree(branch)
	if err != nil {
		return left, err
	}
	if left.Exists = r.has(ctx, "refs/heads/"+branch); !left.Exists && !exists(t.root) {
		return left, nil
	}
	lock, err := t.lock()
	if err != nil {
		return left, err
	}
	defer lock.Close()

	if why := t.remove(ctx, scope); why != nil {
		left.Dir, left.Why = t.root, why.Error()
	} else if scope.Branch {
		unmerged := r.change(ctx, r.top, "branch", "--delete", branch)
		left.Exists, left.Deleted = unmerged != nil, unmerged == nil
	}
	return left, nil
}

// disuse is how long a worktree stays after its last order began, or could have timed out.
// It is longer than any default timeout, and than a night's pause for a provider's limit.
const disuse = 24 * time.Hour

// Sweep removes the worktrees that no order has wanted for a day, and that hold nothing but what is
// committed. It is for a runner that cannot know which instances are over, so it leaves their branches.
func (r Repo) Sweep(ctx context.Context) error {
	entries, _ := os.ReadDir(filepath.Join(r.top, folder)) // most checkouts have none
	for _, entry := range entries {
		t, err := r.tree(branchPrefix + entry.Name())
		if err != nil || ctx.Err() != nil {
			continue
		}
		lock, err := t.lock()
		if err != nil {
			return err
		}
		if info, err := os.Stat(t.link()); err == nil && time.Since(info.ModTime()) > disuse {
			_ = t.remove(ctx, Scope{}) // `flow clean` says why one stays
		}
		if err := lock.Close(); err != nil {
			return err
		}
	}
	return nil
}

// remove returns why the worktree must stay, if it must.
func (t *Tree) remove(ctx context.Context, scope Scope) error {
	if !exists(t.root) {
		_ = t.repo.change(ctx, t.repo.top, "worktree", "remove", t.root) // git may still remember it
		return nil
	}
	if err := t.intact(); err != nil {
		return err
	}
	if !t.onBranch(ctx) {
		return errors.New("it is not on its branch")
	}
	if err := t.checkSubmodules(ctx); err != nil {
		return err
	}
	switch changes, err := git(ctx, t.root, "status", "--porcelain", "--ignored"); {
	case err != nil:
		return err
	case changes != "" && changes[0] != '!': // ignored files are listed last
		return errors.New("it has uncommitted changes")
	case changes != "" && !scope.Ignored:
		return errors.New("it has files that git ignores")
	}
	return t.repo.change(ctx, t.repo.top, "worktree", "remove", t.root)
}
