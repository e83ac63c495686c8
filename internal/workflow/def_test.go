package workflow_test

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"owenwork/internal/workflow"
)

const minimal = "name: w\nsteps: [{name: s, produces: [o]}]\n"

func parse(t testing.TB, text string) *workflow.Def {
	t.Helper()
	def, err := workflow.Parse("w.yaml", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return def
}

func roundTrip(t testing.TB, def *workflow.Def) *workflow.Def {
	t.Helper()
	decoded, err := workflow.Decode(def.Encode())
	if err != nil {
		t.Fatal(err)
	}
	return decoded
}

func names(steps []*workflow.Step) (names []string) {
	for _, s := range steps {
		names = append(names, s.Name)
	}
	return names
}

// Hubs store this form and compare its hash, so a change to it shows as drift in every instance.
func TestCompiledForm(t *testing.T) {
	def := parse(t, readFile(t, "testdata/release.yaml"))
	var indented bytes.Buffer
	if err := json.Indent(&indented, def.Encode(), "", "  "); err != nil {
		t.Fatal(err)
	}
	golden(t, "testdata/release.json", append(indented.Bytes(), '\n'))

	if want := fmt.Sprintf("%x", sha256.Sum256(def.Encode()))[:16]; def.Hash() != want {
		t.Errorf("Hash() = %s, want %s", def.Hash(), want)
	}
}

func TestIndexesSurviveStorage(t *testing.T) {
	parsed := parse(t, readFile(t, "testdata/release.yaml"))
	for _, def := range []*workflow.Def{parsed, roundTrip(t, parsed)} {
		judges := []string{"write.changelog.judges.tone", "write.changelog.judges.links"}
		out := def.Output("changelog")
		if out.Step != def.Step("write") || !slices.Equal(names(out.Judges), judges) {
			t.Errorf("changelog is built by %s and judged by %v", out.Step.Name, names(out.Judges))
		}
		if got := names(def.Consumers("changelog")); !slices.Equal(got, append(judges, "test", "ship")) {
			t.Errorf("consumers of changelog = %v", got)
		}
		for i, s := range def.Steps {
			if s.Index != i || !s.Same(parsed.Steps[i]) {
				t.Errorf("step %d, %s, has index %d or has changed", i, s.Name, s.Index)
			}
		}
		if def.Input("version").Schema.Validate([]byte(`{}`)) == nil {
			t.Error("the schema of version accepts anything")
		}
		if def.Hash() != parsed.Hash() {
			t.Errorf("Hash() = %s, want %s", def.Hash(), parsed.Hash())
		}
	}
}

func TestDecodeRefusesDamage(t *testing.T) {
	for _, data := range []string{
		``,
		`null`,
		`{"steps":[null]}`,
		`{"steps":[{"produces":[null]}]}`,
		`{"inputs":[null],"steps":[{}]}`,
		`{"steps":[{"judge":{"path":"missing"}}]}`,
		`{"steps":[{"groups":[null]}]}`,
		`{"steps":[{"groups":[{"of":["missing"]}]}]}`,
		`{"steps":[{"effect":{"handler":"missing"}}]}`,
		`{"steps":[{"over":{"collection":"missing"}}]}`,
		`{"steps":[{"call":{"def":"w"}}]}`,
		`{"steps":[{}],"outputs":["missing"]}`,
		`{"steps":[{}],"includedOutputs":-1}`,
		`{"steps":[{"fromTheFuture":true}]}`,
	} {
		if _, err := workflow.Decode([]byte(data)); err == nil {
			t.Errorf("Decode(%s) succeeded", data)
		}
	}
}

func TestHashIgnoresHowTheFileWasSaved(t *testing.T) {
	clean := readFile(t, "testdata/release.yaml")
	for name, text := range map[string]string{
		"CRLF":              strings.ReplaceAll(clean, "\n", "\r\n"),
		"CR":                strings.ReplaceAll(clean, "\n", "\r"),
		"byte order mark":   "\ufeff" + clean,
		"trailing spaces":   strings.NewReplacer("]\n", "] \t\r\n", ":\n", ":  \n").Replace(clean),
		"blank lines":       "\n\n" + strings.ReplaceAll(clean, "\n  - name", "\n\n\n  - name") + "\n\n",
		"document markers":  "%YAML 1.2\n---\n" + clean + "...\n---\n",
		"newer spellings":   strings.NewReplacer("worker", "executor", "labels", "capabilities").Replace(clean),
		"order of a schema": strings.Replace(clean, "type: object, required: [tag]", "required: [tag], type: object", 1),
	} {
		t.Run(name, func(t *testing.T) {
			if got, want := parse(t, text), parse(t, clean); got.Hash() != want.Hash() {
				t.Errorf("got\n%s\nwant\n%s", got.Encode(), want.Encode())
			}
		})
	}
	if got := parse(t, minimal+"title: |\r\n  -- \r\n  kept\r\n").Title; got != "-- \nkept\n" {
		t.Errorf("title = %q, want the space at the end of its first line kept", got)
	}
	if got := parse(t, minimal+"title: |\n  No final newline").Title; got != "No final newline\n" {
		t.Errorf("title = %q", got)
	}
}

func TestScalarsFollowTheCoreSchema(t *testing.T) {
	for yaml, want := range map[string]string{
		"[yes, no, on, off, y, tRUE]":            `["yes","no","on","off","y","tRUE"]`,
		"[true, True, FALSE]":                    `[true,true,false]`,
		"[~, null, NULL, {k: }]":                 `[null,null,null,{"k":null}]`,
		"[0o17, 0x1F, 017, +5, -0, 00]":          `[15,31,17,5,-0,0]`,
		"[1e3, 1.50, .5, 5., -1.E-2]":            `[1e3,1.50,0.5,5,-1e-2]`,
		"123456789012345678901234567890":         `123456789012345678901234567890`,
		"[1_000, 0b1, 1:30, -0x1, 1.2.3, .]":     `["1_000","0b1","1:30","-0x1","1.2.3","."]`,
		"[2026-01-02, 2026-01-02T03:04:05Z]":     `["2026-01-02","2026-01-02T03:04:05Z"]`,
		`["1", 'true', !!str 1, !!int 1, ""]`:    `["1","true","1",1,""]`,
		"{1: a, true: b}":                        `{"1":"a","true":"b"}`,
		"[&a {k: [1]}, *a, &s text, {*s : *s} ]": `[{"k":[1]},{"k":[1]},"text",{"text":"text"}]`,
	} {
		if got := string(parse(t, minimal+"x:\n  v: "+yaml).X); got != `{"v":`+want+`}` {
			t.Errorf("%s became %s, want %s", yaml, got, want)
		}
	}
}

func TestMaxRunsIsTheLeastExplicitMaxAttempts(t *testing.T) {
	for keys, want := range map[string]int{
		"produces: [o]":                                              1,
		"produces: [o], maxAttempts: 3":                              3,
		"produces: [o], maxAttempts: 0":                              1,
		"produces: [p, {name: o, maxAttempts: 7}]":                   7,
		"produces: [{name: o, maxAttempts: 7}], maxAttempts: 4":      4,
		"produces: [p, {name: o, maxAttempts: 2}], maxAttempts: 1e1": 2,
	} {
		if got := parse(t, "name: w\nsteps: [{name: s, "+keys+"}]").Step("s").MaxRuns; got != want {
			t.Errorf("%s: MaxRuns = %d, want %d", keys, got, want)
		}
	}
}

func TestJudgeDoesNotInheritOnFailure(t *testing.T) {
	def := parse(t, `
name: w
steps:
  - {name: s, executor: command, command: make, x: {owenwork: {onFailure: continue}},
     produces: [{name: o, judges: [{name: j, executor: command, command: lint}]}]}`)
	if step, judge := def.Steps[0].OnFailure, def.Steps[1].OnFailure; step != workflow.Continue || judge != "" {
		t.Errorf("OnFailure is %q for the step and %q for its judge", step, judge)
	}
}

func TestUnknownRoutingFailsClosed(t *testing.T) {
	for routing, want := range map[string]bool{"proxy": false, "conductor": true, "Proxy": true, "null": true, "[proxy]": true} {
		text := "name: w\nsteps: [{name: s, executor: command, command: make, x: {owenwork: {routing: " + routing + "}}}]"
		defs, err := workflow.LoadDirLenient(fstest.MapFS{"w.yaml": {Data: []byte(text)}})
		if err != nil {
			t.Fatal(err)
		}
		if got := defs["w"].Step("s").Conducted; got != want {
			t.Errorf("routing %s: Conducted = %t, want %t", routing, got, want)
		}
	}
}

func TestListedExecutorIsNoMisspelling(t *testing.T) {
	parse(t, "name: w\nexecutors: [agents]\nsteps: [{name: s, produces: [o], executor: agents, spec: {timeout: never}}]")
}
