package rig

import (
	"errors"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
)

// A Script is a scenario that is being run.
type Script = testscript.TestScript

// Commands are what a package adds to the language of its scenarios.
type Commands = map[string]func(ts *Script, negated bool, args []string)

// Scripts runs the scenarios in dir. Besides a package's own commands, they have these:
//
//	owenwork ARGS         it exits 0, or after ! exactly 1
//	misuse PROGRAM ARGS   it exits 2 and prints nothing on stdout
//	write FILE TEXT       make a file; escapes such as \n work
//	replace FILE OLD NEW  edit one, with the same escapes
func Scripts(t *testing.T, dir string, setup func(*testscript.Env) error, own Commands) {
	commands := Commands{
		"owenwork": func(ts *Script, fails bool, args []string) { Exec(ts, ExitCode(fails), "owenwork", args...) },
		"misuse":   Positive(misuse),
		"write":    Positive(write),
		"replace":  Positive(Replace),
	}
	maps.Copy(commands, own)
	testscript.Run(t, testscript.Params{
		Dir:                 dir,
		RequireExplicitExec: true,
		Deadline:            time.Now().Add(3 * time.Minute),
		Cmds:                commands,
		Setup: func(env *testscript.Env) error {
			env.Values[testKey{}] = env.T()
			env.Setenv("PATH", Path())
			env.Setenv("GIT_CONFIG_NOSYSTEM", "1")
			env.Setenv("GIT_CEILING_DIRECTORIES", filepath.Dir(env.WorkDir))
			return setup(env)
		},
	})
}

type testKey struct{}

// TestOf returns the test that runs a scenario.
func TestOf(ts *Script) testing.TB { return ts.Value(testKey{}).(testing.TB) }

// Positive makes a command that cannot follow a !.
func Positive(cmd func(*Script, []string)) func(*Script, bool, []string) {
	return func(ts *Script, negated bool, args []string) {
		if negated {
			ts.Fatalf("this command cannot be negated")
		}
		cmd(ts, args)
	}
}

// ExitCode returns what a command should exit with. A ! alone would also accept a crash.
func ExitCode(fails bool) int {
	if fails {
		return 1
	}
	return 0
}

// Exec runs a program, and checks its exit code.
func Exec(ts *Script, want int, program string, args ...string) {
	code, err := 0, ts.Exec(program, args...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		code, err = exit.ExitCode(), nil
	}
	if ts.Check(err); code != want {
		ts.Fatalf("exit code %d, want %d", code, want)
	}
}

func misuse(ts *Script, args []string) {
	if Exec(ts, 2, args[0], args[1:]...); ts.ReadFile("stdout") != "" {
		ts.Fatalf("a usage error wrote to stdout")
	}
}

func write(ts *Script, args []string) {
	ts.Check(os.WriteFile(ts.MkAbs(unescape(ts, args[0])), []byte(unescape(ts, args[1])), 0o600))
}

// Replace is the command replace.
func Replace(ts *Script, args []string) {
	text, old := ts.ReadFile(args[0]), unescape(ts, args[1])
	if !strings.Contains(text, old) {
		ts.Fatalf("%s does not contain %q", args[0], old)
	}
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(strings.ReplaceAll(text, old, unescape(ts, args[2]))), 0o600))
}

func unescape(ts *Script, text string) string {
	text, err := strconv.Unquote(`"` + strings.ReplaceAll(text, `"`, `\"`) + `"`)
	ts.Check(err)
	return text
}
