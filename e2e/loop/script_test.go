package loop

import (
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/tidwall/gjson"

	"owenwork/e2e/rig"
)

func TestScripts(t *testing.T) {
	t.Parallel()
	rig.Need(t, "git")
	setup := func(env *testscript.Env) error {
		env.Vars = append(env.Vars, environ(env.WorkDir)...)
		return nil
	}
	rig.Scripts(t, "testdata", setup, rig.Commands{
		// keep NAME PATH sets a variable to a part of the JSON on stdout.
		"keep": func(ts *rig.Script, _ bool, args []string) {
			value := gjson.Get(ts.ReadFile("stdout"), args[1])
			if !value.Exists() {
				ts.Fatalf("stdout has no %s", args[1])
			}
			ts.Setenv(args[0], value.String())
		},
		// step ITEM SKILL ANSWER runs and collects the item's next skill, which must be SKILL.
		"step": func(ts *rig.Script, _ bool, args []string) {
			ts.Setenv("SAYS", args[2])
			ts.Check(ts.Exec("owenwork", "run", args[0], "--json"))
			run := gjson.Parse(ts.ReadFile("stdout"))
			if skill := run.Get("skill").Str; skill != "ox-agent/"+args[1] {
				ts.Fatalf("ran %s", skill)
			}
			ts.Setenv("PACKET", run.Get("packet").Str)
			ts.Check(ts.Exec("owenwork", "run", "collect", run.Get("run_id").Str, "--json"))
		},
	})
}
