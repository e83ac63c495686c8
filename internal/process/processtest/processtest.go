// Package processtest lets a test wait for a shell command, and the command for the test, without sleeping.
package processtest

import (
	"io"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"
)

// Patience bounds every wait, so that a test that would hang fails and says where.
const Patience = 30 * time.Second

// Receive returns the next value from ch, or fails the test.
func Receive[T any](t testing.TB, ch <-chan T, what string) T {
	t.Helper()
	select {
	case v := <-ch:
		return v
	case <-time.After(Patience):
		t.Fatalf("gave up waiting for %s", what)
		panic("unreachable")
	}
}

// A Cue joins a test to one command by a pair of named pipes.
type Cue struct {
	// Begin is shell code that announces the command. The shell and whatever it then starts are watched by [Cue.AwaitGone].
	Begin string
	// Wait is shell code that blocks until [Cue.Proceed], or the end of the test.
	Wait string

	t           testing.TB
	gate        *os.File
	begun, gone chan struct{}
}

// NewCue returns a cue for one run of a command.
func NewCue(t testing.TB) *Cue {
	t.Helper()
	dir := t.TempDir()
	life, gate := filepath.Join(dir, "life"), filepath.Join(dir, "gate")
	c := &Cue{
		Begin: "exec 9>'" + life + "'; echo >&9",
		Wait:  "read _ <'" + gate + "'",
		t:     t,
		gate:  openFIFO(t, gate),
		begun: make(chan struct{}),
		gone:  make(chan struct{}),
	}
	// Our own writer keeps the pipe from reading as ended before the command opens it.
	writer := openFIFO(t, life)
	reader, err := os.Open(life)
	if err != nil {
		t.Fatal(err)
	}
	go func() {
		defer close(c.gone)
		defer reader.Close()
		if n, _ := reader.Read(make([]byte, 1)); n > 0 {
			_ = writer.Close()
			close(c.begun)
			_, _ = io.Copy(io.Discard, reader)
		}
	}()
	return c
}

func openFIFO(t testing.TB, path string) *os.File {
	t.Helper()
	if err := syscall.Mkfifo(path, 0o600); err != nil {
		t.Fatal(err)
	}
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = file.Close() })
	return file
}

// Block is a command that begins and then waits.
func (c *Cue) Block() string { return c.Begin + "; " + c.Wait }

// AwaitBegun returns once the command has begun.
func (c *Cue) AwaitBegun() {
	c.t.Helper()
	Receive(c.t, c.begun, "the command to begin")
}

// Proceed lets the command go past its Wait.
func (c *Cue) Proceed() {
	c.t.Helper()
	if _, err := c.gate.WriteString("\n"); err != nil {
		c.t.Fatal(err)
	}
}

// AwaitGone returns once the command has begun, and it and all its descendants have exited.
func (c *Cue) AwaitGone() {
	c.t.Helper()
	Receive(c.t, c.gone, "the command's processes to end")
}
