package workflow_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"owenwork/internal/workflow"
)

func TestPromptSubstitutesOnce(t *testing.T) {
	s := &workflow.Step{
		Name:        "draft",
		MaxAttempts: 7,
		Body:        "${WORKFLOW} ${RUN} ${STEP} ${KEY} <${INDEX}> ${MAX_ATTEMPTS} ${MODIFIER} ${step} $STEP $${STEP}",
	}
	want := "w1 r1 draft ${RUN} <> 7 ${MODIFIER} ${step} $STEP $draft"
	if got := s.Prompt("w1", "r1", "${RUN}"); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestSame(t *testing.T) {
	const base = `
name: w
inputs: [{name: p}, {name: q}]
steps:
  - name: s
    executor: command
    command: make
    consumes: [p, q]
    produces: [a, {name: b, schema: {required: [n]}}]
    spec: {one: 1, two: 2}
    # more
`
	tests := []struct {
		from, to string
		same     bool
	}{
		{"make", "make all", false},
		{"executor: command", "executor: robot", false},
		{"# more", "body: Build.", false},
		{"# more", "model: fast", false},
		{"# more", "workdir: src", false},
		{"# more", "x: {k: v}", false},
		{"two: 2", "two: 3", false},
		{"[p, q]", "[p]", false},
		{"[a, ", "[c, ", false},
		{"[a, ", "[", false},
		{"[n]", "[m]", false},

		{"# more", "maxAttempts: 9\n    parallel: 2\n    reapTtl: 1h\n    cadence: 1m", true},
		{"# more", "labels: [gpu]", true},
		{"# more", "terminal: true", true},
		{"name: b,", "name: b, maxAttempts: 1,", true},
		{"name: b,", "name: b, judges: [{name: j, body: Check.}],", true},
		{"steps:", "steps:\n  - {name: first, produces: [z]}", true},
		{"[p, q]", "[q, p]", true},
		{"one: 1, two: 2", "two: 2, one: 1", true},
	}
	s := parse(t, base).Step("s")
	for _, tt := range tests {
		edited := parse(t, strings.Replace(base, tt.from, tt.to, 1)).Step("s")
		if s.Same(edited) != tt.same || edited.Same(s) != tt.same {
			t.Errorf("after changing %q to %q, Same is not %t", tt.from, tt.to, tt.same)
		}
	}
	if s.Same(nil) {
		t.Error("a step is the same as nil")
	}
}

func TestSameLooksAtHowAStepFires(t *testing.T) {
	const base = `
name: w
inputs: [{name: p}, {name: q}]
steps:
  - {name: list, produces: ["c[]"]}
  - {name: each, consumes: ["c[$i]"], produces: ["c[$i].a"]}
  - {name: s, %s}
`
	const group = "produces: [a, b, d, {group: g, mode: exactlyOne, of: [a, b]}]"
	tests := []struct {
		keys, from, to string
		same           bool
	}{
		{`consumes: ["c[*]"], produces: [o]`, "[*]", "[*].a", false},
		{`consumes: ["c[$i]"], produces: ["c[$i].b"]`, "$i", "$k", true},
		{`produces: ["d[]"]`, "[]", ".sealed", false},
		{"workdirFrom: p.dir, produces: [o]", "dir,", "path,", false},
		{"on: [idle], idleAfter: 1h, produces: [o]", "[idle]", "[idle, allGreen]", false},
		{"on: [idle], idleAfter: 1h, produces: [o]", "1h", "2h", true},
		{"consumes: [p], onCancel: {consumes: []}, produces: [o]", "[]", "[p]", true},
		{group, "exactlyOne", "atLeastOne", false},
		{group, "[a, b]", "[a, d]", false},
		{group, "g, mode: exactlyOne, of: [a, b]", "h, mode: atMostOne, of: [b, a]", true},
		{"calls: one, inputs: {x: p, y: q}, produces: [o]", "one", "two", false},
		{"calls: one, inputs: {x: p, y: q}, produces: [o]", "x: p, y: q", "x: q, y: p", false},
		{"calls: one, inputs: {x: p, y: q}, produces: [o]", "x: p, y: q", "y: q, x: p", true},
	}
	step := func(keys string) *workflow.Step {
		def, err := workflow.ParseWith("w.yaml", fmt.Appendf(nil, base, keys), nil, func(name string) *workflow.Def {
			return parse(t, named(name)+"inputs: [{name: x}, {name: y}]\noutputs: [o]")
		})
		must(t, err)
		return def.Step("s")
	}
	for _, tt := range tests {
		if step(tt.keys).Same(step(strings.ReplaceAll(tt.keys, tt.from, tt.to))) != tt.same {
			t.Errorf("after changing %q to %q in %s, Same is not %t", tt.from, tt.to, tt.keys, tt.same)
		}
	}
}

func TestTimeout(t *testing.T) {
	for spec, want := range map[string]time.Duration{
		``:                    0,
		`null`:                0,
		`{"other":1}`:         0,
		`{"timeout":90}`:      90 * time.Second,
		`{"timeout":1.5}`:     1500 * time.Millisecond,
		`{"timeout":"90"}`:    90 * time.Second,
		`{"timeout":"10m"}`:   10 * time.Minute,
		`{"timeout":"1h30m"}`: 90 * time.Minute,
	} {
		if got, err := workflow.Timeout([]byte(spec)); got != want || err != nil {
			t.Errorf("Timeout(%s) = %v, %v, want %v", spec, got, err, want)
		}
	}
	for _, timeout := range []string{`0`, `-1`, `1e30`, `1e999`, `null`, `true`, `{}`, `""`, `"0s"`, `"-5m"`, `"1d"`, `"1h30"`, `"NaN"`, `"inf"`} {
		if got, err := workflow.Timeout([]byte(`{"timeout":` + timeout + `}`)); err == nil {
			t.Errorf("a timeout of %s was read as %v", timeout, got)
		}
	}
}

func TestNearest(t *testing.T) {
	candidates := []string{"x", "name", "produces", "producer", "maxAttempts"}
	for word, want := range map[string]string{
		"X":            "x",
		"y":            "",
		"":             "",
		"naem":         "name",
		"note":         "",
		"produce":      "produces",
		"producr":      "producer",
		"max_attempts": "maxAttempts",
		"attempt":      "",
	} {
		if got, ok := workflow.Nearest(word, candidates); got != want || ok != (want != "") {
			t.Errorf("Nearest(%q) = %q, %t, want %q", word, got, ok, want)
		}
	}
}
