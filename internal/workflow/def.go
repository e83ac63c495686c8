// Package workflow turns a YAML file into a validated definition.
//
// Loading has three stages: the text becomes a tree without aliases (yaml.go),
// the tree is compiled key by key (compile*.go), and the names that steps
// consume are checked against those that others produce (graph.go). Each stage
// reports a mistake and carries on with its best guess, so that the author
// sees every mistake at once and none that merely follows from another.
//
// A workflow that is included or called is compiled first, and only its
// compiled form is used (catalog.go). A hub, which has no files, therefore
// arrives at the same definition as a load from disk.
package workflow

import (
	"encoding/json"
	"maps"
	"time"

	"owenwork/internal/schema"
)

// Executors that mean something to owenwork. Any other name is passed through.
const (
	Agent   = "agent"
	Command = "command"
	Human   = "human"
)

// A Def is a compiled workflow: defaults are filled in and judges are steps.
// It is immutable. Its JSON form is what a hub stores and hashes, so a new
// field must be left out when it is zero.
type Def struct {
	Name        string          `json:"name"`
	Title       string          `json:"title,omitempty"`
	Description string          `json:"description,omitempty"`
	Inputs      []*Input        `json:"inputs,omitempty"`
	Steps       []*Step         `json:"steps"`
	Outputs     []string        `json:"outputs,omitempty"`
	X           json.RawMessage `json:"x,omitempty"`
	Modifiers   json.RawMessage `json:"modifiers,omitempty"`
	Invariants  json.RawMessage `json:"invariants,omitempty"`
	// IncludedOutputs is how many of Outputs, at its end, are there only because of an include.
	IncludedOutputs int `json:"includedOutputs,omitempty"`
	// SameRunner keeps an instance on the first runner that claims from it.
	SameRunner bool `json:"sameRunner,omitempty"`
	// Worktree is [PerInstance] or [PerElement] if the steps work in git worktrees. It implies SameRunner.
	Worktree string `json:"worktree,omitempty"`

	hash      string
	source    string
	bodyFiles map[string]string
	uses      []*Def // what the file itself includes or calls
	inputs    map[string]*Input
	steps     map[string]*Step
	outputs   map[string]*Output
	consumers map[string][]*Step
	fans      map[string][]*Step
}

// An Input is an artifact supplied from outside.
type Input struct {
	Name     string         `json:"name"`
	SeedOwed bool           `json:"seedOwed,omitempty"`
	Producer string         `json:"producer"`
	Schema   *schema.Schema `json:"schema,omitempty"`
}

// A Step builds its outputs from what it consumes, or judges another step's output.
type Step struct {
	Name string `json:"name"`
	// Consumes has the plain consumes, without repeats. A judge's starts with
	// the artifact it judges, and a calls step's are its gate.
	Consumes []string `json:"consumes,omitempty"`
	// Over is the collection that the step maps or reduces.
	Over     *Fan      `json:"over,omitempty"`
	Produces []*Output `json:"produces,omitempty"`
	Judge    *Judge    `json:"judge,omitempty"`
	Groups   []*Group  `json:"groups,omitempty"`
	Call     *Call     `json:"call,omitempty"`

	// OnAllGreen and OnIdle are the triggers that make the step an evaluator.
	// It then fires on its (absent) inputs only with OnInputs.
	OnAllGreen bool          `json:"onAllGreen,omitempty"`
	OnIdle     bool          `json:"onIdle,omitempty"`
	OnInputs   bool          `json:"onInputs,omitempty"`
	IdleAfter  time.Duration `json:"idleAfter,omitempty"`
	OnCancel   *Cleanup      `json:"onCancel,omitempty"`

	// Executor is empty unless the file names one; see [Step.Kind].
	Executor     string          `json:"executor,omitempty"`
	Body         string          `json:"body,omitempty"`
	Command      string          `json:"command,omitempty"`
	Model        string          `json:"model,omitempty"`
	Workdir      string          `json:"workdir,omitempty"`
	WorkdirFrom  *Field          `json:"workdirFrom,omitempty"`
	Capabilities []string        `json:"capabilities,omitempty"`
	Spec         json.RawMessage `json:"spec,omitempty"`
	X            json.RawMessage `json:"x,omitempty"`

	MaxAttempts int `json:"maxAttempts"`
	// MaxRuns is how many runs in a row a failing command gets: maxAttempts
	// where the file sets it, and otherwise 1.
	MaxRuns   int       `json:"maxRuns"`
	OnFailure OnFailure `json:"onFailure,omitempty"`
	// Conducted says that x.owenwork.routing keeps proxies from running the command.
	Conducted bool    `json:"conducted,omitempty"`
	Terminal  bool    `json:"terminal,omitempty"`
	Effect    *Effect `json:"effect,omitempty"`

	Parallel int           `json:"parallel"`
	Cadence  time.Duration `json:"cadence,omitempty"`
	// These three are zero unless the file sets them; the engine has the defaults.
	MaxRunsPerDay int           `json:"maxRunsPerDay,omitempty"`
	ReapTTL       time.Duration `json:"reapTtl,omitempty"`
	MaxLease      time.Duration `json:"maxLease,omitempty"`

	// Index is the step's position in [Def.Steps].
	Index int `json:"-"`
	// Handler says that an effect names the step, so its outputs exist only once it is armed.
	Handler bool `json:"-"`
}

