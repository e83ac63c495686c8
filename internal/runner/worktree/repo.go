// Package worktree gives orders git worktrees of their own, so that steps which
// run at once touch neither each other's files nor the user's checkout.
//
// The hub names a branch. All else is found again from git and the file system,
// so a worktree outlives any process, and one that was removed is made again.
package worktree

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"owenwork/internal/process"
)

// folder holds a checkout's worktrees. They cannot go in .git, where agents refuse to write.
const folder = ".owenwork/worktrees"

// branchPrefix begins every branch that we make, and so the only ones that we touch.
const branchPrefix = "owenwork/"

// errNoRepo is for a directory that no checkout holds.
var errNoRepo = errors.New("x.owenwork.worktree needs a git repository")

// A Repo is the user's checkout.
type Repo struct{ top string }

// Find returns the checkout that dir lies in. For a directory in one of its worktrees, that is still the checkout.
func Find(ctx context.Context, dir string) (Repo, error) {
	for _, name := range []string{"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"} {
		if os.Getenv(name) != "" {
			return Repo{}, fmt.Errorf("%s is set, which would turn git in a worktree on your checkout; unset it", name)
		}
	}
	top, err := git(ctx, dir, "rev-parse", "--show-toplevel")
	if err != nil {
		return Repo{}, fmt.Errorf("%w, and %s is in none: %w", errNoRepo, dir, err)
	}
	if checkout, ok := strings.CutSuffix(filepath.Dir(top), "/"+folder); ok {
		top = checkout
	}
	return Repo{top}, nil
}

// Check returns an error if nothing can branch from HEAD, and otherwise a warning if there is one to give.
func (r Repo) Check(ctx context.Context) (warning string, err error) {
	if !r.has(ctx, "HEAD") {
		return "", fmt.Errorf("x.owenwork.worktree branches from HEAD, but %s has no commit yet; make one", r.top)
	}
	if name := strings.TrimSuffix(branchPrefix, "/"); r.has(ctx, "refs/heads/"+name) {
		return "", fmt.Errorf("x.owenwork.worktree makes branches under %s, which git forbids beside a branch named %s; rename that with `git branch -m`", branchPrefix, name)
	}
	changes, err := git(ctx, r.top, "status", "--porcelain")
	if changes != "" {
		warning = "the checkout has uncommitted changes, which its worktrees will not have: they start from HEAD"
	}
	return warning, err
}

func (r Repo) has(ctx context.Context, revision string) bool {
	_, err := git(ctx, r.top, "rev-parse", "--verify", "--quiet", revision+"^{commit}")
	return err == nil
}

// Branches returns the names of the branches that worktrees have had here.
func (r Repo) Branches(ctx context.Context) ([]string, error) {
	names, err := git(ctx, r.top, "for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads/"+branchPrefix)
	return strings.Fields(names), err
}

// tree returns the worktree of a branch, whether or not it exists. The name comes from a hub, so it is checked.
func (r Repo) tree(branch string) (*Tree, error) {
	name, ours := strings.CutPrefix(branch, branchPrefix)
	if !ours || name == "" || name[0] == '.' || strings.Contains(name, "/") {
		return nil, fmt.Errorf("%q is not the name of a worktree's branch", branch)
	}
	return &Tree{repo: r, branch: branch, root: filepath.Join(r.top, folder, name)}, nil
}

// unattended overrides what in a user's configuration could prompt, refuse, outlive the order or hide a file.
var unattended = []string{
	"--no-optional-locks",
	"-c", "core.hooksPath=/dev/null",
	"-c", "core.fsmonitor=false",
	"-c", "commit.gpgSign=false",
	"-c", "gc.auto=0",
	"-c", "maintenance.auto=false",
	"-c", "status.showUntrackedFiles=normal",
	"-c", "user.name=owenwork",
	"-c", "user.email=owenwork@localhost",
}

// patience ends a git that hangs, in a filter that waits for a server, say.
const patience = time.Hour

// git is not cancelled with ctx: killed halfway, it would leave its lock files behind.
func git(ctx context.Context, dir string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), patience)
	defer cancel()
	out, err := process.Output(ctx, dir, nil, "git", slices.Concat(unattended, args)...)
	return strings.TrimSuffix(string(out), "\n"), err
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
