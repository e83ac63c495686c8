// Package e2e tests the built binary as a user would. The scenarios in
// testdata/scripts are plain text; what needs signals or several processes is in Go.
package e2e

import (
	"flag"
	"path/filepath"
	"testing"

	"owenwork/e2e/rig"
)

func TestMain(m *testing.M) {
	// These tests mostly wait, so more of them fit than there are cores.
	_ = flag.Set("test.parallel", "8")
	rig.Main(m, "testdata/bin")
}

// example returns the absolute path of a file in the repository's examples.
func example(t testing.TB, name string) string {
	t.Helper()
	path, err := filepath.Abs(filepath.Join("../examples", name))
	check(t, err)
	return path
}
