package process

import (
	"bytes"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

func commandAttr() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGKILL}
}

// A thread's timer slack is how late the kernel may wake it. Threads and processes inherit it.
const (
	usualSlack  = 50 * time.Microsecond
	drowsySlack = 5 * time.Millisecond
)

// startDrowsy starts a Go program with slack timers. Its runtime would otherwise wake every 20 µs
// to look at its system calls, and for a runner of short commands that costs a tenth of the machine.
func startDrowsy(cmd *exec.Cmd) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	setSlack(drowsySlack)
	defer sharpenTimers()
	return cmd.Start()
}

// sharpenTimers undoes [startDrowsy] for this thread, and so for the commands that it starts.
func sharpenTimers() { setSlack(usualSlack) }

func setSlack(slack time.Duration) {
	_ = unix.Prctl(unix.PR_SET_TIMERSLACK, uintptr(slack), 0, 0, 0) // only speed depends on it
}

func pipe() (r, w int, err error) {
	var fds [2]int
	err = unix.Pipe2(fds[:], unix.O_CLOEXEC)
	return fds[0], fds[1], err
}

// groupProof is the command's mark. The leader's start time would prove
// nothing here: the leader dies with its parent, and only descendants remain.
func groupProof(_ int, mark string) string { return mark }

func sameGroup(g Group) bool {
	return slices.ContainsFunc(members(g.ID), func(pid int) bool { return marked(pid, g.Proof) })
}

func environ(pid int) []byte { return procFile(pid, "environ") }

func everyone() (pids []int) {
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			pids = append(pids, pid)
		}
	}
	return pids
}

// members returns the live processes of a group.
func members(pgid int) []int {
	group := strconv.Itoa(pgid)
	return slices.DeleteFunc(everyone(), func(pid int) bool {
		stat := liveStat(pid)
		return stat == nil || stat[statGroup] != group
	})
}

var bootID = sync.OnceValue(func() string {
	id, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return string(bytes.TrimSpace(id))
})

// birth returns "" for a process that has exited.
func birth(pid int) string {
	stat := liveStat(pid)
	if stat == nil {
		return ""
	}
	return bootID() + "+" + stat[statStart]
}

// Fields of /proc/PID/stat, counted from the one after the name.
const (
	statState = 0
	statGroup = 2
	statStart = 19
)

// liveStat returns nil for a process that has exited.
func liveStat(pid int) []string {
	data := procFile(pid, "stat")
	// The name, in parentheses, may itself hold spaces and parentheses.
	stat := strings.Fields(string(data[bytes.LastIndexByte(data, ')')+1:]))
	if len(stat) <= statStart || stat[statState] == "Z" {
		return nil
	}
	return stat
}

// procFile returns nothing for a process that is gone or is not ours to read.
func procFile(pid int, name string) []byte {
	data, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/" + name)
	return data
}
