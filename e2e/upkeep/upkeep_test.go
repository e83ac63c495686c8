// Package upkeep tests the commands that look after a project, on the built binary.
//
// The scenarios in testdata are testscript files, with the commands of [rig.Scripts] and these:
//
//	capture NAME REGEXP    set $NAME to the first match in stdout
//	fits KIND GLOB         there are such files, and they fit the bundled schema of that kind
//	commit                 commit everything, to a new repository if there is none
//	corpus                 copy Ox-Agent's own project here from $OWENWORK_CORPUS, or skip
package upkeep

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"owenwork/e2e/rig"
	"owenwork/internal/workloop/assets"
	"owenwork/internal/workloop/project"
)

type script = testscript.TestScript

func TestMain(m *testing.M) { rig.Main(m) }

func TestScripts(t *testing.T) {
	alias := t.TempDir()
	rig.Check(t, os.Symlink(rig.Binary(), filepath.Join(alias, "ox-agent")))
	setup := func(env *testscript.Env) error {
		home := env.Getenv("TMPDIR")
		env.Setenv("HOME", home)
		env.Setenv("PATH", alias+string(os.PathListSeparator)+rig.Path())
		env.Setenv("GIT_ALLOW_PROTOCOL", "file")
		return errors.Join(
			os.WriteFile(filepath.Join(home, ".gitconfig"), []byte(gitConfig), 0o666),
			os.WriteFile(filepath.Join(home, ".gitignore"), []byte(filepath.Base(home)), 0o666))
	}
	rig.Scripts(t, "testdata", setup, rig.Commands{
		"capture": rig.Positive(cmdCapture),
		"fits":    rig.Positive(cmdFits),
		"commit":  rig.Positive(cmdCommit),
		"corpus":  rig.Positive(cmdCorpus),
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

func cmdCapture(ts *script, args []string) {
	match := regexp.MustCompile(args[1]).FindString(ts.ReadFile("stdout"))
	if match == "" {
		ts.Fatalf("no match in stdout")
	}
	ts.Setenv(args[0], match)
}

func cmdFits(ts *script, args []string) {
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

func cmdCommit(ts *script, _ []string) {
	rig.Need(rig.TestOf(ts), "git")
	ts.Check(ts.Exec("sh", "-c", "git init -q && git add -A && git commit -qm change"))
}

func cmdCorpus(ts *script, _ []string) {
	corpus := os.Getenv("OWENWORK_CORPUS")
	if corpus == "" {
		rig.TestOf(ts).Skip("OWENWORK_CORPUS is not set")
	}
	ts.Setenv("CORPUS", filepath.Join(corpus, "ox-agent-repo"))
	ts.Check(os.CopyFS(ts.MkAbs(".ox-agent"), os.DirFS(filepath.Join(ts.Getenv("CORPUS"), "dot-ox-agent"))))
}
