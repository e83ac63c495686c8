package hub

import (
	"slices"
	"strings"

	"owenwork/internal/engine"
	"owenwork/internal/hub/store"
	"owenwork/internal/protocol"
	"owenwork/internal/workflow"
)

// packet returns the order of a live run. Its step is as it was at the claim,
// because a step cannot be edited while it runs.
func packet(f *store.Flow, run *engine.Run) *protocol.Order {
	step := f.Def().Step(run.Step)
	order := &protocol.Order{
		Run: run.ID, Workflow: f.ID, Step: run.Step, Key: run.Key,
		Inputs: run.Order.Inputs(step), Cause: string(run.Order.Cause), Consumes: run.Order.Consumes,
		Prompt: step.Prompt(f.ID, run.ID, run.Key),
		Worker: step.Executor, Command: step.Command, Workdir: run.Order.Workdir,
		Model: step.Model, Spec: step.Spec, X: step.X, DefDigest: f.Def().Hash(),
		Share: f.Run(run.ID).Meter.Share, Worktree: worktree(f, run.Key),
	}
	if _, index, _ := workflow.SplitPath(run.Key); index >= 0 {
		order.Index = &index
		if element := f.Artifact(run.Key); element != nil && order.Consumes[run.Key] == nil {
			order.Element = element.Value
		}
	}
	if step.Judge != nil {
		order.Judge = step.Judge.Path
	}
	for _, debt := range run.Order.Owes {
		owed := protocol.Owed{
			Path: debt.Path, Acceptance: string(debt.State), Version: debt.Version,
			JudgmentRejects: debt.JudgmentRejects, SchemaRejects: debt.SchemaRejects,
			Reasons: reasons(f.Artifact(debt.Path).Reasons[:debt.Reasons]),
		}
		if output := f.Def().Output(debt.Path); step.Judge == nil {
			owed.Schema, owed.Collection = output.Schema.JSON(), output.IsSeal()
		}
		order.Outputs = append(order.Outputs, debt.Path)
		order.Owes = append(order.Owes, owed)
	}
	if kind(step) == protocol.KindAgent && len(order.Owes) > 0 {
		order.Owes[0].Reasons = append(order.Owes[0].Reasons, lastFailure(f, run)...)
	}
	return order
}

// lastFailure says why the attempt before run failed, unless a hold has put that among its output's reasons.
func lastFailure(f *store.Flow, run *engine.Run) []protocol.Reason {
	const most = 4 << 10
	for _, r := range slices.Backward(f.History(engine.Task{Step: run.Step, Key: run.Key})) {
		switch last := f.Run(r.ID); {
		case r.Live(), r.Outcome == engine.Released: // which is no attempt
		case last.Setback == nil || last.Setback.Kind != store.Failed || last.Setback.Settled:
			return nil
		default:
			text := "The last attempt failed: " + clip(withTail(last.Note, last.Setback.Tail), most)
			return []protocol.Reason{{At: protocol.At(last.EndedAt), Action: "retry", Kind: string(engine.Failure), By: engine.Engine, Text: text}}
		}
	}
	return nil
}

func reasons(list []engine.Reason) []protocol.Reason {
	reasons := make([]protocol.Reason, len(list))
	for i, r := range list {
		reasons[i] = protocol.Reason{
			At: protocol.At(r.At), Action: r.Action, Kind: string(r.Kind), By: r.By, Text: r.Text, FromVersion: r.FromVersion,
		}
	}
	return reasons
}

// handout is the order as whats_next lists it.
func (h *Hub) handout(f *store.Flow, run *engine.Run) protocol.Handout {
	order := packet(f, run)
	handout := protocol.Handout{
		Workflow: f.ID, Run: run.ID, Step: run.Step, Key: run.Key, Index: order.Index,
		Prompt: order.Prompt, Consumes: order.Consumes, Feedback: []string{},
		Advisory:   protocol.Advisory{Model: order.Model},
		SubmitHint: "submit " + strings.Join(order.Outputs, ", "),
		Worker:     order.Worker, Def: f.Def().Name, DefDigest: order.DefDigest, PickupMs: h.pickup.Milliseconds(),
		Workdir: order.Workdir, Worktree: order.Worktree,
	}
	for _, owed := range order.Owes {
		handout.ExpectedOutputs = append(handout.ExpectedOutputs, protocol.ExpectedOutput{Path: owed.Path, Schema: owed.Schema, Collection: owed.Collection})
		for _, reason := range owed.Reasons {
			if reason.Text != "" {
				handout.Feedback = append(handout.Feedback, reason.Text)
			}
		}
	}
	return handout
}
