package hold

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"

	"owenwork/internal/runner/state"
)

// A seat is a hold's place among the processes on this machine that have the same order.
// An MCP client may start a server again before it stops the old one, or start
// one under a parent that holds the order, so only the last to go hands it back.
//
// A hold that could not take the lock takes itself to be alone.
type seat struct {
	dir  state.Dir
	run  string
	lock *flock.Flock
	// putDown undoes [state.Dir.PickUp].
	putDown func()
}

func (s *seat) take(stateDir, run string) error {
	dir, err := state.Open(stateDir)
	if err != nil {
		return err
	}
	s.dir, s.run, s.putDown = dir, run, dir.PickUp(run)
	holds := filepath.Join(string(dir), "holds")
	if err := os.MkdirAll(holds, 0o700); err != nil {
		return err
	}
	// The run's id is the hub's text, and so not a file name.
	lock := flock.New(filepath.Join(holds, fmt.Sprintf("%.16x", sha256.Sum256([]byte(run)))))
	if err := lock.RLock(); err != nil {
		return err
	}
	s.lock = lock
	return nil
}

// free tells the proxy that handed the order out, if one did, that we no longer have it.
func (s *seat) free() {
	if s.putDown != nil {
		s.putDown()
	}
}

// leave gives the seat up, and reports whether nobody else has the order.
func (s *seat) leave() (last bool) {
	if s.lock == nil {
		return true
	}
	// Unlocking first means that of two who leave together, at least one finds the lock free.
	_ = s.lock.Unlock()
	if free, err := s.lock.TryLock(); !free && err == nil {
		return false
	}
	_ = os.Remove(s.lock.Path())
	_ = s.lock.Unlock()
	exec, err := state.Peek(s.dir.SlotOf(s.run))
	return err != nil || exec.Run != s.run || exec.PID == 0
}