// An Output is an artifact that a step builds. Its caps are the step's unless it has its own.
type Output struct {
	// Name is a singleton's path, a collection's seal "c.sealed", or an element output's pattern "c[].b".
	Name string `json:"name"`
	// Collection is set for a seal and for an element output, and Suffix, such as ".b", for the latter.
	Collection string `json:"collection,omitempty"`
	Suffix     string `json:"suffix,omitempty"`
	// Schema is a seal's for each of its elements.
	Schema            *schema.Schema `json:"schema,omitempty"`
	MaxAttempts       int            `json:"maxAttempts"`
	MaxSchemaFailures int            `json:"maxSchemaFailures"`

	Step   *Step   `json:"-"`
	Judges []*Step `json:"-"`
	Group  *Group  `json:"-"`
}

// A Judge marks a step that approves or rejects the artifact at Path.
type Judge struct {
	Name string `json:"name"`
	Path string `json:"path"`
}

// A Fan is a consume of each element of a collection, or of that element's output with the Suffix.
type Fan struct {
	Collection string `json:"collection"`
	Suffix     string `json:"suffix,omitempty"`
	// Reduce fires once on all of them, where a map fires once for each.
	Reduce bool `json:"reduce,omitempty"`
}

// A Group ties together singletons of one step.
type Group struct {
	Name string `json:"name"`
	// Exclusive is exactlyOne or atMostOne, which are alike. Otherwise it is atLeastOne.
	Exclusive bool     `json:"exclusive,omitempty"`
	Of        []string `json:"of"`
}

// A Call makes a step run another workflow, whose result becomes the step's one output.
type Call struct {
	Def string `json:"def"`
	// Inputs maps that workflow's inputs to our artifacts.
	Inputs map[string]string `json:"inputs,omitempty"`
}

// A Cleanup has a step run when its instance is cancelled, on these of its consumes.
type Cleanup struct {
	Consumes []string `json:"consumes,omitempty"`
}

// A Field is a place inside an artifact's value.
type Field struct {
	Path string   `json:"path"`
	Keys []string `json:"keys"`
}

// An Effect says what a step does to the world outside the workflow.
type Effect struct {
	Idempotent bool `json:"idempotent"`
	// Pin keeps a built output when its inputs move, where the default holds it
	// for a person. With a Handler, that step is armed too.
	Pin     bool   `json:"pin,omitempty"`
	Handler string `json:"handler,omitempty"`
}

// OnFailure is what becomes of a command that fails. The zero value holds its outputs.
type OnFailure string

// The values of x.owenwork.onFailure.
const (
	Continue    OnFailure = "continue"
	RejectInput OnFailure = "reject"
)

// Hash identifies the definition's meaning: comments and layout do not move it.
func (d *Def) Hash() string { return d.hash }

// Source returns the text that the definition was compiled from, or "" if it was decoded.
func (d *Def) Source() string { return d.source }

// BodyFiles returns the text of each body file that the source names, by the path that it gives.
func (d *Def) BodyFiles() map[string]string { return maps.Clone(d.bodyFiles) }

// Needs returns the workflows that the source includes or calls, and those that
// theirs do, each after all that it needs. A decoded definition has no source.
func (d *Def) Needs() []*Def {
	var needs []*Def
	seen := map[string]bool{}
	var visit func(*Def)
	visit = func(user *Def) {
		for _, used := range user.uses {
			if !seen[used.Name] {
				seen[used.Name] = true
				visit(used)
				needs = append(needs, used)
			}
		}
	}
	visit(d)
	return needs
}
