package engine

import (
	"maps"
	"slices"
	"time"

	"owenwork/internal/workflow"
)

// A Cause is the trigger of an evaluator's firing. It is empty for one that its inputs cause.
type Cause string

// The triggers.
const (
	AllGreen Cause = "allGreen"
	Idle     Cause = "idle"
)

// A Clock is what idle triggers count from. Its JSON form is stored.
type Clock struct {
	// WrittenAt is the latest change to any artifact. It is kept only for a definition that needs it.
	WrittenAt time.Time            `json:"writtenAt,omitzero"`
	Alarms    map[string]time.Time `json:"alarms,omitempty"`
}

// Clock returns what has to be stored for idle triggers.
func (in *Instance) Clock() Clock { return Clock{in.clock.WrittenAt, maps.Clone(in.clock.Alarms)} }

func (in *Instance) noteWrite(now time.Time) {
	if in.written && slices.ContainsFunc(in.evaluators, func(step *workflow.Step) bool { return step.OnIdle }) {
		in.clock.WrittenAt = now
	}
	in.written = false
}

// SetAlarm sets when a step's idle trigger is due, until the step is next claimed. The zero time clears it.
func (in *Instance) SetAlarm(step *workflow.Step, at time.Time) {
	if delete(in.clock.Alarms, step.Name); !at.IsZero() {
		put(&in.clock.Alarms, step.Name, at)
	}
	in.affect(step)
}

// IdleAt returns when a step's idle trigger is due, whether or not it would then hold.
func (in *Instance) IdleAt(step *workflow.Step) time.Time {
	if at, ok := in.clock.Alarms[step.Name]; ok {
		return at
	}
	return in.clock.WrittenAt.Add(step.IdleAfter)
}

// busy reports whether anything is outstanding beside what these steps make.
func (in *Instance) busy(beside []*workflow.Step) bool {
	outstanding := in.outstanding
	for _, step := range beside {
		outstanding -= in.steps[step.Index].outstanding
	}
	return outstanding > 0
}

// unfinished is the busyness that allGreen waits out. Evaluators and what follows
// them do not count, or they would wait for each other.
func (in *Instance) unfinished() bool { return in.busy(in.epilogue) }

// stuck is the busyness that an idle trigger needs.
func (in *Instance) stuck(step *workflow.Step) bool {
	if slices.Contains(in.optional, step) {
		return in.busy(in.optional)
	}
	return in.busy(append(slices.Clip(in.optional), step))
}

// trigger returns which of a step's triggers holds, or for idleness, will hold at due.
func (in *Instance) trigger(step *workflow.Step) (cause Cause, due time.Time) {
	switch {
	case step.OnAllGreen && !in.unfinished():
		return AllGreen, time.Time{}
	case step.OnIdle && in.stuck(step) && !in.Working():
		return Idle, in.IdleAt(step)
	}
	return "", time.Time{}
}

// rearm takes back what an evaluator said of a state that has passed.
func (in *Instance) rearm(decided decisions, now time.Time, polling bool) {
	for _, step := range in.evaluators {
		var why string
		switch {
		case in.shields > 0:
			return
		case step.OnAllGreen && in.unfinished():
			why = "there is work to do again"
		case polling && step.OnIdle && in.stuck(step) && !now.Before(in.IdleAt(step)) && !in.leased(now):
			why = "the instance is idle again"
		default:
			continue
		}
		for _, a := range in.Outputs(step, "") {
			if a.State == Green {
				decided[a.Path] = decision{state: Rejected, action: "reject", kind: Structural, why: why}
			}
		}
	}
}

// leased reports whether any lease has yet to expire.
func (in *Instance) leased(now time.Time) bool {
	for _, run := range in.leases {
		if expiry := in.Expiry(run); expiry.IsZero() || !now.After(expiry) {
			return true
		}
	}
	return false
}

// NextPoll returns when [Instance.Poll] would next change something if nothing else happened, or the zero time.
func (in *Instance) NextPoll() (next time.Time) {
	for _, step := range in.evaluators {
		built := slices.ContainsFunc(in.Outputs(step, ""), func(a *Artifact) bool { return a.State == Green })
		if due := in.IdleAt(step); step.OnIdle && built && in.shields == 0 && in.stuck(step) && !in.Working() && (next.IsZero() || due.Before(next)) {
			next = due
		}
	}
	return next
}
