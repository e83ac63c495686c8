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

func status(tx *store.Tx, f *store.Flow) *protocol.Status {
	s := &protocol.Status{Steps: stepStatuses(f, tx.Now), Done: f.Done(), CancelReason: f.CancelReason}
	s.Summary = summarize(f, s.Steps)
	s.Reply = replyf("%s: %d of %d steps done", s.State, s.StepsDone, s.StepCount)
	s.Unserved = unserved(tx, f, s.Steps)
	if f.Scope != "" {
		s.Up = new(f.Up)
	} else if version, ok := tx.Latest(f.Def().Name); ok {
		s.Runner = f.Runner
		s.DefDrift = version.Hash() != f.Def().Hash()
	}
	addArtifactStatus(s, f)
	return s
}

func summarize(f *store.Flow, steps []protocol.StepStatus) protocol.Summary {
	summary := protocol.Summary{
		Workflow: f.ID, Def: f.Def().Name, Title: f.Title, CreatedAt: protocol.At(f.CreatedAt), StepCount: len(f.Def().Steps),
	}
	count := map[protocol.StepState]int{}
	for _, step := range steps {
		count[step.State]++
	}
	summary.StepsDone = count[protocol.StepDone]
	switch {
	case f.Cancelled():
		summary.State = protocol.Cancelled
	case f.Done():
		summary.State = protocol.Done
	case f.Working() || f.Offering():
		summary.State = protocol.Running
	case slices.ContainsFunc(steps, protocol.StepStatus.Failed):
		summary.State = protocol.Failed
	default:
		summary.State = protocol.Waiting
	}
	return summary
}

func stepStatuses(f *store.Flow, now time.Time) []protocol.StepStatus {
	steps := make([]protocol.StepStatus, 0, len(f.Def().Steps))
	for _, input := range f.Def().Inputs {
		if a := f.Artifact(input.Name); a.State.Debt() {
			s := protocol.StepStatus{Step: input.Name, State: protocol.StepInput, Path: input.Name, Detail: "it needs a value"}
			if reason := a.LastReason(); reason.Kind == engine.Judgment {
				s.Detail, s.Tail = fmt.Sprintf("%s rejected it, so it needs a new value", reason.By), reason.Text
			}
			steps = append(steps, s)
		}
	}
	for _, step := range f.Def().Steps {
		steps = append(steps, stepStatus(f, step, now))
	}
	return steps
}

func stepStatus(f *store.Flow, step *workflow.Step, now time.Time) protocol.StepStatus {
	s := protocol.StepStatus{Step: step.Name, Kind: kind(step)}
	last := lastRun(f, engine.Task{Step: step.Name})
	if last != nil {
		s.StartedAt, s.EndedAt, s.Detail = protocol.At(last.ClaimedAt), protocol.At(last.EndedAt), last.Note
		s.RunFailed = last.Outcome == engine.Failed
	}
	firings, stalled := f.Firings(step), firstStalled(f, step)
	switch {
	case last != nil && last.Live():
		s.State, s.Detail = protocol.StepRunning, ""
	case built(f, step):
		if s.State = protocol.StepDone; last != nil && (last.Outcome != engine.OK || last.SentBack != "") {
			s.Detail = "accepted by a person"
		}
	case f.Cancelled():
		s.State, s.Detail = protocol.StepBlocked, "the instance was cancelled"
	case len(firings) > 0:
		describeDue(&s, f, step, firings[0], now)
	case stalled != nil:
		describeStall(&s, stalled)
	case step.Judge != nil:
		s.State, s.Detail = protocol.StepBlocked, "waits for "+step.Judge.Path
	default:
		s.State, s.Detail = protocol.StepBlocked, "waits for "+clip(strings.Join(f.BlockedOn(step), ", "), 200)
	}
	return s
}

func lastRun(f *store.Flow, task engine.Task) *store.Run {
	if runs := f.History(task); len(runs) > 0 {
		return f.Run(runs[len(runs)-1].ID)
	}
	return nil
}

