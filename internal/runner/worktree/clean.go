package worktree

import (
	"context"
	"errors"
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
	lock, err := r.lock()
	if err != nil {
		return left, err
	}
	defer lock.Close()

	if why := t.remove(ctx, scope); why != nil {
		left.Dir, left.Why = t.root, why.Error()
	} else if scope.Branch {
		_, unmerged := git(ctx, r.top, "branch", "--delete", branch)
		left.Exists, left.Deleted = unmerged != nil, unmerged == nil
	}
	return left, nil
}

// remove returns why the worktree must stay, if it must.
func (t *Tree) remove(ctx context.Context, scope Scope) error {
	if !exists(t.root) {
		_, _ = git(ctx, t.repo.top, "worktree", "remove", t.root) // git may still remember it
		return nil
	}
	if err := t.intact(); err != nil {
		return err
	}
	if !t.onBranch(ctx) {
		return errors.New("it is not on its branch")
	}
	switch changes, err := git(ctx, t.root, "status", "--porcelain", "--ignored"); {
	case err != nil:
		return err
	case changes != "" && changes[0] != '!': // ignored files are listed last
		return errors.New("it has uncommitted changes")
	case changes != "" && !scope.Ignored:
		return errors.New("it has files that git ignores")
	}
	_, err := git(ctx, t.repo.top, "worktree", "remove", t.root)
	return err
}
