package engine_test

import (
	"cmp"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	diff "github.com/google/go-cmp/cmp"

	"owenwork/internal/engine"
	"owenwork/internal/workflow"
)

// The format is described in testdata/traces/README.md.
type trace struct {
	Name     string
	Start    time.Time
	Features []string
	Defs     map[string]string
	Steps    []operation
}

type operation struct {
	Op, As, Def, Inst, Path, Run, By, Text, Step string
	Outcome                                      engine.Outcome
	Value                                        json.RawMessage
	Provide                                      map[string]json.RawMessage
	Capabilities                                 []string
	Values                                       []json.RawMessage
	Terminal, Force, Shallow                     bool
	Ms, At                                       int64
	Defs                                         map[string]string
	Expect                                       object
}

// An object is compared with the trace's JSON, so it has no fixed shape.
type object = map[string]any

func TestTraces(t *testing.T) {
	dir := cmp.Or(os.Getenv("OWENWORK_TRACES"), "testdata/traces")
	files, err := filepath.Glob(filepath.Join(dir, "*.json"))
	if err != nil || len(files) == 0 {
		t.Fatalf("no traces in %s: %v", dir, err)
	}
	for _, file := range files {
		if filepath.Base(file) == "invalid-defs.json" {
			t.Run("invalid-defs", func(t *testing.T) { refuseAll(t, read[[]trace](t, file)) })
			continue
		}
		trace := read[trace](t, file)
		if !slices.ContainsFunc(trace.Features, func(tag string) bool { return strings.HasPrefix(tag, "hazard.") }) {
			t.Run(trace.Name, func(t *testing.T) { replay(t, trace) })
		}
	}
}

func read[T any](t *testing.T, file string) (v T) {
	t.Helper()
	data, err := os.ReadFile(file)
	if err == nil {
		err = json.Unmarshal(data, &v)
	}
	if err != nil {
		t.Fatalf("%s: %v", file, err)
	}
	return v
}

func load(files map[string]string) (map[string]*workflow.Def, error) {
	dir := fstest.MapFS{}
	for name, text := range files {
		dir[name] = &fstest.MapFile{Data: []byte(text)}
	}
	return workflow.LoadDirLenient(dir)
}

func refuseAll(t *testing.T, samples []trace) {
	for _, sample := range samples {
		t.Run(sample.Name, func(t *testing.T) {
			if _, err := load(sample.Defs); err == nil {
				t.Error("it loaded")
			}
		})
	}
}

func replay(t *testing.T, trace trace) {
	p := &player{start: trace.Start, now: trace.Start, files: map[string]string{}, instances: map[string]*engine.Instance{}, runs: map[string]string{}}
	if err := p.publish(trace.Defs); err != nil {
		t.Fatal(err)
	}
	views := map[string]object{}
	for i, op := range trace.Steps {
		got, err := p.apply(op)
		if err != nil {
			got = object{"error": true}
		}
		fold(views, op.Expect["after"])
		delete(op.Expect, "after")
		if d := diff.Diff(op.Expect, normal(t, got)); d != "" {
			t.Fatalf("step %d, %s %s: error %v; result (-want +got):\n%s", i, op.Op, op.Path, err, d)
		}
		// A restored instance derives everything afresh, so it checks the running one's bookkeeping.
		p.findChildren()
		live, restored := object{}, object{}
		for name, in := range p.instances {
			live[name] = p.view(in)
			restored[name] = p.view(restore(in))
		}
		for _, got := range []object{live, restored} {
			if d := diff.Diff(normal(t, views), normal(t, got)); d != "" {
				t.Fatalf("step %d, %s %s: instances (-want +got):\n%s", i, op.Op, op.Path, d)
			}
		}
	}
}

func restore(in *engine.Instance) *engine.Instance {
	saved := engine.Saved{Def: in.Def(), Runs: in.Runs(), Clock: in.Clock()}
	for _, a := range in.Artifacts() {
		saved.Artifacts = append(saved.Artifacts, new(*a))
	}
	return engine.Restore(saved, engine.Options{})
}

func fold(views map[string]object, after any) {
	changes, _ := after.(object)
	for name, change := range changes {
		if views[name] == nil {
			views[name] = object{"state": object{}}
		}
		for field, value := range change.(object) {
			if field == "state" {
				maps.Copy(views[name]["state"].(object), value.(object))
			} else {
				views[name][field] = value
			}
		}
	}
}

// normal returns v as it would be read from JSON.
func normal(t *testing.T, v any) object {
	t.Helper()
	result := object{}
	data, err := json.Marshal(v)
	if err == nil && string(data) != "null" {
		err = json.Unmarshal(data, &result)
	}
	if err != nil {
		t.Fatal(err)
	}
	return result
}
