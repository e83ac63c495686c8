package engine_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"owenwork/internal/engine"
	"owenwork/internal/workflow"
)

// These cover what the traces cannot: where owenloop's engine is at fault, and what it lacks.

var noon = time.Date(2030, 1, 7, 12, 0, 0, 0, time.UTC)

func parse(t *testing.T, yaml string) *workflow.Def {
	t.Helper()
	def, err := workflow.Parse("test.yaml", []byte("name: test\n"+yaml))
	if err != nil {
		t.Fatal(err)
	}
	return def
}

// running returns an instance on which every step that can fire has a run named after it.
func running(t *testing.T, yaml string) *engine.Instance {
	t.Helper()
	in, err := engine.New(parse(t, yaml), nil, engine.Options{}, noon)
	if err != nil {
		t.Fatal(err)
	}
	claimAll(in)
	return in
}

func claimAll(in *engine.Instance) {
	for _, step := range in.Def().Steps {
		for firing := range in.Firings(step) {
			in.Claim(firing, step.Name, noon)
		}
	}
}

func commit(t *testing.T, in *engine.Instance, run, path, value string, want engine.Verdict) {
	t.Helper()
	if result, err := in.Commit(run, path, []byte(value), false, noon); err != nil || result.Verdict != want {
		t.Fatalf("commit of %s: %v, %v; want %s", path, result, err, want)
	}
}

func wantStates(t *testing.T, in *engine.Instance, want string) {
	t.Helper()
	var states []string
	for _, a := range in.Artifacts() {
		states = append(states, fmt.Sprintf("%s:%s@%d", a.Path, a.State, a.Version))
	}
	if got := strings.Join(states, " "); got != want {
		t.Fatalf("got  %s\nwant %s", got, want)
	}
}

func wantError(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got %v, want %v", err, want)
	}
}

func TestOnlyItsProducerBuildsAnArtifact(t *testing.T) {
	in := running(t, "inputs: [{name: in}]\nsteps: [{name: a, produces: [x]}, {name: b, produces: [y]}]")
	for _, path := range []string{"y", "in"} {
		_, err := in.Commit("a", path, []byte(`{}`), false, noon)
		wantError(t, err, engine.ErrForbidden)
	}
	wantError(t, in.Provide("y", []byte(`{}`), noon), engine.ErrForbidden)
	wantStates(t, in, "in:green@1 x:owed@0 y:owed@0")
}

func TestABadSecondCommitLeavesAGreenArtifactGreen(t *testing.T) {
	in := running(t, "inputs: [{name: in}]\nsteps: [{name: a, terminal: true, consumes: [in], produces: [{name: x, schema: {required: [n]}}]}]")
	commit(t, in, "a", "x", `{"n":1}`, engine.Greened)
	commit(t, in, "a", "x", `{}`, engine.SchemaRejected)
	wantError(t, in.Provide("in", []byte(`{}`), noon), nil)
	commit(t, in, "a", "x", `{"n":2}`, engine.BornRejected)
	wantStates(t, in, "in:green@2 x:green@1")
}

func TestAnOpenRunCannotCommitOverAStall(t *testing.T) {
	in := running(t, "steps: [{name: a, maxSchemaFailures: 1, produces: [{name: x, schema: {required: [n]}}]}]")
	commit(t, in, "a", "x", `{}`, engine.SchemaRejected)
	_, err := in.Commit("a", "x", []byte(`{"n":1}`), false, noon)
	wantError(t, err, engine.ErrState)
}

func TestAClosedRunKeepsItsOutcome(t *testing.T) {
	in := running(t, "steps: [{name: a, produces: [x]}]")
	wantError(t, in.Close("a", engine.Failed, noon), nil)
	wantError(t, in.Close("a", engine.OK, noon), engine.ErrState)
	if got := in.Runs()[0].Outcome; got != engine.Failed {
		t.Errorf("outcome = %s", got)
	}
}

