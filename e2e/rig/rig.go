// Package rig has what the end-to-end tests share: the built binary, and proof that its processes have ended.
package rig

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
	"time"
)

// Build compiles owenwork into dir, as it is released.
func Build(dir string) error {
	build := exec.Command("go", "build", "-buildvcs=false", "-o", dir, "owenwork/cmd/owenwork")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if out, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("go build: %w\n%s", err, out)
	}
	return nil
}

// DependOnSources keeps `go test` from reusing a result after the product has changed. Its cache
// knows only of the files that a running test has looked at, so a call from TestMain does nothing.
var DependOnSources = sync.OnceFunc(func() {
	root, _ := os.Getwd()
	for ; root != filepath.Dir(root); root = filepath.Dir(root) {
		if _, err := os.Stat(filepath.Join(root, "go.mod")); err == nil {
			break
		}
	}
	for _, dir := range []string{filepath.Join(root, "cmd"), filepath.Join(root, "internal"), filepath.Join(root, "examples"), "testdata"} {
		_ = filepath.WalkDir(dir, func(string, fs.DirEntry, error) error { return nil })
	}
})

// Lacks ends a test that needs something which this machine does not have. Under CI that is a failure.
func Lacks(t testing.TB, format string, args ...any) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatalf(format, args...)
	}
	t.Skipf(format, args...)
}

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
