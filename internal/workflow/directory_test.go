package workflow_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"owenwork/internal/workflow"
)

const site = "testdata/directories/site.txtar"

// publish compiles def as a hub would: from texts, and from the stored forms of what it needs.
func publish(t testing.TB, def *workflow.Def) *workflow.Def {
	t.Helper()
	published := map[string]*workflow.Def{}
	for _, d := range append(def.Needs(), def) {
		compiled, err := workflow.ParseWith("w.yaml", []byte(d.Source()), d.BodyFiles(), func(name string) *workflow.Def { return published[name] })
		must(t, err)
		published[d.Name] = roundTrip(t, compiled)
	}
	return published[def.Name]
}

func needs(def *workflow.Def) string {
	var names []string
	for _, d := range def.Needs() {
		names = append(names, d.Name)
	}
	return strings.Join(names, " ")
}

func caller(name, target string) string {
	return fmt.Sprintf("name: %s\noutputs: [o]\nsteps: [{name: s, calls: %s, produces: [o]}]\n", name, target)
}

func callee(name string) string { return named(name) + "outputs: [o]\n" }

func TestIncludedForm(t *testing.T) {
	want, err := filepath.Abs("testdata/directories/site.json")
	must(t, err)
	inDir(t, filesIn(t, site))
	def := load(t, "site.yaml")
	var indented bytes.Buffer
	must(t, json.Indent(&indented, def.Encode(), "", "  "))
	golden(t, want, append(indented.Bytes(), '\n'))

	for _, def := range []*workflow.Def{def, publish(t, def)} {
		if !def.Step("en.withdraw").Handler || def.Output("en.empty").Group == nil || len(def.Output("en.index").Judges) != 1 {
			t.Error("a handler, a group or a judge is not linked")
		}
		if def.Output("en.page[3]").Step.Name != "en.list" || def.Output("en.page[3].html").Step.Name != "en.render" {
			t.Error("an element or its output has the wrong producer")
		}
		if def.Result() != def.Output("live") {
			t.Errorf("Result() = %v, want the output that the workflow itself declares", def.Result())
		}
	}
	if docs := def.Needs()[1]; docs.Output("index").Step != docs.Step("bind") || roundTrip(t, docs).Hash() != docs.Hash() {
		t.Error("including a workflow changed it")
	}
}

func TestHubCompilesWhatWasLoaded(t *testing.T) {
	inDir(t, filesIn(t, site))
	def := load(t, "site.yaml")
	if got := needs(def); got != "spelling docs" {
		t.Fatalf("Needs() = %s", got)
	}
	want := map[string]string{"text/render.md": "Render ${KEY}.\n", "text/links.md": "Follow every link.\n"}
	if own, included := def.BodyFiles(), def.Needs()[1].BodyFiles(); len(own) > 0 || !maps.Equal(included, want) {
		t.Errorf("BodyFiles() = %q, and %q for the included workflow", own, included)
	}
	if got := publish(t, def); got.Hash() != def.Hash() {
		t.Errorf("got\n%s\nwant\n%s", got.Encode(), def.Encode())
	}

	_, err := workflow.Parse("w.yaml", []byte(header+"- {include: docs, as: d}\n- {name: s, bodyFile: b.md, produces: [o]}"))
	wantError(t, err, `w.yaml:3: no workflow named "docs" has been published; push it first
w.yaml:4: cannot read the body file "b.md": it did not come with the workflow; name a regular file inside this file's directory`)
}

func TestNewVersionCannotCloseACycle(t *testing.T) {
	inDir(t, map[string]string{"a.yaml": callee("a"), "b.yaml": caller("b", "a"), "c.yaml": caller("c", "b")})
	defs, err := workflow.LoadDir(".")
	must(t, err)
	_, err = workflow.ParseWith("a.yaml", []byte(caller("a", "c")), nil, func(name string) *workflow.Def { return roundTrip(t, defs[name]) })
	wantError(t, err, "a.yaml:3: there is a cycle of includes or calls: a -> c -> b -> a; remove one of them")
}

