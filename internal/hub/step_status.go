package hub

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"owenwork/internal/engine"
	"owenwork/internal/hub/store"
	"owenwork/internal/protocol"
	"owenwork/internal/workflow"
)

const (
	// maxElementRows is how many of a step's elements that need a person are listed, beside their count.
	maxElementRows = 50
	// soon is how near an idle trigger must be to count as work that is coming.
	soon = time.Minute
)

// stepStatuses describes each step. After it come those of its elements that need a person, or its child's steps.
func stepStatuses(f *store.Flow, now time.Time) []protocol.StepStatus {
	rows := make([]protocol.StepStatus, 0, len(f.Def().Steps))
	for _, input := range f.Def().Inputs {
		if s, owed := inputStatus(f, input.Name); owed {
			rows = append(rows, s)
		}
	}
	for _, step := range f.Def().Steps {
		s := stepStatus(f, step, now)
		describeStopped(&s, f, step)
		rows = append(append(rows, s), stoppedElements(f, step, maxElementRows)...)

		if child := callee(f, step); child != nil && (s.State == protocol.StepCalling || child.Cancelled()) {
			rows = append(rows, childStatuses(child, step.Name, now)...)
		} else if child != nil {
			rows = append(rows, cleanUps(child, step.Name+"/", now)...)
		}
	}
	return append(rows, droppedCleanUps(f, "", now)...)
}

// inputStatus describes an input, if it has yet to be provided.
func inputStatus(f *store.Flow, name string) (s protocol.StepStatus, owed bool) {
	a := f.Artifact(name)
	s = protocol.StepStatus{Step: name, State: protocol.StepInput, Path: name, Detail: "it needs a value"}
	if reason := a.LastReason(); reason.Kind == engine.Judgment {
		s.Detail, s.Tail = reason.By+" rejected it, so it needs a new value", reason.Text
	}
	return s, a.State.Debt()
}

// describeStopped has a map's row speak for its elements that have failed, or else for those that are held.
func describeStopped(s *protocol.StepStatus, f *store.Flow, step *workflow.Step) {
	if s.Tally == nil {
		return
	}
	_, stalls := f.StalledElements(step, 0)
	switch s.Tally.Stopped = stalls.Total(); {
	case stalls.Failed > 0:
		if s.Path = s.Step; s.State == protocol.StepBlocked {
			s.State, s.Detail = protocol.StepFailed, ""
		}
	case stalls.Irreversible > 0 && s.State == protocol.StepBlocked:
		s.State, s.Path, s.Detail = protocol.StepHeld, s.Step, ""
	}
}

// stoppedElements describes the first n elements that a step has made, or maps, and that wait for a person.
func stoppedElements(f *store.Flow, step *workflow.Step, n int) (rows []protocol.StepStatus) {
	if seal := step.Collection(); seal != nil && f.Artifact(seal.Name) != nil && !f.Artifact(seal.Name).State.Debt() {
		for _, a := range f.RejectedElements(step, n) {
			reason := a.LastReason()
			rows = append(rows, protocol.StepStatus{
				Step: step.Name, Key: a.Path, State: protocol.StepRejected, Path: a.Path, Subject: seal.Name,
				Detail: "it was rejected by " + reason.By, Tail: reason.Text,
			})
		}
	}
	elements, _ := f.StalledElements(step, n)
	for _, element := range elements {
		a, s := firstStalled(f, step, element.Path), protocol.StepStatus{Step: step.Name, Key: element.Path, Kind: kind(step)}
		describeRun(&s, lastRun(f, a.Task()))
		describeStall(&s, a)
		rows = append(rows, s)
	}
	return rows
}

// stepStatus costs the same however many elements a step has.
func stepStatus(f *store.Flow, step *workflow.Step, now time.Time) protocol.StepStatus {
	s := briefStatus(f, step, now)
	if s.State == protocol.StepBlocked && s.Detail == "" {
		s.Detail = waitsFor(f, step)
	}
	return s
}

