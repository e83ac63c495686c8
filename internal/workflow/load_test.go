package workflow_test

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"owenwork/internal/workflow"
)

func TestLoad(t *testing.T) {
	if def, err := workflow.Load("testdata/release.yaml"); err != nil || def.Name != "release" {
		t.Errorf("Load = %v, %v", def, err)
	}
	for path, want := range map[string]string{
		"missing.yaml": "missing.yaml: no such file or directory",
		"testdata":     "testdata: this is a directory; name a workflow file in it",
		"/dev/zero":    "/dev/zero: the file is over the limit of 1 MiB; move long scripts and data into files of their own",
	} {
		_, err := workflow.Load(path)
		wantError(t, err, want)
	}
}

func named(name string) string { return strings.Replace(minimal, "name: w", "name: "+name, 1) }

// inDir moves the test to a new directory that holds the files.
func inDir(t testing.TB, files map[string]string) {
	t.Helper()
	t.Chdir(t.TempDir())
	for name, text := range files {
		must(t, os.MkdirAll(filepath.Dir(name), 0o755))
		must(t, os.WriteFile(name, []byte(text), 0o644))
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func load(t testing.TB, path string) *workflow.Def {
	t.Helper()
	def, err := workflow.Load(path)
	must(t, err)
	return def
}

func TestLoadDirFindsWorkflowsByName(t *testing.T) {
	inDir(t, map[string]string{
		"a.yaml":                 named("one"),
		"b.yml":                  named("two"),
		"c/workflow.yaml":        named("three"),
		"workflow.yaml":          named("top-level"),
		".hidden.yaml":           named("hidden"),
		"notes.md":               named("notes"),
		"c/other.yaml":           named("sibling"),
		"c/deeper/workflow.yaml": named("deeper"),
	})
	defs, err := workflow.LoadDir(".")
	if got := slices.Sorted(maps.Keys(defs)); err != nil || !slices.Equal(got, []string{"one", "three", "two"}) {
		t.Errorf("LoadDir = %v, %v", got, err)
	}
}

func TestLoadDirReportsEveryFile(t *testing.T) {
	inDir(t, map[string]string{
		"flows/a.yaml":          "name: w\nsteps: []",
		"flows/b/workflow.yaml": named("w"),
		"flows/c.yaml":          "",
	})
	must(t, os.Symlink("gone.yaml", "flows/d.yaml"))
	_, err := workflow.LoadDir("flows")
	wantError(t, err, `flows/a.yaml:2: steps is empty; add a step
flows/b/workflow.yaml:1: flows/a.yaml also defines a workflow named "w"; rename one of them
flows/c.yaml:1: the file is empty; a workflow needs a name and steps
flows/d.yaml: no such file or directory`)

	_, err = workflow.LoadDir("missing")
	wantError(t, err, "missing: no such file or directory")
}

func TestExamplesLoad(t *testing.T) {
	defs, err := workflow.LoadDir("../../examples")
	if err != nil || len(defs) == 0 {
		t.Errorf("got %d workflows and error %v", len(defs), err)
	}
}

// OWENWORK_CORPUS names a folder whose owenloop-examples has a directory for each of owenloop's versions.
func TestCorpusLoads(t *testing.T) {
	corpus := os.Getenv("OWENWORK_CORPUS")
	if corpus == "" {
		t.Skip("OWENWORK_CORPUS is not set")
	}
	paths, _ := filepath.Glob(filepath.Join(corpus, "owenloop-examples", "*", "*.yaml"))
	if len(paths) == 0 {
		t.Fatal("no examples in", corpus)
	}
	for _, path := range paths {
		defs, err := workflow.LoadDir(filepath.Dir(path))
		must(t, err)
		if def := load(t, path); def.Hash() != defs[def.Name].Hash() || def.Hash() != publish(t, def).Hash() {
			t.Errorf("%s differs by how it is loaded", path)
		}
	}
}

// repeat formats line n times, with the index as argument 1 and the next index as argument 2.
func repeat(line string, n int) string {
	var b strings.Builder
	for i := range n {
		fmt.Fprintf(&b, line, i, i+1)
	}
	return b.String()
}

func nest(depth int, inner string) string {
	return strings.Repeat("[", depth) + inner + strings.Repeat("]", depth)
}

func TestLimits(t *testing.T) {
	const tooDeep = "lists and mappings are nested more than 200 levels deep; flatten them"
	padded := minimal + strings.Repeat("#", 1<<20-len(minimal))
	parse(t, padded)
	parse(t, minimal+"modifiers: "+nest(199, "a"))

	tests := []struct{ name, text, want string }{
		{"size", padded + "#", "w.yaml: the file is over the limit of 1 MiB; move long scripts and data into files of their own"},
		{"one level too deep", minimal + "modifiers: " + nest(200, "a"), "w.yaml:3: " + tooDeep},
		{"brackets", strings.Repeat("[", 1<<20), "w.yaml:1: " + tooDeep},
		{"dashes", strings.Repeat("- ", 1<<19), "w.yaml:1: " + tooDeep},
		{"deep through an alias", "a: &a " + nest(150, "") + "\nb: " + nest(150, "*a"), "w.yaml:2: " + tooDeep},
		{
			"billion laughs",
			"a0: &a0 [ha, ha]\n" + repeat("a%[2]d: &a%[2]d [*a%[1]d, *a%[1]d, *a%[1]d, *a%[1]d]\n", 40),
			"w.yaml:10: with its aliases expanded, the file is over the limit of 1 MiB; repeat less",
		},
		{
			"judges of a large step",
			"name: w\nsteps:\n- name: s\n  x: {k: " + strings.Repeat("v", 300_000) + "}\n  produces:\n  - name: o\n    judges:\n" +
				repeat("    - {name: j%[1]d, body: Check.}\n", 100),
			"w.yaml:10: with what each judge inherits from its producer, the workflow is over the limit of 1 MiB; use fewer judges",
		},
		{
			"outputs", "name: w\nsteps:\n- name: s\n  produces:\n" + repeat("  - o%[1]d\n", 1001),
			"w.yaml:3: this step has 1001 outputs, and the limit is 1000; produce a collection instead",
		},
		{
			"long cycle",
			chain(10_000) + "- {name: last, consumes: [o0], produces: [o10000]}",
			`w.yaml:3: there is a cycle: "o0" needs ` + repeat(`"o%[2]d", which needs `, 8) + `9992 more and then "o0"; remove one of these from consumes`,
		},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			_, err := workflow.Parse("w.yaml", []byte(tt.text))
			wantError(t, err, tt.want)
		})
	}
}

