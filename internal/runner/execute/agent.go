package execute

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"

	"owenwork/internal/budget"
	"owenwork/internal/harness"
	"owenwork/internal/process"
	"owenwork/internal/protocol"
	"owenwork/internal/runner/state"
	"owenwork/internal/runner/worktree"
	"owenwork/internal/workflow"
)

// schemaFile, in an agent's run directory, describes its output.
const schemaFile = "output.schema.json"

// forAgent reports whether the order is one that this worker gives to its harness.
func (w *Worker) forAgent(order *protocol.Order) bool {
	return w.cfg.Harness != nil && order != nil && len(order.Owes) > 0 &&
		(order.Worker == protocol.KindAgent || order.Worker == "" && order.Command == "")
}

// delegate has an agent work the order, and puts the result into the slot's record.
// An agent that fails has a result too; an error means that there is none.
func (w *Worker) delegate(ctx context.Context, slot *state.Slot, order *protocol.Order, printed io.Writer, log *slog.Logger) error {
	slot.Progress.Started = true
	if err := slot.Save(); err != nil {
		return fmt.Errorf("cannot use the state directory: %w", err)
	}
	log.Info("starting an agent", "step", order.Step, "harness", w.cfg.Harness.Name, "dir", workdir(order))
	meter := startMeter(ctx, w.cfg.Client, slot.RunRef)
	answer, result, failure := w.converse(ctx, slot, order, printed, meter, log)
	slot.Progress.Group = process.Group{}
	meter.stop()

	usage := protocol.UsageRequest{RunRef: slot.RunRef, Used: result.Usage.Amount(), Final: result.Final}
	if errors.Is(failure, harness.ErrInterrupted) {
		meter.last(ctx, usage)
		return context.Cause(ctx)
	}
	denials := result.Denials()
	switch {
	case failure != nil:
		text := string(w.masker.Mask([]byte(failure.Error()), 0))
		answer = &state.Answer{Fail: &protocol.FailRequest{RunRef: slot.RunRef, Text: text}}
		if limit, ok := errors.AsType[*harness.LimitError](failure); ok {
			answer.Fail.Limited, answer.Fail.ResetAt = true, protocol.At(limit.ResetAt)
		}
		fmt.Fprintln(printed, text)
		log.Warn("the agent did not answer", "step", order.Step, "error", text)
	case denials != "":
		fmt.Fprintln(printed, denials)
		if answer.Ask != nil { // it may be asking because of them
			answer.Ask.Context = json.RawMessage(quote(denials))
		}
	}
	if !usage.Used.IsZero() || !order.Share.IsZero() {
		answer.Usage = &usage
	}
	slot.Progress.Result = &state.Result{Answer: answer}
	return nil
}

func (w *Worker) converse(ctx context.Context, slot *state.Slot, order *protocol.Order, printed io.Writer, meter *meter, log *slog.Logger) (
	answer *state.Answer, _ harness.Result, _ error,
) {
	tree, err := worktree.Enter(ctx, order, log)
	if err != nil {
		return nil, harness.Result{Final: true}, err
	}
	adapter, err := w.cfg.Harness.Open()
	job, jobErr := w.job(slot, order)
	if err := cmp.Or(err, w.cfg.Harness.Measures(order.Share), checkWorkdir(order), jobErr); err != nil {
		return nil, harness.Result{Final: true}, err
	}
	job.Log, job.Spent = printed, meter.set
	job.Raise = func(used budget.Amount) budget.Amount { return meter.raise(ctx, used) }
	result, err := harness.Converse(ctx, adapter, job, func(text []byte) (refusal error) {
		if json.Valid(text) {
			text = w.masker.MaskJSON(text)
		}
		answer, refusal = readAnswer(slot.RunRef, order, text)
		return refusal
	})
	if err == nil && answer.Ask == nil && answer.Reject == nil {
		err = tree.Commit(ctx, order)
	}
	return answer, result, err
}

// job describes an order to the harness, and fills its run directory.
func (w *Worker) job(slot *state.Slot, order *protocol.Order) (harness.Job, error) {
	var bags struct {
		ClaudeCode json.RawMessage `json:"claude-code"`
	}
	_ = json.Unmarshal(order.X, &bags) // an x that is absent, or no map, has none
	timeout, timeoutErr := workflow.Timeout(order.Spec)
	idle, idleErr := workflow.IdleTimeout(order.Spec)
	packet, packetErr := protocol.Marshal(order)
	job := harness.Job{
		ID: slot.Run, Dir: slot.Dir().OutputPath(slot.Run), WorkDir: workdir(order), Packet: packet,
		Env: w.env(slot, order), Schema: answerSchema, Model: order.Model, ClaudeCode: bags.ClaudeCode, Budget: order.Share,
		Timeout:     cmp.Or(timeout, w.cfg.Harness.TimeoutOr(harness.DefaultTimeout)),
		IdleTimeout: cmp.Or(idle, w.cfg.Harness.IdleTimeout(), harness.DefaultIdleTimeout),
		Started: func(group process.Group) {
			slot.Progress.Group = group
			_ = slot.Save() // it matters only if we are killed, and the agent is already running
		},
	}
	job.Prompt = prompt(order, job.PacketPath())
	return job, cmp.Or(timeoutErr, idleErr, packetErr, os.MkdirAll(job.Dir, 0o700),
		os.WriteFile(job.PacketPath(), packet, 0o600), os.WriteFile(filepath.Join(job.Dir, schemaFile), answerSchema, 0o600))
}