func TestTheDailyCapRenewsAtMidnightUTCInAnyZone(t *testing.T) {
	in := running(t, "steps: [{name: a, maxRunsPerDay: 1, produces: [x]}]")
	wantError(t, in.Close("a", engine.Failed, noon), nil)
	firing, _ := in.Next(in.Def().Step("a"))
	why, until := in.Gate(firing, noon.In(time.FixedZone("west", -8*3600)))
	if why != engine.DailyBudget || !until.Equal(noon.Add(12*time.Hour)) {
		t.Errorf("deferred as %q until %v", why, until.UTC())
	}
}

func TestTidyLetsAnAdoptedInstanceFinish(t *testing.T) {
	in := running(t, "steps: [{name: a, produces: [{name: x, judges: [{name: j, body: Check.}]}]}, {name: b, consumes: [x], produces: [y, z]}]")
	commit(t, in, "a", "x", `{}`, engine.AwaitsJudges)
	in.Adopt(parse(t, "inputs: [{name: new}, {name: z}]\nsteps: [{name: renamed, produces: [x]}]"), noon)
	wantStates(t, in, "x:submitted@1 y:owed@0 z:owed@0")
	in.Tidy(noon)
	wantStates(t, in, "new:green@1 x:green@1 z:green@1")
	if producer := in.Artifact("x").Producer; !in.Done() || producer != "renamed" {
		t.Errorf("done = %v, and x is built by %s", in.Done(), producer)
	}
}

func TestAnOperationTouchesOnlyWhatItChanges(t *testing.T) {
	yaml := "steps:\n- {name: s0, produces: [o0]}\n"
	for i := 1; i < 2000; i++ {
		yaml += fmt.Sprintf("- {name: s%d, consumes: [o%d], produces: [o%[1]d]}\n", i, i-1)
	}
	in := running(t, yaml)
	in.TakeChanges()
	in.TakeAffected()
	commit(t, in, "s0", "o0", `{}`, engine.Greened)
	if changed, affected := len(in.TakeChanges().Artifacts), fmt.Sprint(in.TakeAffected()); changed != 1 || affected != "[{s0 } {s1 }]" {
		t.Errorf("%d artifacts changed, and the affected tasks are %s", changed, affected)
	}
}

// mapping returns an instance whose step "each" has n elements to map.
func mapping(t *testing.T, n int) (*engine.Instance, *workflow.Step) {
	t.Helper()
	in := running(t, `steps: [{name: list, produces: ["c[]"]}, {name: each, consumes: ["c[$i]"], produces: ["c[$i].a"]}, {name: sum, consumes: ["c[*].a"], produces: [total]}]`)
	_, err := in.Emit("list", slices.Repeat([]json.RawMessage{[]byte(`{}`)}, n), noon)
	wantError(t, err, nil)
	return in, in.Def().Step("each")
}

func TestAMapHasNoDailyCapAndAnElementChangesOnlyItself(t *testing.T) {
	in, each := mapping(t, 1500)
	for firing := range in.Unleased(each) {
		if why, _ := in.Gate(firing, noon); why != "" {
			t.Fatalf("%s is deferred as %s", firing.Key, why)
		}
		in.TakeChanges()
		commit(t, in, in.Claim(firing, firing.Key, noon).ID, firing.Outputs[0], `{}`, engine.Greened)
		wantError(t, in.Close(firing.Key, engine.OK, noon), nil)
		if changed := len(in.TakeChanges().Artifacts); changed != 1 {
			t.Fatalf("%s changed %d artifacts", firing.Key, changed)
		}
	}
}

func TestPostponedElementsArePassedOverUntilTheirTime(t *testing.T) {
	in, each := mapping(t, 4)
	firings := slices.Collect(in.Unleased(each))
	for i, firing := range firings[:3] {
		in.Postpone(firing, noon.Add(time.Duration(3-i)*time.Minute))
	}
	for after, want := range []string{"c[3] c[2]", "c[2] c[3] c[1]", "c[1] c[2] c[3] c[0]"} {
		var keys []string
		for firing := range in.Prompt(each, noon.Add(time.Duration(after)*time.Minute)) {
			keys = append(keys, firing.Key)
		}
		if got := strings.Join(keys, " "); got != want {
			t.Errorf("after %d minutes: %s, want %s", after, got, want)
		}
	}
}