// briefStatus leaves out which inputs a step waits for, as they may be thousands.
func briefStatus(f *store.Flow, step *workflow.Step, now time.Time) protocol.StepStatus {
	s := protocol.StepStatus{Step: step.Name, Kind: kind(step), Tally: tally(f, step), Spent: spentOn(f, step)}
	last := lastRun(f, engine.Task{Step: step.Name})
	describeRun(&s, last)
	firing, due := firstFiring(f, step, now)
	switch stalled := firstStalled(f, step, ""); {
	case f.Open(step) > 0:
		s.State, s.Detail = protocol.StepRunning, ""
	case built(f, step):
		describeBuilt(&s, f, step, last)
	case f.Cancelled() && !wanted(f, step):
		s.State, s.Detail = protocol.StepBlocked, "the instance was cancelled"
	case due && !wanted(f, step):
		s.State, s.Detail = protocol.StepBlocked, "its caller is not waiting for it"
	case due:
		describeDue(&s, f, step, firing, now)
	case stalled != nil:
		describeStall(&s, stalled)
	case step.Call != nil && f.Ready(step, ""):
		describeCall(&s, f, step)
	case f.Done():
		s.State, s.Detail = protocol.StepSkipped, "it was not needed"
	default:
		s.State, s.Detail = protocol.StepBlocked, ""
	}
	return s
}

// firstFiring returns one that can be claimed now, or else the one that is due soonest.
func firstFiring(f *store.Flow, step *workflow.Step, now time.Time) (firing engine.Firing, due bool) {
	for firing = range f.Prompt(step, now) {
		notBefore := rule(f, step, firing.Task).notBefore
		if due = true; !notBefore.After(now) {
			break
		}
		f.Postpone(firing, notBefore)
	}
	return firing, due
}

func tally(f *store.Flow, step *workflow.Step) *protocol.Tally {
	if !step.Maps() {
		return nil
	}
	done, total := f.Tally(step)
	return &protocol.Tally{Total: total, Done: done, Running: f.Open(step)}
}

func waitsFor(f *store.Flow, step *workflow.Step) string {
	paths, total := f.Blockers(step, 3)
	switch {
	case step.Judge != nil:
		return "waits for " + step.Judge.Path
	case step.OnAllGreen:
		return "waits until everything else is done"
	case step.OnIdle:
		return "waits until the instance is idle"
	case total > len(paths):
		return fmt.Sprintf("waits for %s and %d more", strings.Join(paths, ", "), total-len(paths))
	case len(paths) > 0:
		return "waits for " + strings.Join(paths, ", ")
	case step.Maps() && !f.Owes(step):
		return "waits for " + step.Over.Collection + "[]" + step.Over.Suffix
	}
	return ""
}

func lastRun(f *store.Flow, task engine.Task) *store.Run {
	if runs := f.History(task); len(runs) > 0 {
		return f.Run(runs[len(runs)-1].ID)
	}
	return nil
}

// built reports whether a step has done its part: made or skipped its outputs, or given its approval.
func built(f *store.Flow, step *workflow.Step) bool {
	switch {
	case step.Judge != nil:
		_, due := f.Next(step)
		a := f.Artifact(step.Judge.Path)
		return !due && (a == nil || !a.State.Debt())
	case step.Maps():
		done, total := f.Tally(step)
		seal := f.Artifact(workflow.Seal(step.Over.Collection))
		return !f.Owes(step) && (f.Done() || done == total && seal != nil && !seal.State.Debt())
	}
	return !f.Owes(step)
}

// used reports whether a step that is built has anything to show for it.
func used(f *store.Flow, step *workflow.Step) bool {
	if step.Maps() {
		seal := f.Artifact(workflow.Seal(step.Over.Collection))
		return seal != nil && seal.State == engine.Green
	}
	return slices.ContainsFunc(made(f, step), func(a *engine.Artifact) bool { return a.State != engine.Skipped })
}

func firstStalled(f *store.Flow, step *workflow.Step, key string) *engine.Artifact {
	outputs := f.Outputs(step, key)
	if i := slices.IndexFunc(outputs, f.Stalled); i >= 0 {
		return outputs[i]
	}
	return nil
}

func describeRun(s *protocol.StepStatus, run *store.Run) {
	if run != nil {
		s.StartedAt, s.EndedAt, s.Detail = protocol.At(run.ClaimedAt), protocol.At(run.EndedAt), run.Note
		s.RunFailed = run.Outcome == engine.Failed
	}
}

func describeBuilt(s *protocol.StepStatus, f *store.Flow, step *workflow.Step, last *store.Run) {
	switch s.State = protocol.StepDone; {
	case !used(f, step):
		s.State, s.Detail = protocol.StepSkipped, ""
		if outputs := f.Outputs(step, ""); len(outputs) > 0 {
			s.Detail = outputs[0].LastReason().Text
		}
	case last != nil && (last.Outcome != engine.OK || last.SentBack != ""):
		s.Detail = "accepted by a person"
	}
}

