// Package workflow turns a YAML file into a validated definition.
//
// Loading has three stages: the text becomes a tree without aliases (yaml.go),
// the tree is compiled key by key (compile*.go), and the names that steps
// consume are checked against those that others produce (graph.go). Each stage
// reports a mistake and carries on with its best guess, so that the author
// sees every mistake at once and none that merely follows from another.
package workflow

import (
	"encoding/json"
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
	// SameRunner keeps an instance on the first runner that claims from it.
	SameRunner bool `json:"sameRunner,omitempty"`

	hash      string
	source    string
	inputs    map[string]*Input
	steps     map[string]*Step
	outputs   map[string]*Output
	consumers map[string][]*Step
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
	// Consumes has no repeats. A judge's starts with the artifact it judges.
	Consumes []string  `json:"consumes,omitempty"`
	Produces []*Output `json:"produces,omitempty"`
	Judge    *Judge    `json:"judge,omitempty"`

	// Executor is empty unless the file names one; see [Step.Kind].
	Executor     string          `json:"executor,omitempty"`
	Body         string          `json:"body,omitempty"`
	Command      string          `json:"command,omitempty"`
	Model        string          `json:"model,omitempty"`
	Workdir      string          `json:"workdir,omitempty"`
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
}

// An Output is an artifact that a step builds. Its caps are the step's unless it has its own.
type Output struct {
	Name              string         `json:"name"`
	Schema            *schema.Schema `json:"schema,omitempty"`
	MaxAttempts       int            `json:"maxAttempts"`
	MaxSchemaFailures int            `json:"maxSchemaFailures"`

	Step   *Step   `json:"-"`
	Judges []*Step `json:"-"`
}

// A Judge marks a step that approves or rejects the artifact at Path.
type Judge struct {
	Name string `json:"name"`
	Path string `json:"path"`
}

// An Effect says what a step does to the world outside the workflow.
type Effect struct {
	Idempotent bool `json:"idempotent"`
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

// Input returns the named input, or nil.
func (d *Def) Input(name string) *Input { return d.inputs[name] }

// Step returns the named step, or nil.
func (d *Def) Step(name string) *Step { return d.steps[name] }

// Output returns the output at path, or nil.
func (d *Def) Output(path string) *Output { return d.outputs[path] }

// Consumers returns the steps that read path, judges included, in file order.
func (d *Def) Consumers(path string) []*Step { return d.consumers[path] }
