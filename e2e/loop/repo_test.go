package loop

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"owenwork/e2e/rig"
)

// A repo is a git repository, in a path that a careless shell command would trip over.
type repo struct {
	*testing.T
	dir string
	env []string
}

func emptyRepo(t *testing.T) *repo {
	t.Helper()
	rig.Need(t, "git")
	home, err := filepath.EvalSymlinks(t.TempDir())
	r := &repo{t, filepath.Join(home, "Ada's $(work); dir"), environ(home)}
	r.check(err)
	r.check(os.Mkdir(r.dir, 0o755))
	r.git("init", "-q", "-b", "main")
	return r
}

// newRepo returns a project whose default integration runs the stand-in agent.
func newRepo(t *testing.T) *repo {
	t.Helper()
	r := emptyRepo(t)
	r.ok("init")
	r.agent("agent {output}")
	return r
}

func (r *repo) agent(command string) {
	r.write(".ox-agent/integrations/agent.yaml", fmt.Sprintf("schema_version: 1\nadapter: spawn-cli\ndefault: true\ncommand: %q\n", command))
}

func (r *repo) with(env ...string) *repo {
	return &repo{r.T, r.dir, append(env, r.env...)}
}

func (r *repo) clone(flags ...string) *repo {
	r.Helper()
	clone := &repo{r.T, filepath.Join(r.TempDir(), "a clone"), r.env}
	r.git(append(append([]string{"clone", "-q"}, flags...), r.dir, clone.dir)...)
	return clone
}

func (r *repo) check(err error) {
	r.Helper()
	rig.Check(r, err)
}

func (r *repo) command(name string, args ...string) *exec.Cmd {
	if name == "owenwork" {
		name = rig.Binary()
	}
	cmd := exec.Command(name, args...)
	cmd.Dir, cmd.Env = r.dir, r.env
	return cmd
}

type result struct {
	stdout, stderr string
	code           int
}

func (r *repo) exec(name string, args ...string) result {
	var stdout, stderr bytes.Buffer
	cmd := r.command(name, args...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		r.Error(err)
	}
	if strings.Contains(stderr.String(), "panic:") {
		r.Errorf("%s %q: %s", name, args, &stderr)
	}
	return result{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

func (r *repo) try(args ...string) result { return r.exec("owenwork", args...) }

func (r *repo) must(name string, args ...string) result {
	r.Helper()
	got := r.exec(name, args...)
	if got.code != 0 {
		r.Fatalf("%s %q exited %d:\n%s%s", name, args, got.code, got.stdout, got.stderr)
	}
	return got
}

func (r *repo) ok(args ...string) result {
	r.Helper()
	return r.must("owenwork", args...)
}

func (r *repo) git(args ...string) string {
	r.Helper()
	return strings.TrimSpace(r.must("git", args...).stdout)
}

func (r *repo) commit() string {
	r.Helper()
	r.git("add", "-A")
	r.git("commit", "-q", "--allow-empty", "-m", "Work")
	return r.git("rev-parse", "HEAD")
}

// get runs a command with --json, and returns a part of its result.
func (r *repo) get(path string, args ...string) string {
	r.Helper()
	return gjson.Get(r.ok(append(args, "--json")...).stdout, path).String()
}

// refused runs a command that must exit 1 and say something.
func (r *repo) refused(says string, args ...string) {
	r.Helper()
	if got := r.try(args...); got.code != 1 || !strings.Contains(got.stdout+got.stderr, says) {
		r.Fatalf("owenwork %q exited %d, want 1 and %q:\n%s%s", args, got.code, says, got.stdout, got.stderr)
	}
}

func (r *repo) equal(got, want string) {
	r.Helper()
	if got != want {
		r.Fatalf("got  %s\nwant %s", got, want)
	}
}

func (r *repo) contains(text, want string) {
	r.Helper()
	if !strings.Contains(text, want) {
		r.Fatalf("no %q in:\n%s", want, text)
	}
}

func (r *repo) path(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(r.dir, name)
}

func (r *repo) read(name string) string {
	r.Helper()
	data, err := os.ReadFile(r.path(name))
	r.check(err)
	return string(data)
}

func (r *repo) write(name, text string) {
	r.Helper()
	r.check(os.MkdirAll(filepath.Dir(r.path(name)), 0o755))
	r.check(os.WriteFile(r.path(name), []byte(text), 0o644))
}

func (r *repo) edit(name, old, replacement string) {
	r.Helper()
	r.contains(r.read(name), old)
	r.write(name, strings.Replace(r.read(name), old, replacement, 1))
}

func (r *repo) start(title string) string {
	r.Helper()
	return r.get("id", "start", title)
}

// startAt returns a new item that has been advanced to a state.
func (r *repo) startAt(state string) string {
	r.Helper()
	id := r.start("Add a CSV export")
	for r.get("state", "advance", id) != state {
		continue
	}
	return id
}

func (r *repo) state(id string) string {
	r.Helper()
	return r.get("state", "status", id)
}

// step runs an item's next skill, with an agent that says something, and returns what collect prints.
func (r *repo) step(id, says string, flags ...string) gjson.Result {
	r.Helper()
	run := r.with("SAYS="+says).get("run_id", append([]string{"run", id}, flags...)...)
	return gjson.Parse(r.get("@this", "run", "collect", run))
}

// events returns a part of each event of a type, joined by spaces.
func (r *repo) events(id, eventType, path string) string {
	r.Helper()
	var parts []string
	for line := range strings.Lines(r.ok("events", id, "--type", eventType, "--json").stdout) {
		parts = append(parts, gjson.Get(line, path).String())
	}
	return strings.Join(parts, " ")
}
