package engine

import (
	"encoding/json"
	"time"

	"owenwork/internal/workflow"
)

// State is where an artifact stands.
type State string

// The states of an artifact.
const (
	Owed      State = "owed"      // has to be built
	Rejected  State = "rejected"  // has to be built again
	Submitted State = "submitted" // built, and waiting for its judges
	Green     State = "green"     // usable
	Skipped   State = "skipped"   // on a branch that was not taken
	Retracted State = "retracted" // an element, or its output, dropped for good
)

// Debt reports whether an artifact in this state has to be built.
func (s State) Debt() bool { return s == Owed || s == Rejected }

func (s State) outstanding() bool { return s.Debt() || s == Submitted }

// An Artifact is an input or a step's output. Its JSON form is stored.
type Artifact struct {
	Path     string `json:"-"`
	State    State  `json:"state"`
	Producer string `json:"producer"`
	// Version counts the values stored. Value, the latest, survives every change of state.
	Version int             `json:"-"`
	Value   json.RawMessage `json:"-"`
	// Fingerprint is what the value was built from.
	Fingerprint     Fingerprint `json:"fingerprint,omitempty"`
	JudgmentRejects int         `json:"judgmentRejects,omitempty"`
	SchemaRejects   int         `json:"schemaRejects,omitempty"`
	Reasons         []Reason    `json:"reasons,omitempty"`
	// Terminal shields a green artifact from the cascade. It is never cleared.
	Terminal bool `json:"terminal,omitempty"`
	// Approvals names the judges that have approved this version.
	Approvals []string `json:"approvals,omitempty"`
	// Emitter is the Seq of the run that made an element.
	Emitter int `json:"emitter,omitempty"`
	// Mark is the version of a child's result that a calls output has already used.
	Mark int `json:"mark,omitempty"`

	// Where its path puts it. output is nil for an input, and index is -1 outside a collection.
	output             *workflow.Output
	collection, suffix string
	index              int
	shielding          bool // it is counted among the green terminal artifacts
}

// IsElement reports whether the artifact is a member of a collection.
func (a *Artifact) IsElement() bool { return a.index >= 0 && a.suffix == "" }

// Task returns the task that builds the artifact.
func (a *Artifact) Task() Task {
	if a.suffix == "" {
		return Task{Step: a.Producer}
	}
	return Task{a.Producer, workflow.Element(a.collection, a.index)}
}

// live reports whether an element still counts for its collection.
func (a *Artifact) live() bool { return a.State != Retracted && a.State != Skipped }

// A Reason records why an artifact changed state without being built.
type Reason struct {
	At          time.Time `json:"at"`
	Action      string    `json:"action"`
	Kind        Kind      `json:"kind"`
	By          string    `json:"by"`
	Text        string    `json:"text"`
	FromVersion int       `json:"fromVersion,omitempty"`
}

// Kind classifies a [Reason].
type Kind string

// The kinds of reason. The last three hold an artifact until it is retried.
const (
	Unbuilt      Kind = "unbuilt" // stands in where there is no reason yet
	Structural   Kind = "structural"
	Judgment     Kind = "judgment"
	Validation   Kind = "validation"
	Exclusive    Kind = "exclusive" // skipped for another member of its group
	Question     Kind = "question"
	Failure      Kind = "failure"
	Irreversible Kind = "invalidated-irreversible"
)

// LastReason returns the newest reason, or one of kind [Unbuilt].
func (a *Artifact) LastReason() Reason {
	if len(a.Reasons) == 0 {
		return Reason{Kind: Unbuilt}
	}
	return a.Reasons[len(a.Reasons)-1]
}

// Held reports whether the artifact waits for a person, whatever its counters say.
func (a *Artifact) Held() bool {
	kind := a.LastReason().Kind
	return a.State == Rejected && (kind == Question || kind == Failure || kind == Irreversible)
}

// Stalled reports whether a is a debt that is not offered until it is retried.
func (in *Instance) Stalled(a *Artifact) bool { return a.Held() || in.capped(a) }

func (in *Instance) capped(a *Artifact) bool {
	output := a.output
	return a.State == Rejected && output != nil &&
		(a.JudgmentRejects >= output.MaxAttempts ||
			output.MaxSchemaFailures > 0 && a.SchemaRejects >= output.MaxSchemaFailures)
}

func (in *Instance) find(path string) (*Artifact, error) {
	if a := in.artifacts[path]; a != nil {
		return a, nil
	}
	return nil, refuse(ErrNotFound, "there is no artifact %q", path)
}

func (in *Instance) green(path string) bool {
	a := in.artifacts[path]
	return a != nil && a.State == Green
}

func (in *Instance) create(path, producer string) *Artifact {
	a := &Artifact{Path: path, Producer: producer}
	in.artifacts[path] = a
	in.place(a)
	in.set(a, Owed)
	return a
}

// store gives a its next version.
func (in *Instance) store(a *Artifact, state State, value json.RawMessage) {
	a.Version++
	a.Value = value
	a.Fingerprint, a.Approvals, a.Mark = in.fingerprint(in.basis(a)), nil, 0
	in.set(a, state)
	in.changes.Artifacts[a] = true
}

// sendBack changes the state of a without building it, and records why.
func (in *Instance) sendBack(a *Artifact, state State, reason Reason) {
	reason.FromVersion = a.Version
	a.Reasons = append(a.Reasons, reason)
	in.set(a, state)
}
