// Package engine holds the rules of a workflow: what is due, what a commit
// changes and what a change invalidates.
//
// An [Instance] is a state machine with no I/O, clock or randomness: callers
// pass the time and new ids in, and take the changes out to store them. An
// operation that returns an error has changed nothing, and one that succeeds
// costs what it changes, whatever the size of the instance.
//
// Steps have no state of their own: all follows from artifacts (artifact.go) and
// runs (run.go). A task whose inputs are green is a firing (firing.go), which can be
// claimed (claim.go) once no gate stops it (gate.go), and is paid by a commit (commit.go).
// Every operation ends by settling (settle.go), which takes back what no longer stands
// on its basis (basis.go). The counts that keep all this cheap are in index.go.
package engine

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"owenwork/internal/workflow"
)

// The actors that are not steps.
const (
	Human  = "human"
	Engine = "engine"
)

// Options are the defaults that a definition does not carry.
type Options struct {
	// LeaseTTL is the silence allowed on a step with no reapTtl. Zero means two hours.
	LeaseTTL time.Duration
	// Lasting leases outlive any silence, for a caller that watches its workers itself.
	Lasting bool
	// CarrySkips has a map skip an element whose input was skipped. Without it
	// the output never comes to exist, and a reduce waits for it for ever.
	CarrySkips bool
	// Library returns the definition that a calls step would start now, or nil.
	Library func(name string) *workflow.Def
}

// An Instance is one execution of a definition. It and the instances that it
// calls are one unit, which is not safe for concurrent use.
type Instance struct {
	def       *workflow.Def
	options   Options
	artifacts map[string]*Artifact
	runs      []*Run // in claim order
	clock     Clock
	parent    *Instance
	call      string // the parent's output that this instance builds
	children  map[string]*Instance

	// Derived from the above.
	index
	runsByID map[string]*Run
	history  map[Task][]*Run   // in claim order
	byStep   map[string][]*Run // in claim order
	paced    map[string][]*Run // the same, without those released
	leases   map[Task]*Run
	open     map[string]int // live runs by step

	// What settle has yet to do: element outputs to create, and paths to look at.
	unborn    []Task
	unsettled map[string]struct{}

	changes  Changes
	affected map[Task]struct{}
}

// Saved is all that has to be stored of an instance. Runs are in claim order.
type Saved struct {
	Def       *workflow.Def
	Artifacts []*Artifact
	Runs      []*Run
	Clock     Clock
}

// Changes is what operations have done since it was last taken.
type Changes struct {
	// Dropped is applied first: an artifact can be dropped and made again.
	Dropped []string
	// Artifacts maps each changed artifact to whether it has a new value.
	Artifacts map[*Artifact]bool
	Runs      map[*Run]struct{}
}

// New starts an instance of def. Names in provide that are not inputs are ignored.
func New(def *workflow.Def, provide map[string]json.RawMessage, options Options, now time.Time) (*Instance, error) {
	for _, input := range def.Inputs {
		if value, ok := provide[input.Name]; ok {
			if err := check(input.Schema, input.Name, value); err != nil {
				return nil, err
			}
		}
	}
	in := Restore(Saved{Def: def}, options)
	for _, input := range def.Inputs {
		in.seed(in.create(input.Name, input.Producer), input, provide[input.Name])
	}
	in.pin(def, now)
	return in, nil
}

// Restore rebuilds an instance from what was stored of it. Its children follow, through [Instance.Attach].
func Restore(saved Saved, options Options) *Instance {
	options.LeaseTTL = cmp.Or(options.LeaseTTL, 2*time.Hour)
	in := &Instance{
		options:   options,
		artifacts: make(map[string]*Artifact, len(saved.Artifacts)),
		clock:     saved.Clock,
		runsByID:  make(map[string]*Run, len(saved.Runs)),
		history:   map[Task][]*Run{},
		byStep:    map[string][]*Run{},
		paced:     map[string][]*Run{},
		leases:    map[Task]*Run{},
		open:      map[string]int{},
	}
	for _, a := range saved.Artifacts {
		in.artifacts[a.Path] = a
	}
	for _, r := range saved.Runs {
		in.addRun(r)
	}
	in.reindex(saved.Def)
	return in
}

// Def returns the definition that the instance is pinned to.
func (in *Instance) Def() *workflow.Def { return in.def }

// Done reports whether nothing is left to build or judge. It can turn false again.
func (in *Instance) Done() bool { return in.outstanding == in.excused() }

// Artifact returns the artifact at path, or nil. The caller must not change it.
func (in *Instance) Artifact(path string) *Artifact { return in.artifacts[path] }

// Artifacts returns every artifact: by path, and then each collection's by index.
func (in *Instance) Artifacts() []*Artifact {
	return slices.SortedFunc(maps.Values(in.artifacts), func(a, b *Artifact) int {
		return cmp.Or(cmp.Compare(a.collection, b.collection), cmp.Compare(a.index, b.index), cmp.Compare(a.Path, b.Path))
	})
}

// TakeChanges returns what must be stored, and starts a new record.
func (in *Instance) TakeChanges() Changes {
	changes := in.changes
	in.changes = Changes{}
	return changes
}

// TakeAffected returns the tasks that may have come due, or stopped being due,
// since it was last called. One with no key may stand for all of its step's.
func (in *Instance) TakeAffected() []Task {
	tasks := slices.SortedFunc(maps.Keys(in.affected), in.compareTasks)
	in.affected = nil
	return tasks
}

// compareTasks orders tasks as the file does, with those of removed steps first.
func (in *Instance) compareTasks(a, b Task) int {
	position := func(t Task) int {
		if step := in.def.Step(t.Step); step != nil {
			return step.Index
		}
		return -1
	}
	return cmp.Or(cmp.Compare(position(a), position(b)), cmp.Compare(a.Step, b.Step), cmp.Compare(a.Key, b.Key))
}

func put[K comparable, V any](m *map[K]V, key K, value V) {
	if *m == nil {
		*m = map[K]V{}
	}
	(*m)[key] = value
}

func mark[K comparable](set *map[K]struct{}, key K) { put(set, key, struct{}{}) }

func count(b bool) int {
	if b {
		return 1
	}
	return 0
}