func TestLoadTakesOnlyTheSiblingsThatItNeeds(t *testing.T) {
	inDir(t, map[string]string{
		"main.yaml":         caller("main", "middle"),
		"workflow.yaml":     caller("top", "leaf"),
		"sub/workflow.yaml": caller("middle", "leaf"),
		"own/workflow.yaml": caller("own", "near"),
		"own/near.yaml":     callee("near"),
		"any-name.yml":      callee("leaf"),
		"leaf.yaml":         "[ not YAML",
		"compose.yaml":      "services: {}",
		"main-copy.yaml":    named("main"),
		"twin-1.yaml":       callee("twin"),
		"twin-2.yaml":       callee("twin"),
		"unsure.yaml":       caller("unsure", "twin"),
		"hopeful.yaml":      caller("hopeful", "invalid"),
		"invalid.yaml":      "name: invalid\nsteps: []",
	})
	must(t, syscall.Mkfifo("pipe.yaml", 0o600))
	for path, want := range map[string]string{
		"main.yaml":         "leaf middle",
		"workflow.yaml":     "leaf",
		"sub/workflow.yaml": "leaf",
		"own/workflow.yaml": "near",
	} {
		if got := needs(load(t, path)); got != want {
			t.Errorf("%s needs %s, want %s", path, got, want)
		}
	}
	_, err := workflow.Load("unsure.yaml")
	wantError(t, err, `unsure.yaml:3: twin-1.yaml and twin-2.yaml both define a workflow named "twin"; rename one of them`)
	_, err = workflow.Load("hopeful.yaml")
	wantError(t, err, "invalid.yaml:2: steps is empty; add a step")

	t.Chdir("sub")
	if got := needs(load(t, "workflow.yaml")); got != "leaf" {
		t.Errorf("from its own directory, workflow.yaml needs %s", got)
	}
}

func TestBodyFiles(t *testing.T) {
	const unreadable = `flow/w.yaml:3: cannot read the body file %q: %s; name a regular file inside this file's directory`
	const tooLarge = "flow/w.yaml:3: with its body files, the workflow is over the limit of 1 MiB; shorten them, or have the agent read the long parts itself"
	inDir(t, map[string]string{
		"outside.md":      "Private.",
		"flow/plain.md":   "One.\nTwo.\n",
		"flow/windows.md": "\ufeffOne.\r\nTwo.\r\n",
		"flow/latin.md":   "caf\xe9",
		"flow/wide.md":    "O\x00n\x00e\x00",
		"flow/full.md":    strings.Repeat("a", 1<<20),
		"flow/huge.md":    strings.Repeat("é", 1<<20),
	})
	must(t, os.Symlink("plain.md", "flow/inside.md"))
	must(t, os.Symlink("../outside.md", "flow/escape.md"))
	must(t, os.Symlink("..", "flow/up"))
	must(t, syscall.Mkfifo("flow/pipe.md", 0o600))
	loadWith := func(path string) (*workflow.Def, error) {
		must(t, os.WriteFile("flow/w.yaml", []byte(header+"- {name: s, produces: [o], bodyFile: "+path+"}"), 0o644))
		return workflow.Load("flow/w.yaml")
	}

	want := parse(t, header+`- {name: s, produces: [o], body: "One.\nTwo.\n"}`)
	for _, path := range []string{"plain.md", "windows.md", "inside.md"} {
		def, err := loadWith(path)
		must(t, err)
		if def.Hash() != want.Hash() {
			t.Errorf("%s was read as %q", path, def.Steps[0].Body)
		}
	}
	for path, want := range map[string]string{
		"escape.md":     fmt.Sprintf(unreadable, "escape.md", "path escapes from parent"),
		"up/outside.md": fmt.Sprintf(unreadable, "up/outside.md", "path escapes from parent"),
		"pipe.md":       fmt.Sprintf(unreadable, "pipe.md", "not a regular file"),
		"latin.md":      `flow/w.yaml:3: the body file "latin.md" is not UTF-8 text; save it as UTF-8`,
		"wide.md":       `flow/w.yaml:3: the body file "wide.md" is not UTF-8 text; save it as UTF-8`,
		"full.md":       tooLarge,
		"huge.md":       tooLarge,
	} {
		_, err := loadWith(path)
		wantError(t, err, want)
	}
}

