package workflow_test

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"owenwork/internal/workflow"
)

// FuzzParse checks that any input is either refused with places that exist, or
// compiles to a definition that survives storage.
func FuzzParse(f *testing.F) {
	f.Add(readFile(f, "testdata/release.yaml"))
	archives, _ := filepath.Glob("testdata/*.txtar")
	for _, path := range archives {
		for _, file := range workflowsIn(f, path) {
			f.Add(string(file.Data))
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		lenient, _ := workflow.LoadDirLenient(fstest.MapFS{"w.yaml": {Data: []byte(text)}})
		def, err := workflow.Parse("w.yaml", []byte(text))
		if err == nil {
			if roundTrip(t, def).Hash() != def.Hash() || lenient[def.Name].Hash() != def.Hash() {
				t.Fatalf("the hash is not stable: %s", def.Encode())
			}
			return
		}
		list, _ := errors.AsType[workflow.ErrorList](err)
		if len(list) == 0 {
			t.Fatalf("the error is not a list of mistakes: %v", err)
		}
		lines := 1 + strings.Count(text, "\n") + strings.Count(text, "\r")
		for _, e := range list {
			if e.Line > lines || strings.Contains(e.Message, "\n") {
				t.Fatalf("malformed error: %q", e)
			}
		}
	})
}

// FuzzDirectory checks that several files are either refused under their own
// names, or compile to what a hub would make of them. In the input, each file
// is a form feed, a line with its name, and its text.
func FuzzDirectory(f *testing.F) {
	archives, _ := filepath.Glob("testdata/directories/*.txtar")
	for _, path := range archives {
		var archive strings.Builder
		for _, file := range workflowsIn(f, path) {
			fmt.Fprintf(&archive, "\f%s\n%s", file.Name, file.Data)
		}
		f.Add(archive.String())
	}
	f.Fuzz(func(t *testing.T, archive string) {
		dir := fstest.MapFS{}
		for file := range strings.SplitSeq(archive, "\f") {
			if name, text, _ := strings.Cut(file, "\n"); fs.ValidPath(name) && name != "." {
				dir[name] = &fstest.MapFile{Data: []byte(text)}
			}
		}
		defs, err := workflow.LoadDirLenient(dir)
		list, _ := errors.AsType[workflow.ErrorList](err)
		if err != nil && len(list) == 0 {
			t.Fatalf("the error is not a list of mistakes: %v", err)
		}
		for _, e := range list {
			if dir[e.File] == nil {
				t.Fatalf("the error is in no file: %q", e)
			}
		}
		for name, def := range defs {
			if roundTrip(t, def).Hash() != def.Hash() {
				t.Fatalf("the hash is not stable: %s", def.Encode())
			}
			published, err := workflow.ParseWith(name, []byte(def.Source()), def.BodyFiles(), func(name string) *workflow.Def {
				return roundTrip(t, defs[name])
			})
			// A hub is strict, so it may refuse.
			if err == nil && published.Hash() != def.Hash() {
				t.Fatalf("got\n%s\nwant\n%s", published.Encode(), def.Encode())
			}
		}
	})
}

// FuzzPatterns checks that each output of an accepted workflow is found by the
// paths that its artifacts will have, and that an element has only one path.
func FuzzPatterns(f *testing.F) {
	f.Add("c[]", "c[$i]", "c[$i].a", "c[*].a", "c[12].a")
	f.Add("a.b[]", " a.b[$key] ", "a.b[$i].x.y", "a.b[*]", "c[012]")
	f.Add("c", "c", "d[]", "d[*]", "c[+1]")
	f.Fuzz(func(t *testing.T, listed, mapped, made, reduced, path string) {
		if collection, index, suffix := workflow.SplitPath(path); index >= 0 && workflow.Element(collection, index)+suffix != path {
			t.Fatalf("%q is read as element %d of %q, with suffix %q", path, index, collection, suffix)
		}
		def, err := workflow.Parse("w.yaml", fmt.Appendf(nil, header+`
- {name: list, produces: [%q]}
- {name: map, consumes: [%q], produces: [%q]}
- {name: reduce, consumes: [%q], produces: [total]}`, listed, mapped, made, reduced))
		if err != nil {
			return
		}
		def = roundTrip(t, def)
		for _, s := range def.Steps {
			out := s.Produces[0]
			if def.Output(out.Name) != out || out.Collection != "" && def.Output(workflow.Element(out.Collection, 7)+out.Suffix) != out {
				t.Fatalf("%q is not found in %s", out.Name, def.Encode())
			}
			if s.Over != nil && def.Output(workflow.Element(s.Over.Collection, 7)+s.Over.Suffix) == nil {
				t.Fatalf("nothing produces what %s reads in %s", s.Name, def.Encode())
			}
		}
	})
}
