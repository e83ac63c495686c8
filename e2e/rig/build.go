package rig

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
)

// bin is the directory that [Main] has filled.
var bin string

// Main is a package's TestMain. It builds the binary, copies the programs in each of helpers beside it, and runs the tests.
func Main(m *testing.M, helpers ...string) {
	if err := buildAndRun(m, helpers); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func buildAndRun(m *testing.M, helpers []string) (err error) {
	if bin, err = os.MkdirTemp("", "owenwork-test-"); err != nil {
		return err
	}
	defer os.RemoveAll(bin)
	for _, dir := range helpers {
		if err := os.CopyFS(bin, os.DirFS(dir)); err != nil {
			return err
		}
	}
	if err := Build(bin); err != nil {
		return err
	}
	m.Run()
	return nil
}

// Bin returns the directory of the binary and its helpers.
func Bin() string {
	DependOnSources()
	return bin
}

// Binary returns the path of the binary.
func Binary() string { return filepath.Join(Bin(), "owenwork") }

// Path returns a PATH that finds the binary and its helpers first.
func Path() string { return Bin() + string(os.PathListSeparator) + os.Getenv("PATH") }

// Build compiles owenwork as it is released, to a file or into a directory.
func Build(to string, flags ...string) error {
	build := exec.Command("go", slices.Concat([]string{"build", "-buildvcs=false", "-o", to}, flags, []string{"owenwork/cmd/owenwork"})...)
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if out, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("go build: %w\n%s", err, out)
	}
	return nil
}

// GoCache returns the build cache, without which a Go example in a new HOME would compile the standard library.
func GoCache(t testing.TB) string {
	t.Helper()
	dir, err := exec.Command("go", "env", "GOCACHE").Output()
	Check(t, err)
	return strings.TrimSpace(string(dir))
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
