package loop

import (
	"os"
	"path"

	"golang.org/x/sys/unix"

	"owenwork/internal/harness"
	"owenwork/internal/process"
	"owenwork/internal/workloop/item"
)

// Our own files in a run directory.
const (
	dispatchLock  = "dispatch.lock" // held while a command is handing the run to an agent
	groupFile     = "group.json"    // the process group of the agent that was last started
	deliveredFile = "delivered"     // there once an agent has received it
)

func (l *Loop) hasFile(run *item.Run, name string) bool {
	return l.project.Exists(path.Join(runDir(run.ID), name))
}

// handedOver reports whether an agent has answered a run, or has taken it away to answer later.
func (l *Loop) handedOver(run *item.Run) bool {
	return l.hasFile(run, harness.OutputFile) || l.hasFile(run, deliveredFile)
}

// openLock opens the [dispatchLock] of a run's or a drive's directory. Closing the file gives the lock up.
func (l *Loop) openLock(dir string, flag int) (*os.File, error) {
	return l.project.OpenFile(path.Join(dir, dispatchLock), os.O_RDONLY|flag)
}

func tryLock(file *os.File) bool { return unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB) == nil }

// attended reports whether a command is waiting for a run's agent. The caller holds the item's lock.
func (l *Loop) attended(run *item.Run) bool {
	lock, err := l.openLock(runDir(run.ID), 0)
	if err != nil {
		return false
	}
	defer lock.Close()
	return !tryLock(lock)
}

// killOrphans ends what is left of the command whose group was last saved in dir.
func (l *Loop) killOrphans(dir string) {
	var orphans process.Group
	if l.project.ReadJSON(path.Join(dir, groupFile), &orphans) == nil {
		orphans.Kill()
	}
}

// saveGroup returns a function that saves a group for [Loop.killOrphans].
func (l *Loop) saveGroup(dir string) func(process.Group) {
	return func(g process.Group) { _ = l.project.WriteJSON(path.Join(dir, groupFile), g) } // The command can work without it.
}