func TestEndlessMistakesAreCutShort(t *testing.T) {
	_, err := workflow.Parse("w.yaml", []byte(minimal+repeat("key%[1]d: 1\n", 5000)))
	list, _ := errors.AsType[workflow.ErrorList](err)
	if len(list) != 1001 {
		t.Fatalf("got %d errors, want 1000 and a note", len(list))
	}
	wantError(t, list[1000], "w.yaml: there are more mistakes; fix these and try again")
}

const header = "name: w\nsteps:\n"

// chain returns n steps, each consuming the output of the next. The last one's input is left to the caller.
func chain(n int) string {
	return header + repeat("- {name: s%[1]d, consumes: [o%[2]d], produces: [o%[1]d]}\n", n)
}

func BenchmarkParse(b *testing.B) {
	const flow = "- {name: s%[1]d, executor: command, command: \"true\", produces: [o%[1]d]}\n"
	const block = "- name: s%[1]d\n  executor: command\n  command: \"true\"\n  produces:\n    - o%[1]d\n"
	for _, bm := range []struct{ name, text string }{
		{"flow-1000", header + repeat(flow, 1000)},
		{"block-1000", header + repeat(block, 1000)},
		{"flow-14000", header + repeat(flow, 14_000)},
		{"chain-10000", chain(10_000) + "inputs: [{name: o10000}]"},
		{"join-5000", header + repeat(flow, 5000) + "- {name: join, produces: [all], consumes: [" + repeat("o%[1]d,", 5000) + "]}"},
	} {
		b.Run(bm.name, func(b *testing.B) {
			b.SetBytes(int64(len(bm.text)))
			for b.Loop() {
				parse(b, bm.text)
			}
		})
	}
}
