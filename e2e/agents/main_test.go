// Package agents tests the built binary under real agent CLIs and MCP clients, with a mock model.
//
// OWENWORK_TEST_CLIS names a directory in which npm has installed testdata/package.json.
// The tests start again inside a network namespace that has only loopback, with an
// empty environment, so a CLI can neither reach a provider nor find a credential.
package agents

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"owenwork/e2e/rig"
)

const (
	clisVariable = "OWENWORK_TEST_CLIS"
	// binaryVariable is set only inside the namespace.
	binaryVariable = "OWENWORK_TEST_BINARY"
)

func TestMain(m *testing.M) {
	if os.Getenv(binaryVariable) != "" || os.Getenv(clisVariable) == "" || runtime.GOOS != "linux" {
		_ = flag.Set("test.parallel", "4") // they mostly wait
		m.Run()
		return
	}
	if err := isolate(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// isolate builds the binary, which may need the network, and runs the tests where there is none.
func isolate() error {
	dir, err := os.MkdirTemp("", "owenwork-agents-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	binary := filepath.Join(dir, "owenwork")
	if err := rig.Build(dir); err != nil {
		return err
	}
	node, nodeErr := exec.LookPath("node")
	clis, clisErr := filepath.Abs(os.Getenv(clisVariable))
	if err := errors.Join(nodeErr, clisErr); err != nil {
		return err
	}
	path := strings.Join([]string{dir, filepath.Dir(node), "/usr/bin", "/bin"}, ":")
	tests := exec.Command("unshare", "-rn", "sh", "-c", `PATH=$PATH:/usr/sbin:/sbin ip link set lo up && exec env -i "$@"`, "sh",
		"PATH="+path, "HOME="+dir, clisVariable+"="+clis, binaryVariable+"="+binary)
	tests.Args = append(tests.Args, os.Args...)
	tests.Stdout, tests.Stderr = os.Stdout, os.Stderr
	return tests.Run()
}

// installed returns the directory of the npm install, or ends a test that cannot run.
func installed(t *testing.T) string {
	t.Helper()
	clis := os.Getenv(clisVariable)
	if os.Getenv(binaryVariable) == "" {
		rig.Lacks(t, "this needs Linux, and %s set as .ci/run sets it", clisVariable)
	}
	rig.DependOnSources()
	return clis
}
