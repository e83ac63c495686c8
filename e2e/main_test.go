// Package e2e tests the built binary as a user would. The scenarios in
// testdata/scripts are plain text; what needs signals or several processes is in Go.
package e2e

import (
	"flag"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
)

// binDir holds the binary and the helpers from testdata/bin.
var binDir string

func TestMain(m *testing.M) {
	// These tests mostly wait, so more of them fit than there are cores.
	_ = flag.Set("test.parallel", "8")
	if err := buildAndRun(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func buildAndRun(m *testing.M) (err error) {
	if binDir, err = os.MkdirTemp("", "owenwork-e2e-"); err != nil {
		return err
	}
	defer os.RemoveAll(binDir)
	if err := os.CopyFS(binDir, os.DirFS("testdata/bin")); err != nil {
		return err
	}
	build := exec.Command("go", "build", "-buildvcs=false", "-o", binDir, "../cmd/owenwork")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if out, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("go build: %w\n%s", err, out)
	}
	m.Run()
	return nil
}

// dependOnSources keeps `go test` from reusing a result after the product has
// changed. Its cache knows only of the files that a running test has looked at.
var dependOnSources = sync.OnceFunc(func() {
	for _, root := range []string{"../go.mod", "../cmd", "../internal", "../examples", "testdata"} {
		_ = filepath.WalkDir(root, func(string, fs.DirEntry, error) error { return nil })
	}
})

// example returns the absolute path of a file in the repository's examples.
func example(t testing.TB, name string) string {
	t.Helper()
	path, err := filepath.Abs(filepath.Join("../examples", name))
	check(t, err)
	return path
}