// levels returns the workflows w0 to wN. Each but the last has the steps, in which NEXT names the one after it.
func levels(n int, steps string) map[string]string {
	files := map[string]string{fmt.Sprintf("w%d.yaml", n): callee(fmt.Sprint("w", n))}
	for i := range n {
		files[fmt.Sprintf("w%d.yaml", i)] = fmt.Sprintf("name: w%d\noutputs: [o]\nsteps:\n- {name: s, produces: [o]}\n", i) +
			strings.ReplaceAll(steps, "NEXT", fmt.Sprint("w", i+1))
	}
	return files
}

func TestGrowthIsBounded(t *testing.T) {
	large := map[string]string{"large.yaml": "name: large\nsteps:\n" + repeat("- {name: s%[1]d, produces: [o%[1]d]}\n", 6000)}
	tests := []struct {
		name, steps string
		levels      int
		want        string
	}{
		{
			"includes that double", "- {include: NEXT, as: a}\n- {include: NEXT, as: b}", 40,
			"w28.yaml:6: with its includes expanded, the workflow is over the limit of 1 MiB; include less, or use calls",
		},
		{
			"many that each fit", "- {include: large, as: a}\n- {include: NEXT, as: b}", 500,
			"w21.yaml:5: with its includes expanded, this workflow and those loaded with it have grown by over the limit of 16 MiB; include less, or use calls",
		},
		{
			"prefixes", "- {include: NEXT, as: " + strings.Repeat("a", 100) + "}", 2,
			`w0.yaml:5: with its prefix, the name "` + strings.Repeat("a", 60) + `"... is longer than 200 bytes; shorten it, or the name after as`,
		},
		{
			"calls that double", "- {name: a, calls: NEXT, produces: [a]}\n- {name: b, calls: NEXT, produces: [b]}", 70,
			"w61.yaml:6: with this call and those that it leads to, the workflow would create more than 1000 instances; call less, or map over a collection",
		},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			files := levels(tt.levels, tt.steps)
			maps.Copy(files, large)
			inDir(t, files)
			_, err := workflow.Load("w0.yaml")
			wantError(t, err, tt.want)
		})
	}
}

func TestLongChainOfCallsLoads(t *testing.T) {
	inDir(t, levels(1000, "- {name: a, calls: NEXT, produces: [a]}"))
	if got := len(load(t, "w0.yaml").Needs()); got != 1000 {
		t.Errorf("it needs %d workflows", got)
	}
}

func TestWithConsumes(t *testing.T) {
	inDir(t, filesIn(t, site))
	original := load(t, "docs/workflow.yaml")
	def := original.WithConsumes(map[string][]string{"list": {"style"}, "render": nil, "bind": {"style"}, "nudge": nil})

	if list := def.Step("list"); list.WorkdirFrom != nil || len(def.Consumers("source")) > 0 || !slices.Equal(list.Consumes, []string{"style"}) {
		t.Errorf("list still reads source: %+v", list)
	}
	if bind := def.Step("bind"); bind.Over != nil || bind.WorkdirFrom == nil {
		t.Errorf("bind should stop reducing, and keep the directory of an input that it never consumed: %+v", bind)
	}
	if !def.Step("render").Maps() || def.Step("nudge").Evaluator() {
		t.Error("a map should stay one, and a trigger should go")
	}
	for _, d := range []*workflow.Def{original, def} {
		if out := d.Output("index"); out.Step != d.Step("bind") || len(out.Judges) != 1 || roundTrip(t, d).Hash() != d.Hash() {
			t.Error("the copy and the original are entangled")
		}
	}
}
