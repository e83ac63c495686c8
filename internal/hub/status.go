package hub

import (
	"slices"

	"owenwork/internal/engine"
	"owenwork/internal/hub/store"
	"owenwork/internal/protocol"
)

func status(tx *store.Tx, f *store.Flow) *protocol.Status {
	s := &protocol.Status{Steps: stepStatuses(f, tx.Now), Done: f.Done(), Terminal: f.Finished(), CancelReason: f.CancelReason, Parent: f.Parent}
	s.Summary = summarize(f, s.Steps)
	s.Reply = replyf("%s: %d of %d steps done", s.State, s.StepsDone, s.StepCount)
	s.Unserved = unserved(tx, f, s.Steps)
	if f.Scope != "" {
		s.Up = new(f.Root().Up)
		s.Up.Instance, s.Up.Budget = f.Scope, f.Root().Budget
	} else if version, ok := tx.Latest(f.Def().Name); ok {
		s.Runner = f.Root().Runner
		s.DefDrift = !f.Cancelled() && version.Hash() != f.Def().Hash()
	}
	s.Cost, s.Branches = cost(f), branches(f, s.State)
	addArtifactStatus(s, f)
	return s
}

func summarize(f *store.Flow, steps []protocol.StepStatus) protocol.Summary {
	summary := protocol.Summary{
		Workflow: f.ID, Def: f.Def().Name, Title: f.Title, CreatedAt: protocol.At(f.CreatedAt), StepCount: len(f.Def().Steps),
		Spent: account(f).Spent,
	}
	moving := false
	for _, step := range steps {
		if (step.State == protocol.StepDone || step.State == protocol.StepSkipped) && step.Workflow == "" {
			summary.StepsDone++
		}
		moving = moving || slices.Contains([]protocol.StepState{protocol.StepRunning, protocol.StepReady, protocol.StepDelayed, protocol.StepPaused}, step.State)
	}
	switch {
	case f.Cancelled():
		summary.State = protocol.Cancelled
	case f.Done():
		summary.State = protocol.Done
	case moving:
		summary.State = protocol.Running
	case slices.ContainsFunc(steps, protocol.StepStatus.OutOfBudget):
		summary.State = protocol.OutOfBudget
	case slices.ContainsFunc(steps, protocol.StepStatus.Failed):
		summary.State = protocol.Failed
	default:
		summary.State = protocol.Waiting
	}
	return summary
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
				FailedRuns: f.FailedRuns(a.Task()), Attempts: f.Attempts(a.Task()),
			}
			if a.Held() && reason.Kind == engine.Question {
				debt.Question = reason.Text
			}
			if child := f.Callee(a.Path); child != nil {
				debt.Child = &protocol.Child{Workflow: child.ID, Def: child.Def().Name, Done: child.Done()}
				debt.Child.Debts, debt.Child.Stalled = child.Debts()
			}
			s.Debts = append(s.Debts, debt)
		}
	}
	s.Eligible, s.Blocked = []protocol.Firing{}, []protocol.Blocked{}
	for _, step := range f.Def().Steps {
		for firing := range f.Firings(step) {
			if firing.Cause != engine.Idle {
				inputs := append([]string{}, f.Inputs(step, firing.Key)...)
				s.Eligible = append(s.Eligible, protocol.Firing{Step: step.Name, Key: firing.Key, Inputs: inputs, Outputs: firing.Outputs})
			}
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
