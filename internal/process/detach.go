package process

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"syscall"

	"golang.org/x/sys/unix"
)

// Where a detached child finds what [Detach] gave it.
const (
	sharedFd = 3 + iota
	lineFd
)

// A Child is a process that may outlive its parent.
type Child struct {
	ID
	// Line leads to the child. Each end reads EOF when the other closes it or dies.
	Line net.Conn
	cmd  *exec.Cmd
}

// Detach starts args in a session of its own. The child gets stderr and shared,
// and none of our standard streams, so whoever reads those does not wait for it.
func Detach(args []string, stderr, shared *os.File) (*Child, error) {
	fds, err := privatePair(func() ([2]int, error) { return unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM, 0) })
	if err != nil {
		return nil, os.NewSyscallError("socketpair", err)
	}
	theirs := os.NewFile(uintptr(fds[1]), "line")
	defer theirs.Close()
	line, err := openLine(fds[0])
	if err != nil {
		return nil, err
	}

	cmd := exec.Command(args[0], args[1:]...)
	cmd.Stderr = stderr
	cmd.ExtraFiles = []*os.File{shared, theirs}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := startDrowsy(cmd); err != nil {
		_ = line.Close()
		return nil, err
	}
	return &Child{ID: Identify(cmd.Process.Pid), Line: line, cmd: cmd}, nil
}

// Wait waits for the child to exit. Until it is called, a dead child stays a zombie.
func (c *Child) Wait() error { return c.cmd.Wait() }

// Attach is the child's side of [Detach]. It returns the shared file, under the
// given name, and the line, and keeps both from the child's own children.
func Attach(name string) (shared *os.File, line net.Conn, err error) {
	if line, err = openLine(lineFd); err != nil {
		return nil, nil, fmt.Errorf("there is no line to a parent: %w", err)
	}
	unix.CloseOnExec(sharedFd)
	return os.NewFile(sharedFd, name), line, nil
}

func openLine(fd int) (net.Conn, error) {
	file := os.NewFile(uintptr(fd), "line")
	defer file.Close()
	return net.FileConn(file)
}

// privatePair opens two descriptors that no child inherits, even one being forked at this moment.
func privatePair(open func() ([2]int, error)) ([2]int, error) {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	fds, err := open()
	if err == nil {
		unix.CloseOnExec(fds[0])
		unix.CloseOnExec(fds[1])
	}
	return fds, err
}
