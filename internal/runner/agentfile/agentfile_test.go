package agentfile

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"go.yaml.in/yaml/v4"
	"pgregory.net/rapid"

	"owenwork/internal/protocol"
	"owenwork/internal/runner/bundle"
)

func stepWith(bag string) *protocol.BundleStep {
	return &protocol.BundleStep{Name: "draft", Body: new("Write it."), X: json.RawMessage(`{"claude-code":` + bag + `}`)}
}

func TestAStampedFile(t *testing.T) {
	step := stepWith(`{"model":"haiku","maxTurns":9,"background":false,"tools":"Read, Agent(a, b),",
		"mcpServers":{"owenwork":{"command":"mine"},"docs":{"args":["__OWENWORK_ORDER__"],"timeout":10000000}}}`)
	step.Model = "sonnet"
	mount := Mount{Program: "/my bin/owenwork", Origin: "https://hub", Account: "007", Conductor: "cnd_1", Session: "s", StateDir: "/state"}
	file, err := Render("essay", step, Order{Name: "12345678-draft-12345678", ID: "wf/run", Owes: []string{"essay", "notes"}}, mount)
	if err != nil {
		t.Fatal(err)
	}
	head, body, _ := strings.Cut(string(file), "---\n\n")
	if diff := cmp.Diff(`---
name: "12345678-draft-12345678"
description: "Works one order of step draft in workflow essay. Use it only when whats_next names it."
background: false
maxTurns: 9
mcpServers:
- docs:
    args:
    - "wf/run"
    timeout: 10000000
- owenwork:
    alwaysLoad: true
    args: ["hold", "--order", "wf/run", "--origin", "https://hub", "--as", "007", "--session", "s", "--conductor=cnd_1", "--state-dir", "/state", "--mcp"]
    command: "/my bin/owenwork"
    type: "stdio"
model: "sonnet"
tools:
- "Read"
- "Agent(a, b)"
- "mcp__owenwork__get_order"
- "mcp__owenwork__submit"
- "mcp__owenwork__reject"
- "mcp__owenwork__ask"
- "mcp__owenwork__emit"
- "mcp__owenwork__skip"
- "mcp__owenwork__retract"
- "mcp__owenwork__set_alarm"
`, head); diff != "" {
		t.Error(diff)
	}
	if !regexp.MustCompile(`(?s)Call mcp__owenwork__submit .*You owe: "essay", "notes"\..*\n\nWrite it\.\n$`).MatchString(body) {
		t.Errorf("the body is %s", body)
	}
}

