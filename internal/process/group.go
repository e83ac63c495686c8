package process

import (
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// Grace is the time that a group has between SIGTERM and SIGKILL.
	Grace = 5 * time.Second
	// killWait bounds the wait for a process that is stuck in the kernel, where SIGKILL cannot reach it.
	killWait = time.Second
)

// A Group is a command's process group, described so that another process can
// end it much later, when its number may belong to a stranger.
type Group struct {
	ID    int    `json:"id"`
	Proof string `json:"proof"`
	// Mark, if set, is in the environment of descendants that end with the group even if they left it.
	Mark string `json:"mark,omitempty"`
}

// Kill ends the group if it is provably still the command's, and waits until it is gone.
func (g Group) Kill() {
	// To kill(2), 0 and -1 mean far more than one group.
	if g.ID > 1 && g.Proof != "" && sameGroup(g) {
		killGroup(g.ID)
	}
	if g.Mark != "" {
		killMarked(g.Mark)
	}
}

// killMarked ends every process that has mark in its environment. It looks again, since they may fork meanwhile.
func killMarked(mark string) {
	for deadline := time.Now().Add(killWait); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		strays := slices.DeleteFunc(everyone(), func(pid int) bool { return pid == os.Getpid() || !marked(pid, mark) })
		if len(strays) == 0 {
			return
		}
		for _, pid := range strays {
			_ = unix.Kill(pid, unix.SIGKILL) // it may have just exited
		}
	}
}

func marked(pid int, mark string) bool {
	return slices.Contains(strings.Split(string(environ(pid)), "\x00"), mark)
}

// endGroup asks a group to end, and then makes it.
func endGroup(pgid int) {
	if unix.Kill(-pgid, unix.SIGTERM) != nil {
		return
	}
	awaitEmpty(pgid, Grace)
	killGroup(pgid)
}

func killGroup(pgid int) {
	if unix.Kill(-pgid, unix.SIGKILL) == nil {
		awaitEmpty(pgid, killWait)
	}
}

// awaitEmpty polls, since there is no way to wait for processes that are not our children.
func awaitEmpty(pgid int, limit time.Duration) {
	deadline := time.Now().Add(limit)
	for pause := time.Millisecond; occupied(pgid) && time.Now().Before(deadline); pause = min(2*pause, tick) {
		time.Sleep(pause)
	}
}

// occupied reports whether the group has a live member. Signal 0 is the quick
// test, but it also counts zombies, which many containers never reap.
func occupied(pgid int) bool {
	return unix.Kill(-pgid, 0) == nil && len(members(pgid)) > 0
}

// An ID names one process for good, where a pid alone may be used again.
type ID struct {
	PID int `json:"pid"`
	// Birth says when the process started, in a form that differs between boots.
	Birth string `json:"birth,omitempty"`
}

// Identify returns the ID of the process that has pid now.
func Identify(pid int) ID { return ID{PID: pid, Birth: birth(pid)} }

// Signal signals the process, unless it is gone.
func (id ID) Signal(signal syscall.Signal) {
	if id.Birth != "" && id.Birth == birth(id.PID) {
		_ = unix.Kill(id.PID, signal) // it may have just exited
	}
}