// built reports whether a step has done its part: made its outputs, or given its approval.
func built(f *store.Flow, step *workflow.Step) bool {
	if step.Judge != nil {
		return !f.Artifact(step.Judge.Path).State.Debt() && len(f.Firings(step)) == 0
	}
	return !slices.ContainsFunc(step.Produces, func(o *workflow.Output) bool { return f.Artifact(o.Name).State.Debt() })
}

func firstStalled(f *store.Flow, step *workflow.Step) *engine.Artifact {
	for _, output := range step.Produces {
		if a := f.Artifact(output.Name); f.Stalled(a) {
			return a
		}
	}
	return nil
}

func describeDue(s *protocol.StepStatus, f *store.Flow, step *workflow.Step, firing engine.Firing, now time.Time) {
	s.Path = firing.Outputs[0]
	if step.Kind() == workflow.Human {
		s.State = protocol.StepApproval
		s.Detail, s.Tail, _ = strings.Cut(strings.TrimSpace(step.Prompt(f.ID, "", firing.Key)), "\n")
		if len(step.Consumes) > 0 {
			s.Subject = step.Consumes[0]
		}
		if step.Judge != nil {
			s.Path = step.Name
		}
		return
	}
	at, r := readyAt(f, step, firing, now)
	gate, _ := f.Gate(firing, now)
	if s.State = protocol.StepReady; r.cause != nil {
		s.Detail = r.why
	} else if last := lastRun(f, firing.Task); last != nil && last.Outcome != engine.Released {
		s.Detail = ""
	}
	switch {
	case r.hold != "":
		s.State, s.Tail = protocol.StepFailed, r.cause.Setback.Tail
	case gate == engine.DailyBudget:
		s.State, s.Until, s.Detail = protocol.StepPaused, protocol.At(at), "it has used up maxRunsPerDay"
	case at.After(now):
		if s.State, s.Until = protocol.StepDelayed, protocol.At(at); at.After(r.notBefore) {
			s.Detail = "its cadence is " + step.Cadence.String()
		}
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

// addArtifactStatus fills in the fields that owenloop's status has.
func addArtifactStatus(s *protocol.Status, f *store.Flow) {
	s.Debts, s.Pending = []protocol.Debt{}, []protocol.Pending{}
	for _, a := range f.Artifacts() {
		switch reason := a.LastReason(); {
		case a.State == engine.Submitted:
			s.Pending = append(s.Pending, protocol.Pending{Path: a.Path, Version: a.Version, PendingJudges: f.PendingJudges(a)})
		case a.State.Debt():
			debt := protocol.Debt{
				Path: a.Path, Acceptance: string(a.State), Kind: string(reason.Kind), Stalled: f.Stalled(a), Reason: reason.Text,
				FailedRuns: f.FailedRuns(producer(a)), Attempts: f.Attempts(producer(a)),
			}
			if a.Held() && reason.Kind == engine.Question {
				debt.Question = reason.Text
			}
			s.Debts = append(s.Debts, debt)
		}
	}
	s.Eligible, s.Blocked = []protocol.Firing{}, []protocol.Blocked{}
	for _, step := range f.Def().Steps {
		for _, firing := range f.Firings(step) {
			s.Eligible = append(s.Eligible, protocol.Firing{
				Step: step.Name, Key: firing.Key, Inputs: append([]string{}, firing.Inputs...), Outputs: firing.Outputs,
			})
		}
		if paths := f.BlockedOn(step); len(paths) > 0 {
			s.Blocked = append(s.Blocked, protocol.Blocked{Step: step.Name, BlockedOn: paths})
		}
	}
	s.InFlight = []protocol.InFlight{}
	for _, run := range f.Leases() {
		s.InFlight = append(s.InFlight, protocol.InFlight{
			Step: run.Step, Key: run.Key, Run: run.ID, Attempts: f.Attempts(run.Task),
			ClaimedAt: protocol.At(run.ClaimedAt), HeartbeatAt: protocol.At(run.HeartbeatAt),
		})
	}
}
