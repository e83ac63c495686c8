package project

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/gofrs/flock"
)

// AssetsLock is held while skills, other assets or their lock files change.
const AssetsLock = "assets"

const (
	// lockWait bounds the wait for a process that is stopped while it holds a lock.
	lockWait = 10 * time.Second
	lockPoll = 10 * time.Millisecond
)

// Lock takes the kernel's lock on runtime/locks/NAME.lock, which Ox-Agent honours
// too. It is not reentrant. The file is never deleted: whoever made the next one
// would lock a different file from those still waiting on this.
func (p *Project) Lock(ctx context.Context, name string) (unlock func(), err error) {
	if err := CheckName("lock", name); err != nil {
		return nil, err
	}
	name = "runtime/locks/" + name + ".lock"
	// The library opens by path, so the file is made, and its place checked, here.
	file, err := p.OpenFile(name, os.O_RDONLY|os.O_CREATE)
	if err != nil {
		return nil, err
	}
	file.Close()

	ctx, cancel := context.WithTimeout(ctx, lockWait)
	defer cancel()
	lock := flock.New(p.Abs(name), flock.SetFlag(os.O_RDONLY))
	_, err = lock.TryLockContext(ctx, lockPoll)
	if errors.Is(err, context.DeadlineExceeded) {
		return nil, Errorf(name, "another command has held this lock for over %v; let it finish or stop it, then try again", lockWait)
	}
	if err != nil {
		return nil, fileError(name, err)
	}
	return func() { lock.Close() }, nil
}