func TestNoTextCanChangeTheShapeOfAFile(t *testing.T) {
	pieces := rapid.SampledFrom([]string{"---", "-", "\n", "\r\n", ": ", `"`, `\`, "#", " ", "true", "é", "\x1b", "\u2028", "%s", "<<", "hooks"})
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOf(pieces).Draw(t, "text"), "")
		bag, _ := json.Marshal(map[string]any{"hooks": map[string]any{text: text}})
		file, err := Render(text, stepWith(string(bag)), Order{Name: "n", ID: text, Prompt: text + "."}, Mount{})
		if err != nil {
			t.Fatal(err)
		}
		parts := strings.SplitN(string(file), "---", 3)
		var got struct {
			Hooks   map[string]string
			Tools   []string
			Servers []map[string]struct{ Args []string } `yaml:"mcpServers"`
		}
		err = yaml.Unmarshal([]byte(parts[1]), &got)
		if err != nil || got.Hooks[text] != text || got.Servers[0]["owenwork"].Args[2] != text || got.Tools != nil || !strings.HasSuffix(parts[2], text+".\n") {
			t.Fatalf("read %+v, %v from\n%s", got, err, file)
		}
	})
}

func TestLint(t *testing.T) {
	for bag, want := range map[string]string{
		`{}`: "",
		`{"tools":["Read"],"effort":3,"permissionMode":"manual","skills":[],"mcpServers":["a",{"b":{}}],"hooks":{},"memory":"user"}`: "",
		`null`:                                "error : must be a map, not null",
		`{"name":"x"}`:                        "error name: is reserved",
		`{"tools":[1]}`:                       "error tools: must be a list of strings, or one string with commas, not [1]",
		`{"maxTurns":1.5}`:                    "error maxTurns: must be an integer above 0, not 1.5",
		`{"memory":"all"}`:                    `error memory: must be one of user, project, local, not "all"`,
		`{"hooks":[]}`:                        "error hooks: must be a map",
		`{"disallowedTools":"mcp__owenwork"}`: "error disallowedTools: takes away a tool",
		`{"maxturns":1}`:                      `warning maxturns: is an unknown field, and is passed on as it is; did you mean "maxTurns"?`,
		`{"model":"haiku"}`:                   "warning model: is ignored",
		`{"mcpServers":[{"owenwork":{}}]}`:    `warning mcpServers: the entry "owenwork" is overwritten`,
	} {
		step, got := stepWith(bag), ""
		step.Model = "sonnet"
		for _, f := range Lint(step) {
			got += fmt.Sprintf("%s %s: %s", f.Severity, f.Field, f.Message)
		}
		_, err := template("def", step)
		if !strings.HasPrefix(got, want) || want == "" && got != "" || (err != nil) != strings.HasPrefix(want, "error") {
			t.Errorf("%s: got %q and %v, want %q", bag, got, err, want)
		}
	}
}

func TestAMisspeltBagIsNotStampedWithEveryTool(t *testing.T) {
	for key, refused := range map[string]bool{"claude_code": true, "claudeCode": true, "codex": false} {
		step := stepWith("{}")
		step.X = fmt.Appendf(nil, `{%q: {"tools": "Read"}}`, key)
		if _, err := template("def", step); (err != nil) != refused {
			t.Errorf("%s: got %v", key, err)
		}
	}
}

func TestPrepareCachesNothingThatCouldNotBeStamped(t *testing.T) {
	escaping := stepWith("{}")
	escaping.Name = "../../draft"
	for want, step := range map[string]*protocol.BundleStep{
		"without its body": {Name: "draft"}, "cannot be the name of a file": escaping, "x.claude-code.tools": stepWith(`{"tools":1}`),
	} {
		cache := t.TempDir()
		_, err := Prepare(bundle.Cache(cache), &bundle.Bundle{Def: bundle.Def{Name: "n", Hash: "h", Steps: []protocol.BundleStep{*step}}})
		if made, _ := os.ReadDir(cache); err == nil || !strings.Contains(err.Error(), want) || len(made) > 0 {
			t.Errorf("got %v and made %v, want %q", err, made, want)
		}
	}
}

func TestPrepareCompilesChildren(t *testing.T) {
	child := &bundle.Bundle{ByHash: true, Def: bundle.Def{Name: "child", Hash: "c", Steps: []protocol.BundleStep{*stepWith("{}")}}}
	parent := bundle.Def{Name: "n", Hash: "h", Steps: []protocol.BundleStep{{Name: "sub", Calls: "child"}}, Pins: []protocol.Pin{{Name: "child", Hash: "c"}}}
	got, err := Prepare(bundle.Cache(t.TempDir()), &bundle.Bundle{Def: parent, Children: []*bundle.Bundle{child}})
	if err != nil {
		t.Fatal(err)
	}
	text, err := os.ReadFile(filepath.Join(got.Children[0].Dir, "templates", "draft.md"))
	if err != nil || !strings.Contains(string(text), `"--order", "__OWENWORK_ORDER__"`) || got.Steps[0].Treatment != Skipped {
		t.Errorf("got %+v with %s, %v", got, text, err)
	}
}

func TestANameIsSafeWhateverTheHubSays(t *testing.T) {
	for _, step := range []string{"../../x", "a:b", "", "日本", strings.Repeat("long", 100)} {
		name := Name("https://hub", protocol.RunRef{Workflow: "..", Run: "/"}, step, "../h")
		if !regexp.MustCompile(`^[0-9a-f]{8}-[a-z0-9-]{1,80}-[0-9a-f]{8}$`).MatchString(name) {
			t.Errorf("%q gave %q", step, name)
		}
	}
}

func TestSweepKeepsOpenOrdersAndOtherPeoplesFiles(t *testing.T) {
	dir, now := Dir(t.TempDir()), time.Now()
	put := func(name string, age time.Duration) string {
		if os.WriteFile(dir.path(name), nil, 0o600) != nil || os.Chtimes(dir.path(name), now, now.Add(-age)) != nil {
			t.Fatal("cannot write ", name)
		}
		return name
	}
	open, ended := put("00000000-open-00000000", 2*maxAge), put("00000000-ended-00000000", 0)
	stale, theirs := put("00000000-stale-00000000", maxAge+time.Minute), put("20260101-notes", 2*maxAge)
	var many []string
	for i := range maxFiles {
		many = append(many, put(fmt.Sprintf("%08d-step-00000000", i), time.Duration(i)*time.Second))
	}
	if removed := dir.Sweep([]string{open}, []string{ended}, now) + dir.Sweep(nil, nil, now); removed != 3 {
		t.Errorf("removed %d files", removed)
	}
	for name, want := range map[string]bool{open: true, theirs: true, many[maxFiles-2]: true, ended: false, stale: false, many[maxFiles-1]: false} {
		if dir.Has(name) != want {
			t.Errorf("%s is there: %t", name, !want)
		}
	}
}
