// Package e2e tests the built binary as a user would. The scenarios in
// testdata/scripts are plain text; what needs signals or several processes is in Go.
package e2e

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"owenwork/e2e/rig"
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
	if err := rig.Build(binDir); err != nil {
		return err
	}
	m.Run()
	return nil
}

// example returns the absolute path of a file in the repository's examples.
func example(t testing.TB, name string) string {
	t.Helper()
	path, err := filepath.Abs(filepath.Join("../examples", name))
	check(t, err)
	return path
}
