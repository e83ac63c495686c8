package e2e

import (
	"bytes"
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"owenwork/e2e/rig"
)

type script = testscript.TestScript

// TestScripts runs the scenarios. The README beside them explains their commands.
func TestScripts(t *testing.T) {
	t.Parallel()
	goCache := rig.GoCache(t)
	setup := func(env *testscript.Env) error {
		s := newSandbox(env.T().(testing.TB))
		env.Values[sandboxKey{}] = s
		env.Vars = append(env.Vars, s.env...)
		env.Setenv("EXAMPLES", example(t, ""))
		env.Setenv("GOCACHE", goCache)
		return nil
	}
	rig.Scripts(t, "testdata/scripts", setup, rig.Commands{
		"owenwork": cmdOwenwork,
		"paste":    cmdPaste,
		"ran":      rig.Positive(cmdRan),
		"json":     rig.Positive(cmdJSON),
		"repeat":   rig.Positive(cmdRepeat),
		"nowhere":  rig.Positive(cmdNowhere),
		"mode":     rig.Positive(cmdMode),
		"gitinit":  rig.Positive(cmdGitInit),
		"serve":    rig.Positive(cmdServe),
	})
}

type sandboxKey struct{}

func sandboxOf(ts *script) *sandbox { return ts.Value(sandboxKey{}).(*sandbox) }

func printed(ts *script) string { return ts.ReadFile("stdout") + ts.ReadFile("stderr") }

// execWant is [rig.Exec], and keeps the id of the first instance that the program names.
func execWant(ts *script, want int, program string, args ...string) {
	rig.Exec(ts, want, program, args...)
	if id := regexp.MustCompile(instancePattern).FindString(printed(ts)); id != "" {
		ts.Setenv("ID", id)
		ts.Setenv("PREFIX", id[:10])
	}
}

func cmdOwenwork(ts *script, fails bool, args []string) {
	execWant(ts, rig.ExitCode(fails), "owenwork", args...)
}

func cmdPaste(ts *script, fails bool, args []string) {
	for line := range strings.Lines(printed(ts)) {
		line = strings.TrimSpace(strings.TrimPrefix(line, "To go on:"))
		if (strings.HasPrefix(line, "owenwork ") || strings.HasPrefix(line, "cd ")) && strings.Contains(line, args[0]) {
			ts.Logf("%s", line)
			execWant(ts, rig.ExitCode(fails), "sh", "-c", line)
			return
		}
	}
	ts.Fatalf("no suggested command has %q in it", args[0])
}

func cmdRan(ts *script, want []string) {
	s := sandboxOf(ts)
	if len(want) == 1 && want[0] == "nothing" {
		want = nil
	}
	if got := s.lines("marks"); !sameItems(got, want) {
		ts.Fatalf("these ran: %q", got)
	}
	ts.Check(os.RemoveAll(filepath.Join(s.root, "marks")))
}

func cmdJSON(ts *script, args []string) {
	value := json.RawMessage(ts.ReadFile("stdout"))
	for key := range strings.SplitSeq(args[0], ".") {
		if i, err := strconv.Atoi(key); err == nil {
			var items []json.RawMessage
			ts.Check(json.Unmarshal(value, &items))
			value = items[i]
		} else {
			var fields map[string]json.RawMessage
			ts.Check(json.Unmarshal(value, &fields))
			value = fields[key]
		}
	}
	got := bytes.NewBufferString("absent")
	if value != nil {
		got.Reset()
		ts.Check(json.Compact(got, value))
	}
	if want := args[1]; got.String() != want && got.String() != strconv.Quote(want) {
		ts.Fatalf("%s is %s", args[0], got)
	}
}

func cmdRepeat(ts *script, args []string) {
	count, err := strconv.Atoi(args[2])
	ts.Check(err)
	rig.Replace(ts, []string{args[0], args[1], strings.Repeat(args[1], count)})
}

func cmdNowhere(ts *script, args []string) {
	if strings.Contains(printed(ts), args[0]) {
		ts.Fatalf("it is in the output")
	}
	ts.Check(filepath.WalkDir(ts.MkAbs(".owenwork"), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() && strings.Contains(ts.ReadFile(path), args[0]) {
			ts.Fatalf("it is in %s", path)
		}
		return err
	}))
}

func cmdMode(ts *script, args []string) {
	info, err := os.Stat(ts.MkAbs(args[0]))
	ts.Check(err)
	if got := strconv.FormatUint(uint64(info.Mode().Perm()), 8); got != args[1] {
		ts.Fatalf("its mode is %s", got)
	}
}

func cmdGitInit(ts *script, _ []string) {
	rig.Need(rig.TestOf(ts), "git")
	for _, role := range []string{"AUTHOR", "COMMITTER"} {
		ts.Setenv("GIT_"+role+"_NAME", "Test")
		ts.Setenv("GIT_"+role+"_EMAIL", "test@example.com")
	}
	execWant(ts, 0, "sh", "-c", "git init -q && git config maintenance.auto false && git add -A && git commit -qm first")
}

func cmdServe(ts *script, _ []string) {
	h := sandboxOf(ts).serve()
	ts.Setenv("ORIGIN", h.origin)
	ts.Setenv("SERVED_DB", h.db)
	for _, variable := range h.login {
		name, value, _ := strings.Cut(variable, "=")
		ts.Setenv(name, value)
	}
}