func describeCall(s *protocol.StepStatus, f *store.Flow, step *workflow.Step) {
	a := f.Artifact(step.Produces[0].Name)
	switch child := f.Callee(a.Path); {
	case a.State == engine.Rejected || child == nil:
		s.State, s.Path = protocol.StepFailed, a.Path
		s.Detail, s.Tail, _ = strings.Cut("it cannot call "+step.Call.Def+": "+a.LastReason().Text, "\n")
	case child.Done() && !child.Working() && !child.Offering(): // an atLeastOne group is done before all of it is built
		s.State, s.Path, s.Detail = protocol.StepFailed, a.Path, step.Call.Def+" has finished without a result; skip this step, or retry it"
	default:
		s.State, s.Detail = protocol.StepCalling, step.Call.Def+" ("+child.ID+")"
	}
}

func describeDue(s *protocol.StepStatus, f *store.Flow, step *workflow.Step, firing engine.Firing, now time.Time) {
	if !step.Maps() {
		s.Path = firing.Outputs[0]
	}
	if step.Kind() == workflow.Human && !firing.Due.After(now) {
		s.State, s.Subject = protocol.StepApproval, firstInput(step, "")
		s.Detail, s.Tail, _ = strings.Cut(strings.TrimSpace(step.Prompt(f.ID, "", firing.Key)), "\n")
		if step.Judge != nil {
			s.Path = step.Name
		}
		return
	}
	at, r := readyAt(f, step, firing, now)
	gate, _ := f.Gate(firing, now)
	if s.State = protocol.StepReady; r.why != "" {
		s.Detail = r.why
	} else if last := lastRun(f, firing.Task); last != nil && last.Outcome != engine.Released {
		s.Detail = ""
	}
	switch {
	case r.hold != "":
		if s.State = protocol.StepFailed; r.cause != nil && r.cause.Setback != nil {
			s.Tail = r.cause.Setback.Tail
		}
		if r.hold == engine.Question {
			s.State = protocol.StepQuestion
		}
	case gate == engine.NoWorkdir:
		s.State, s.Path = protocol.StepFailed, step.WorkdirFrom.Path
		s.Detail = fmt.Sprintf("its workdirFrom finds no text at %s in %s", strings.Join(step.WorkdirFrom.Keys, "."), s.Path)
		if source := f.Artifact(s.Path); source == nil || source.State != engine.Green {
			s.State, s.Detail = protocol.StepBlocked, "waits for "+s.Path
		} else if f.Def().Input(s.Path) != nil {
			s.State = protocol.StepInput
		}
	case gate == engine.DailyBudget:
		s.State, s.Until, s.Detail = protocol.StepPaused, protocol.At(at), "it has used up maxRunsPerDay"
	case firing.Due.After(now):
		s.State, s.Until, s.Detail = protocol.StepBlocked, protocol.At(firing.Due), waitsFor(f, step)
		if firing.Due.Sub(now) <= soon && !at.IsZero() {
			s.State = protocol.StepDelayed
		}
	case !affordable(f, step):
		describeUnaffordable(s, f)
	case at.After(now):
		if s.State, s.Until = protocol.StepDelayed, protocol.At(at); at.After(r.notBefore) {
			s.Detail = "its cadence is " + step.Cadence.String()
		}
	default:
		s.Pools = pools(step)
	}
}

func describeStall(s *protocol.StepStatus, a *engine.Artifact) {
	reason := a.LastReason()
	s.State, s.Path = protocol.StepFailed, a.Path
	switch {
	case a.Held():
		s.Detail, s.Tail, _ = strings.Cut(reason.Text, "\n")
		switch reason.Kind {
		case engine.Question:
			s.State = protocol.StepQuestion
		case engine.Irreversible:
			s.State = protocol.StepHeld
		}
	case reason.Kind == engine.Validation:
		s.Detail, s.Tail = fmt.Sprintf("%s failed its schema %s", a.Path, times(a.SchemaRejects)), reason.Text
	case reason.Kind == engine.Judgment:
		s.Detail, s.Tail = fmt.Sprintf("%s was rejected %s, last by %s", a.Path, times(a.JudgmentRejects), reason.By), reason.Text
	default:
		s.Detail = fmt.Sprintf("%s has used up its attempts, and %s", a.Path, reason.Text)
	}
}

func times(n int) string {
	if n == 1 {
		return "once"
	}
	return fmt.Sprintf("%d times", n)
}
