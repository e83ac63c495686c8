package process

import (
	"os/exec"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

// zombie is SZOMB in sys/proc.h.
const zombie = 5

func commandAttr() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

// macOS has no timer slack to set.
func startDrowsy(cmd *exec.Cmd) error { return cmd.Start() }
func sharpenTimers()                  {}

func pipe() (r, w int, err error) {
	fds, err := privatePair(func() (fds [2]int, err error) {
		err = unix.Pipe(fds[:])
		return fds, err
	})
	return fds[0], fds[1], err
}

// groupProof is the leader's start time. With no parent-death signal the leader
// outlives its parent, and macOS hides the environment of system programs.
func groupProof(leader int, _ string) string { return birth(leader) }

func sameGroup(g Group) bool { return birth(g.ID) == g.Proof }

// environ returns a process's arguments and then its environment, if macOS shows that.
func environ(pid int) []byte {
	data, _ := unix.SysctlRaw("kern.procargs2", pid)
	return data
}

func everyone() (pids []int) {
	procs, _ := unix.SysctlKinfoProcSlice("kern.proc.uid", unix.Getuid())
	for _, info := range procs {
		pids = append(pids, int(info.Proc.P_pid))
	}
	return pids
}

// members returns the live processes of a group.
func members(pgid int) []int {
	procs, _ := unix.SysctlKinfoProcSlice("kern.proc.pgrp", pgid)
	var pids []int
	for _, info := range procs {
		if info.Proc.P_stat != zombie {
			pids = append(pids, int(info.Proc.P_pid))
		}
	}
	return pids
}

// birth returns "" for a process that has exited.
func birth(pid int) string {
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil || info.Proc.P_stat == zombie {
		return ""
	}
	return strconv.FormatInt(info.Proc.P_starttime.Nano(), 10)
}
