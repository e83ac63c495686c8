package e2e

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
)

type script = testscript.TestScript

// TestScripts runs the scenarios. The README beside them explains their commands.
func TestScripts(t *testing.T) {
	t.Parallel()
	// With an empty cache, the Go example would compile the standard library.
	goCache, err := exec.Command("go", "env", "GOCACHE").Output()
	check(t, err)
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata/scripts",
		RequireExplicitExec: true,
		Deadline:            time.Now().Add(4 * patience),
		Setup: func(env *testscript.Env) error {
			s := newSandbox(env.T().(testing.TB))
			env.Values[sandboxKey{}] = s
			env.Vars = append(env.Vars, s.env...)
			env.Setenv("EXAMPLES", example(t, ""))
			env.Setenv("GOCACHE", strings.TrimSpace(string(goCache)))
			env.Setenv("GIT_CEILING_DIRECTORIES", filepath.Dir(env.WorkDir))
			return nil
		},
		Cmds: map[string]func(*script, bool, []string){
			"owenwork": cmdOwenwork,
			"paste":    cmdPaste,
			"misuse":   positive(cmdMisuse),
			"ran":      positive(cmdRan),
			"json":     positive(cmdJSON),
			"replace":  positive(cmdReplace),
			"write":    positive(cmdWrite),
			"repeat":   positive(cmdRepeat),
			"nowhere":  positive(cmdNowhere),
			"mode":     positive(cmdMode),
			"gitinit":  positive(cmdGitInit),
			"serve":    positive(cmdServe),
		},
	})
}

type sandboxKey struct{}

func sandboxOf(ts *script) *sandbox { return ts.Value(sandboxKey{}).(*sandbox) }

func positive(cmd func(*script, []string)) func(*script, bool, []string) {
	return func(ts *script, negated bool, args []string) {
		if negated {
			ts.Fatalf("this command cannot be negated")
		}
		cmd(ts, args)
	}
}

func printed(ts *script) string { return ts.ReadFile("stdout") + ts.ReadFile("stderr") }

func execWant(ts *script, want int, program string, args ...string) {
	code, err := 0, ts.Exec(program, args...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		code, err = exit.ExitCode(), nil
	}
	if ts.Check(err); code != want {
		ts.Fatalf("exit code %d, want %d", code, want)
	}
	if id := regexp.MustCompile(instancePattern).FindString(printed(ts)); id != "" {
		ts.Setenv("ID", id)
		ts.Setenv("PREFIX", id[:10])
	}
}

func exitCode(fails bool) int {
	if fails {
		return 1
	}
	return 0
}

func cmdOwenwork(ts *script, fails bool, args []string) {
	execWant(ts, exitCode(fails), "owenwork", args...)
}

func cmdMisuse(ts *script, args []string) {
	if execWant(ts, 2, args[0], args[1:]...); ts.ReadFile("stdout") != "" {
		ts.Fatalf("a usage error wrote to stdout")
	}
}

func cmdPaste(ts *script, fails bool, args []string) {
	for line := range strings.Lines(printed(ts)) {
		line = strings.TrimSpace(strings.TrimPrefix(line, "To go on:"))
		if (strings.HasPrefix(line, "owenwork ") || strings.HasPrefix(line, "cd ")) && strings.Contains(line, args[0]) {
			ts.Logf("%s", line)
			execWant(ts, exitCode(fails), "sh", "-c", line)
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

func unescape(ts *script, text string) string {
	text, err := strconv.Unquote(`"` + strings.ReplaceAll(text, `"`, `\"`) + `"`)
	ts.Check(err)
	return text
}

func cmdReplace(ts *script, args []string) {
	text, old := ts.ReadFile(args[0]), unescape(ts, args[1])
	if !strings.Contains(text, old) {
		ts.Fatalf("%s does not contain %q", args[0], old)
	}
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(strings.ReplaceAll(text, old, unescape(ts, args[2]))), 0o600))
}

func cmdWrite(ts *script, args []string) {
	ts.Check(os.WriteFile(ts.MkAbs(unescape(ts, args[0])), []byte(unescape(ts, args[1])), 0o600))
}

func cmdRepeat(ts *script, args []string) {
	count, err := strconv.Atoi(args[2])
	ts.Check(err)
	cmdReplace(ts, []string{args[0], args[1], strings.Repeat(args[1], count)})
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
	if _, err := exec.LookPath("git"); err != nil && os.Getenv("CI") != "true" {
		sandboxOf(ts).t.Skip("git is not installed")
	}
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
