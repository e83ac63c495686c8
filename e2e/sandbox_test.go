package e2e

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"owenwork/e2e/rig"
	"owenwork/internal/runner/state"
)

// patience bounds every wait. It is reached only when something is wrong.
const patience = 45 * time.Second

// A sandbox is one user's machine: a home, a project directory and an
// environment that takes nothing from the test's own but PATH.
type sandbox struct {
	t         testing.TB
	root, dir string
	env       []string
	lifeline  *rig.Lifeline
	// token is an admin's at the served hub, once there has been one.
	token string
	// db is the store that is served, if it is not the usual one.
	db string
}

func newSandbox(t testing.TB) *sandbox {
	t.Helper()
	root, err := filepath.EvalSymlinks(t.TempDir())
	check(t, err)
	s := &sandbox{t: t, root: root, dir: filepath.Join(root, "my project"), env: []string{
		"PATH=" + rig.Path(),
		"HOME=" + filepath.Join(root, "home"),
		"SANDBOX=" + root,
		"GIT_CONFIG_NOSYSTEM=1",
		"OWENLOOP_NO_KEYCHAIN=1",
	}}
	check(t, errors.Join(os.Mkdir(s.dir, 0o700), os.Mkdir(filepath.Join(root, "home"), 0o700)))

	s.lifeline = rig.NewLifeline(t)
	t.Cleanup(func() {
		if !t.Failed() {
			if s.lifeline.Gone(patience) {
				return
			}
			t.Error("a process was left behind")
		}
		for _, order := range s.orders() {
			order.Signal(syscall.SIGKILL)
			order.Progress.Group.Kill()
		}
	})
	return s
}

var check = rig.Check

func (s *sandbox) until(what string, reached func() bool) {
	s.t.Helper()
	rig.Until(s.t, patience, what, reached)
}

func (s *sandbox) write(name, text string) {
	s.t.Helper()
	check(s.t, os.WriteFile(filepath.Join(s.dir, name), []byte(text), 0o600))
}

// lines returns what the helpers in testdata/bin have appended to a file.
func (s *sandbox) lines(name string) []string {
	data, _ := os.ReadFile(filepath.Join(s.root, name)) // missing until the first line
	lines := strings.Split(string(data), "\n")
	return lines[:len(lines)-1]
}

// wantMarks checks the side effects so far, in any order.
func (s *sandbox) wantMarks(want ...string) {
	s.t.Helper()
	if got := s.lines("marks"); !sameItems(got, want) {
		s.t.Fatalf("the side effects were %q, want %q", got, want)
	}
}

func sameItems(a, b []string) bool {
	return slices.Equal(slices.Sorted(slices.Values(a)), slices.Sorted(slices.Values(b)))
}

// orders returns the runner's records of the orders that it has in hand.
func (s *sandbox) orders() (records []state.Record) {
	_ = filepath.WalkDir(s.root, func(path string, _ fs.DirEntry, _ error) error {
		if filepath.Base(filepath.Dir(path)) == "slots" {
			if record, err := state.Peek(path); err == nil && !record.Idle() {
				records = append(records, record)
			}
		}
		return nil
	})
	return records
}

func (s *sandbox) git(args ...string) string {
	s.t.Helper()
	cmd := exec.Command(rig.Need(s.t, "git"), slices.Concat([]string{"-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "maintenance.auto=false"}, args)...)
	cmd.Dir, cmd.Env = s.dir, s.env
	out, err := cmd.CombinedOutput()
	if err != nil {
		s.t.Fatalf("git %q: %v\n%s", args, err, out)
	}
	return strings.TrimSpace(string(out))
}

func (s *sandbox) commitAll() {
	s.t.Helper()
	s.git("init", "-q")
	s.git("add", "-A")
	s.git("commit", "--allow-empty", "-qm", "first")
}
