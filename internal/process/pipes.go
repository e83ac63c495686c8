package process

import (
	"errors"
	"io"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// readSize is what a pipe holds by default, and maxPipeSize what it can be made to hold.
	readSize    = 64 << 10
	maxPipeSize = 1 << 20
	// closedFd is a descriptor that poll passes over.
	closedFd = -1
)

var readBuffers = sync.Pool{New: func() any { return new([readSize]byte) }}

// pipes are the reading ends of a command's stdout and stderr.
type pipes struct {
	fds [2]unix.PollFd
	to  [2]io.Writer
	buf *[readSize]byte
}

func newPipes(stdout, stderr io.Writer) *pipes {
	unopened := unix.PollFd{Fd: closedFd, Events: unix.POLLIN}
	return &pipes{
		fds: [2]unix.PollFd{unopened, unopened},
		to:  [2]io.Writer{stdout, stderr},
		buf: readBuffers.Get().(*[readSize]byte),
	}
}

func (p *pipes) open() bool { return p.fds[0].Fd != closedFd || p.fds[1].Fd != closedFd }

// pump waits up to timeout, then reads once from each pipe that is ready.
// It reports false if it found them quiet.
func (p *pipes) pump(timeout time.Duration) bool {
	ready, err := unix.Poll(p.fds[:], int(timeout.Milliseconds()))
	if err != nil {
		return true // interrupted
	}
	for stream, fd := range p.fds {
		if fd.Revents == 0 {
			continue
		}
		switch n, err := unix.Read(int(fd.Fd), p.buf[:]); {
		case n > 0:
			_, _ = p.to[stream].Write(p.buf[:n])
		case !errors.Is(err, unix.EINTR):
			p.closeStream(stream)
		}
	}
	return ready > 0
}

// flush reads what the pipes hold now. The count stops a writer outside the group from keeping us here.
func (p *pipes) flush() {
	for range maxPipeSize / readSize {
		if !p.open() || !p.pump(0) {
			return
		}
	}
}

func (p *pipes) closeStream(stream int) {
	if fd := p.fds[stream].Fd; fd != closedFd {
		_ = unix.Close(int(fd))
		p.fds[stream].Fd = closedFd
	}
}

func (p *pipes) close() {
	for stream := range p.fds {
		p.closeStream(stream)
	}
	readBuffers.Put(p.buf)
}
