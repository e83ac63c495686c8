package rig

import (
	"io"
	"os"
	"os/exec"
	"testing"
	"time"
)

// A Lifeline is a pipe that processes inherit, and pass on to all that they
// start. It reads as ended once they are all gone, however detached they were.
type Lifeline struct{ watch, held *os.File }

// NewLifeline returns a lifeline that is closed when the test ends.
func NewLifeline(t testing.TB) *Lifeline {
	t.Helper()
	watch, held, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		watch.Close()
		held.Close()
	})
	return &Lifeline{watch, held}
}

// Tie has cmd inherit the lifeline.
func (l *Lifeline) Tie(cmd *exec.Cmd) {
	// Descriptor 9 is above those that the runner and the tests' scripts replace.
	cmd.ExtraFiles = []*os.File{9 - 3: l.held}
}

// Gone reports whether every process has ended within patience. No more can be tied afterwards.
func (l *Lifeline) Gone(patience time.Duration) bool {
	l.held.Close()
	_ = l.watch.SetReadDeadline(time.Now().Add(patience))
	_, err := io.Copy(io.Discard, l.watch)
	return err == nil
}
