// Package upkeep tests the commands that look after a project, on the built binary.
//
// The scenarios in testdata are testscript files, with these commands added:
//
//	owenwork ARGS          it exits 0, or after ! exactly 1
//	misuse ARGS            owenwork exits 2 and prints nothing on stdout
//	capture NAME REGEXP    set $NAME to the first match in stdout
//	replace FILE OLD NEW   edit a file; \n is a line break
//	fits KIND GLOB         there are such files, and they fit the bundled schema of that kind
//	commit                 commit everything, to a new repository if there is none
//	corpus                 copy Ox-Agent's own project here from $OWENWORK_CORPUS, or skip
package upkeep

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"owenwork/e2e/rig"
	"owenwork/internal/workloop/assets"
	"owenwork/internal/workloop/project"
)

type script = testscript.TestScript

func TestScripts(t *testing.T) {
	bin := build(t)
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata",
		RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Values[testKey{}] = env.T()
			env.Setenv("PATH", bin+string(filepath.ListSeparator)+env.Getenv("PATH"))
			env.Setenv("HOME", env.Getenv("TMPDIR"))
			env.Setenv("GIT_CONFIG_NOSYSTEM", "1")
			env.Setenv("GIT_ALLOW_PROTOCOL", "file")
			env.Setenv("GIT_CEILING_DIRECTORIES", filepath.Dir(env.WorkDir))
			home := env.Getenv("HOME")
			return errors.Join(
				os.WriteFile(filepath.Join(home, ".gitconfig"), []byte(gitConfig), 0o666),
				os.WriteFile(filepath.Join(home, ".gitignore"), []byte(filepath.Base(home)), 0o666))
		},
		Cmds: map[string]func(*script, bool, []string){
			"owenwork": cmdOwenwork,
			"misuse":   cmdMisuse,
			"capture":  cmdCapture,
			"replace":  cmdReplace,
			"fits":     cmdFits,
			"commit":   cmdCommit,
			"corpus":   cmdCorpus,
		},
	})
}

const gitConfig = `[user]
name = Test
email = test@example.com
[core]
excludesFile = ~/.gitignore
[init]
defaultBranch = main
[maintenance]
auto = false
`

// build returns a directory with the binary in it, and a link to it named ox-agent.
func build(t *testing.T) string {
	t.Helper()
	rig.DependOnSources()
	bin := t.TempDir()
	if err := rig.Build(bin); err != nil {
		t.Fatal(err)
	}
	if err := os.Symlink("owenwork", filepath.Join(bin, "ox-agent")); err != nil {
		t.Fatal(err)
	}
	return bin
}

type testKey struct{}

func skip(ts *script, why string) { ts.Value(testKey{}).(testscript.T).Skip(why) }

func wantExit(ts *script, want int, args []string) {
	code, err := 0, ts.Exec("owenwork", args...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		code, err = exit.ExitCode(), nil
	}
	if ts.Check(err); code != want {
		ts.Fatalf("exit code %d, want %d", code, want)
	}
}

func cmdOwenwork(ts *script, fails bool, args []string) {
	if fails {
		wantExit(ts, 1, args)
	} else {
		wantExit(ts, 0, args)
	}
}

func cmdMisuse(ts *script, _ bool, args []string) {
	if wantExit(ts, 2, args); ts.ReadFile("stdout") != "" {
		ts.Fatalf("a usage error wrote to stdout")
	}
}

func cmdCapture(ts *script, _ bool, args []string) {
	match := regexp.MustCompile(args[1]).FindString(ts.ReadFile("stdout"))
	if match == "" {
		ts.Fatalf("no match in stdout")
	}
	ts.Setenv(args[0], match)
}

func cmdReplace(ts *script, _ bool, args []string) {
	unescape := strings.NewReplacer(`\n`, "\n").Replace
	text, old := ts.ReadFile(args[0]), unescape(args[1])
	if !strings.Contains(text, old) {
		ts.Fatalf("%s does not contain %q", args[0], old)
	}
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(strings.ReplaceAll(text, old, unescape(args[2]))), 0o666))
}

func cmdFits(ts *script, _ bool, args []string) {
	names, err := filepath.Glob(ts.MkAbs(args[1]))
	if ts.Check(err); len(names) == 0 {
		ts.Fatalf("there is no such file")
	}
	for _, name := range names {
		doc, err := project.DecodeYAML(name, []byte(ts.ReadFile(name)), new(any))
		ts.Check(err)
		ts.Check(errors.Join(doc.Check(assets.Schema(args[0]))...))
	}
}

func cmdCommit(ts *script, _ bool, _ []string) {
	if _, err := exec.LookPath("git"); err != nil && os.Getenv("CI") != "true" {
		skip(ts, "git is not installed")
	}
	ts.Check(ts.Exec("sh", "-c", "git init -q && git add -A && git commit -qm change"))
}

func cmdCorpus(ts *script, _ bool, _ []string) {
	corpus := os.Getenv("OWENWORK_CORPUS")
	if corpus == "" {
		skip(ts, "OWENWORK_CORPUS is not set")
	}
	ts.Setenv("CORPUS", filepath.Join(corpus, "ox-agent-repo"))
	ts.Check(os.CopyFS(ts.MkAbs(".ox-agent"), os.DirFS(filepath.Join(ts.Getenv("CORPUS"), "dot-ox-agent"))))
}
