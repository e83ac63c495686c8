package state

import (
	"fmt"
	"os"

	"github.com/gofrs/flock"
)

// Own marks the proxy with this id as live, so that others leave its children
// to it, until it calls disown or dies.
func (d Dir) Own(id string) (disown func(), err error) {
	lock := flock.New(d.join(ownersDir, id))
	// Until it is locked, another proxy may clear it away as a leftover.
	for !lock.Locked() || missing(lock.Path()) {
		_ = lock.Unlock()
		if err := lock.Lock(); err != nil {
			return nil, fmt.Errorf("cannot lock %s: %w", lock.Path(), err)
		}
	}
	return func() {
		_ = os.Remove(lock.Path())
		_ = lock.Unlock()
	}, nil
}

// Owners returns the ids of the live proxies, and removes the marks of dead ones.
func (d Dir) Owners() []string {
	entries, _ := os.ReadDir(d.join(ownersDir, ""))
	var live []string
	for _, entry := range entries {
		// The lock is shared so that two who look at once do not take each other for the owner.
		lock := flock.New(d.join(ownersDir, entry.Name()), flock.SetFlag(os.O_RDONLY))
		if free, err := lock.TryRLock(); free {
			_ = os.Remove(lock.Path())
			_ = lock.Unlock()
		} else if err == nil {
			live = append(live, entry.Name())
		}
	}
	return live
}
