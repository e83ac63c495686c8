package process

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// linger is how long what a command left in the background may go on. Without
	// a bound, a server that inherited the pipes would hold the result back for ever.
	linger = time.Second
	// No descriptor announces that a group has emptied, or that a shell has exited and left
	// its pipes open, so we look: often when an end is near, and seldom while a command runs.
	tick     = 50 * time.Millisecond
	slowTick = 500 * time.Millisecond
)

// A Command is a program to run in a session of its own, with no terminal.
type Command struct {
	// Args begins with the program's path.
	Args []string
	Dir  string
	Env  []string
	// Mark is an entry of Env that no other command has. It identifies the command's descendants.
	Mark string
	// Thorough also ends the descendants that leave the group, at the cost of a look at every process.
	Thorough bool
	// Stdin, if not nil, is the command's input.
	Stdin *os.File
	// Stdout and Stderr are written by the goroutine that calls [Run]. They must not fail.
	Stdout, Stderr io.Writer
	// Started is told the command's group as soon as there is one.
	Started func(Group)
}

// An Exit is how a command ended.
type Exit struct {
	// Code is valid if Signal, a name such as SIGKILL, is empty.
	Code   int
	Signal string
	// Stopped says that the command was still running when its context ended.
	Stopped bool
}

// Run runs c until it exits or ctx ends, and leaves nothing of its process group behind.
//
// It uses system calls where os/exec would use three goroutines, because a
// runner may start thousands of commands a second.
func Run(ctx context.Context, c Command) (Exit, error) {
	// Linux sends the parent-death signal when the forking thread ends, so no
	// other goroutine may get the chance to end this one.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()

	sharpenTimers()

	out := newPipes(c.Stdout, c.Stderr)
	defer out.close()
	pid, err := start(c, out)
	if err != nil {
		return Exit{}, fmt.Errorf("cannot start %s: %w", c.Args[0], err)
	}
	group := Group{ID: pid, Proof: groupProof(pid, c.Mark)}
	if c.Thorough {
		group.Mark = c.Mark
		defer killMarked(c.Mark)
	}
	c.Started(group)

	stopped := make(chan bool, 1)
	disarm := context.AfterFunc(ctx, func() {
		running := birth(pid) != ""
		endGroup(pid)
		stopped <- running
	})
	exit, err := wait(pid, out)
	if disarm() {
		deadline := time.Now().Add(linger)
		for (out.open() || occupied(pid)) && time.Now().Before(deadline) {
			out.pump(tick)
		}
		endGroup(pid)
	} else {
		exit.Stopped = <-stopped
	}
	out.flush()
	return exit, err
}

var devNull = sync.OnceValues(func() (*os.File, error) { return os.Open(os.DevNull) })

func start(c Command, out *pipes) (pid int, err error) {
	null, err := devNull()
	if err != nil {
		return 0, err
	}
	files := []uintptr{cmp.Or(c.Stdin, null).Fd()}
	for stream := range out.fds {
		r, w, err := pipe()
		if err != nil {
			return 0, err
		}
		defer unix.Close(w)
		out.fds[stream].Fd = int32(r)
		files = append(files, uintptr(w))
	}
	return syscall.ForkExec(c.Args[0], c.Args, &syscall.ProcAttr{Dir: c.Dir, Env: c.Env, Files: files, Sys: commandAttr()})
}

// wait copies output until pid exits, which may be before or after its pipes close.
func wait(pid int, out *pipes) (Exit, error) {
	for {
		if out.open() {
			out.pump(slowTick)
		}
		options := 0
		if out.open() {
			options = unix.WNOHANG
		}
		var status unix.WaitStatus
		switch reaped, err := unix.Wait4(pid, &status, options, nil); {
		case errors.Is(err, unix.EINTR):
		case err != nil:
			return Exit{}, os.NewSyscallError("wait", err)
		case reaped == pid && status.Signaled():
			return Exit{Signal: signalName(status.Signal())}, nil
		case reaped == pid:
			return Exit{Code: status.ExitStatus()}, nil
		}
	}
}

func signalName(signal syscall.Signal) string {
	if name := unix.SignalName(signal); name != "" {
		return name
	}
	return fmt.Sprintf("SIG%d", int(signal))
}
