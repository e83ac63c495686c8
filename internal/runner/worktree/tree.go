package worktree

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"time"

	"owenwork/internal/protocol"
	"owenwork/internal/workflow"
)

// A Tree is the worktree of one branch.
type Tree struct {
	repo         Repo
	branch, root string
}

// Enter makes the order's worktree if need be, and moves order.Workdir to the same place in it.
// It returns nil, on which Commit does nothing, for an order that has no worktree or
// whose workdir lies outside every repository.
func Enter(ctx context.Context, order *protocol.Order, log *slog.Logger) (*Tree, error) {
	if order.Worktree.Branch == "" {
		return nil, nil
	}
	dir, rest, err := nearest(order.Workdir)
	if err != nil {
		return nil, err
	}
	repo, err := Find(ctx, dir)
	if errors.Is(err, errNoRepo) && filepath.IsAbs(order.Workdir) && !inCheckout(dir) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	within, err := git(ctx, dir, "rev-parse", "--show-prefix")
	if err != nil {
		return nil, err
	}
	t, err := repo.tree(order.Worktree.Branch)
	if err != nil {
		return nil, err
	}
	lock, err := t.lock()
	if err != nil {
		return nil, err
	}
	defer lock.Close()
	timeout, _ := workflow.Timeout(order.Spec) // whoever runs the order refuses a bad one
	if err := cmp.Or(t.make(ctx, order.Worktree.Base, log), t.wantUntil(time.Now().Add(timeout))); err != nil {
		return nil, fmt.Errorf("cannot make a worktree for %s: %w", t.branch, err)
	}
	// git keeps no empty directory, and the runner's own may be one.
	if err := os.MkdirAll(filepath.Join(t.root, within), 0o777); err != nil {
		return nil, err
	}
	order.Workdir = filepath.Join(t.root, within, rest)
	return t, nil
}

// nearest splits a path into a directory that exists and the rest, which may exist only in a worktree.
func nearest(path string) (dir, rest string, err error) {
	dir, err = filepath.Abs(path)
	for err == nil && !exists(dir) {
		dir, rest = filepath.Dir(dir), filepath.Join(filepath.Base(dir), rest)
	}
	return dir, rest, err
}

// inCheckout tells a repository that git refuses to read from none at all. Sandboxes leave empty .git directories about.
func inCheckout(dir string) bool {
	info, err := os.Stat(filepath.Join(dir, ".git"))
	return err == nil && !info.IsDir() || exists(filepath.Join(dir, ".git", "HEAD")) ||
		dir != filepath.Dir(dir) && inCheckout(filepath.Dir(dir))
}

// link is the file that ties a worktree to its repository.
func (t *Tree) link() string { return filepath.Join(t.root, ".git") }

// wantUntil keeps [Repo.Sweep] away. The time is kept as that of the link, which nothing else writes.
func (t *Tree) wantUntil(end time.Time) error {
	if info, err := os.Stat(t.link()); err != nil || info.ModTime().After(end) {
		return err
	}
	return os.Chtimes(t.link(), end, end)
}

// unfinished marks a worktree that is being made. One that a crash left so lacks
// files, whose absence would be committed, and no step has worked in it.
func (t *Tree) unfinished() string {
	return filepath.Join(filepath.Dir(t.root), "."+filepath.Base(t.root)+".unfinished")
}

func (t *Tree) make(ctx context.Context, base string, log *slog.Logger) error {
	if exists(t.root) && !exists(t.unfinished()) {
		return t.repo.alone(func() error { return t.mend(ctx) })
	}
	if err := errors.Join(os.WriteFile(t.unfinished(), nil, 0o600), os.RemoveAll(t.root)); err != nil {
		return err
	}
	if err := t.repo.alone(func() error { return t.register(ctx, base, log) }); err != nil {
		return err
	}
	// Unlike a checkout or a reset, this takes no lock that worktrees share.
	if _, err := git(ctx, t.root, "--work-tree", t.root, "read-tree", "--reset", "-u", "--no-recurse-submodules", "HEAD"); err != nil {
		return err
	}
	return os.Remove(t.unfinished())
}

// register makes the branch, and a worktree for it that has no files yet.
func (t *Tree) register(ctx context.Context, base string, log *slog.Logger) error {
	if base != "" {
		if _, err := t.repo.tree(base); err != nil {
			return err
		}
	}
	if err := errors.Join(t.repo.branch(ctx, base, "", log), t.repo.branch(ctx, t.branch, base, log)); err != nil {
		return err
	}
	// git may remember a worktree whose directory is gone. If it does not, this fails.
	_, _ = git(ctx, t.repo.top, "worktree", "remove", "--force", "--force", t.root)
	_, err := git(ctx, t.repo.top, "worktree", "add", "--quiet", "--no-checkout", t.root, t.branch)
	return err
}

// branch makes a branch, unless it exists or has no name. It starts from base, or else from HEAD.
func (r Repo) branch(ctx context.Context, name, base string, log *slog.Logger) error {
	if name == "" || r.has(ctx, "refs/heads/"+name) {
		return nil
	}
	if base == "" {
		if warning, err := r.Check(ctx); err != nil {
			return err
		} else if warning != "" {
			log.Warn(warning)
		}
	}
	_, err := git(ctx, r.top, "branch", "--no-track", name, cmp.Or(base, "HEAD"))
	return err
}

func (t *Tree) onBranch(ctx context.Context) bool {
	head, _ := git(ctx, t.root, "symbolic-ref", "--quiet", "HEAD") // it fails if HEAD is detached
	return head == "refs/heads/"+t.branch
}

// Commit commits what has changed in the worktree, if anything has. It goes before
// the order's result is sent, because the steps that follow may begin at once.
func (t *Tree) Commit(ctx context.Context, order *protocol.Order) error {
	if t == nil {
		return nil
	}
	if err := t.commit(ctx, order); err != nil {
		return fmt.Errorf("cannot commit to %s: %w", t.branch, err)
	}
	return nil
}

// Save is [Tree.Commit] for a caller that has not entered the worktree. It does nothing for a nil order.
func Save(ctx context.Context, order *protocol.Order, log *slog.Logger) error {
	if order == nil {
		return nil
	}
	tree, err := Enter(ctx, new(*order), log)
	if err != nil {
		return err
	}
	return tree.Commit(ctx, order)
}

func (t *Tree) commit(ctx context.Context, order *protocol.Order) error {
	lock, err := t.lock()
	if err != nil {
		return err
	}
	defer lock.Close()
	if err := t.repo.alone(func() error { return t.mend(ctx) }); err != nil {
		return err
	}
	if err := t.checkSubmodules(ctx); err != nil {
		return err
	}
	if !t.onBranch(ctx) {
		// Agents like to work on a branch of their own. Ours follows, if that loses nothing.
		if _, err := git(ctx, t.root, "merge-base", "--is-ancestor", t.branch, "HEAD"); err != nil {
			return fmt.Errorf("the step left %s on other history; switch it back to the branch", t.root)
		}
		if err := t.repo.change(ctx, t.root, "checkout", "--quiet", "-B", t.branch); err != nil {
			return err
		}
	}
	if _, err := git(ctx, t.root, "add", "--all", "--sparse"); err != nil {
		return err
	}
	if staged, err := git(ctx, t.root, "diff", "--cached", "--name-only", "--ignore-submodules=none"); err != nil || staged == "" {
		return err
	}
	return t.repo.change(ctx, t.root, "commit", "--quiet", "--message", strings.TrimSpace(order.Step+" "+order.Key),
		"--message", "Owenwork-Run: "+order.Workflow+"/"+order.Run)
}
