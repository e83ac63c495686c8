package engine

import (
	"encoding/json"
	"slices"
	"time"
)

// State is where an artifact stands.
type State string

// The states of an artifact.
const (
	Owed      State = "owed"      // has to be built
	Rejected  State = "rejected"  // has to be built again
	Submitted State = "submitted" // built, and waiting for its judges
	Green     State = "green"     // usable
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
}

// A Fingerprint maps paths to versions. A missing artifact has version -1.
type Fingerprint map[string]int

// A Reason records why an artifact became a debt.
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
	output := in.def.Output(a.Path)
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

func (in *Instance) version(path string) int {
	if a := in.artifacts[path]; a != nil {
		return a.Version
	}
	return -1
}

// basis returns the paths that the artifact at path is built from.
func (in *Instance) basis(path string) []string {
	if output := in.def.Output(path); output != nil {
		return output.Step.Consumes
	}
	return nil
}

func (in *Instance) fingerprint(paths []string) Fingerprint {
	if len(paths) == 0 {
		return nil
	}
	fingerprint := make(Fingerprint, len(paths))
	for _, path := range paths {
		fingerprint[path] = in.version(path)
	}
	return fingerprint
}

// moved returns why something built at fingerprint no longer stands on basis, or "".
func (in *Instance) moved(fingerprint Fingerprint, basis []string) string {
	for _, path := range basis {
		if version, ok := fingerprint[path]; !ok || version != in.version(path) {
			return path + " has changed"
		}
		if a := in.artifacts[path]; a != nil && a.State != Green {
			return path + " is no longer green"
		}
	}
	if len(fingerprint) != len(basis) {
		return "the step's inputs have changed"
	}
	return ""
}

func (in *Instance) create(path, producer string) *Artifact {
	a := &Artifact{Path: path, Producer: producer}
	in.artifacts[path] = a
	in.set(a, Owed)
	return a
}

// set is the only way that an artifact changes state. It keeps the derived
// counts true and notes what has to be looked at again.
func (in *Instance) set(a *Artifact, state State) {
	wasGreen := a.State == Green
	in.outstanding += count(state.outstanding()) - count(a.State.outstanding())
	a.State = state
	put(&in.changes.Artifacts, a, in.changes.Artifacts[a])
	mark(&in.unsettled, a.Path)
	if output := in.def.Output(a.Path); output != nil {
		mark(&in.affected, Task{Step: output.Step.Name})
		for _, judge := range output.Judges {
			mark(&in.affected, Task{Step: judge.Name})
		}
	}
	if !wasGreen && state != Green {
		return // consumers could not use it before, and cannot now
	}
	for _, step := range in.def.Consumers(a.Path) {
		in.unready[step.Index] += count(wasGreen) - count(state == Green)
		mark(&in.affected, Task{Step: step.Name})
		for _, output := range step.Produces {
			mark(&in.unsettled, output.Name)
		}
	}
}

// store gives a its next version.
func (in *Instance) store(a *Artifact, state State, value json.RawMessage) {
	a.Version++
	a.Value = value
	a.Fingerprint = in.fingerprint(in.basis(a.Path))
	a.Approvals = nil
	in.set(a, state)
	in.changes.Artifacts[a] = true
}

// sendBack makes a a debt, and records why.
func (in *Instance) sendBack(a *Artifact, state State, reason Reason) {
	reason.FromVersion = a.Version
	a.Reasons = append(a.Reasons, reason)
	in.set(a, state)
}

// PendingJudges returns the names of the judges that have yet to approve a.
func (in *Instance) PendingJudges(a *Artifact) []string {
	var names []string
	if output := in.def.Output(a.Path); output != nil {
		for _, step := range output.Judges {
			if !slices.Contains(a.Approvals, step.Judge.Name) {
				names = append(names, step.Judge.Name)
			}
		}
	}
	return names
}
