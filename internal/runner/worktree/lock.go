package worktree

import (
	"context"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"
)

// treeLocks is how many lock files the worktrees of a checkout share. One each would
// pile up, since a lock file cannot be deleted while another process may be opening it.
const treeLocks = 256

// lock keeps other processes from changing the worktree. It is taken before [Repo.alone].
func (t *Tree) lock() (*flock.Flock, error) {
	return t.repo.lock(fmt.Sprint(crc32.ChecksumIEEE([]byte(t.branch)) % treeLocks))
}

// alone runs fn while no other process changes the checkout's branches or its list of worktrees. git's own locks
// would fail them, where this one has them wait. So what takes as long as the files are many is best done outside it.
func (r Repo) alone(fn func() error) error {
	lock, err := r.lock("checkout")
	if err != nil {
		return err
	}
	defer lock.Close()
	return fn()
}

// change runs one git in dir, [Repo.alone].
func (r Repo) change(ctx context.Context, dir string, args ...string) error {
	return r.alone(func() error {
		_, err := git(ctx, dir, args...)
		return err
	})
}

func (r Repo) lock(name string) (*flock.Flock, error) {
	dir := filepath.Join(r.top, folder, ".locks")
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	if ignore := filepath.Join(r.top, folder, ".gitignore"); !exists(ignore) {
		if err := renameio.WriteFile(ignore, []byte("*\n"), 0o600); err != nil {
			return nil, err
		}
	}
	lock := flock.New(filepath.Join(dir, name))
	return lock, lock.Lock()
}
