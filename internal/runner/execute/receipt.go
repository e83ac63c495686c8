package execute

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"time"

	"owenwork/internal/process"
	"owenwork/internal/protocol"
)

func (w *Worker) receipt(run protocol.RunRef, order *protocol.Order, started time.Time, exit *process.Exit) *protocol.Receipt {
	r := &protocol.Receipt{
		Kind:         protocol.ReceiptKind,
		Command:      order.Command,
		OutputHash:   w.capture.Hash(),
		OutputTail:   w.capture.Tail(),
		StartedAt:    protocol.At(started),
		FinishedAt:   protocol.At(time.Now()),
		Orchestrator: w.holder.ID,
		Workflow:     run.Workflow,
		Run:          run.Run,
		Step:         order.Step,
	}
	r.DurationMs = max(0, int64(r.FinishedAt-r.StartedAt))
	r.StdoutBytes, r.StderrBytes = w.capture.Sizes()
	if exit != nil {
		if r.Signal = exit.Signal; r.Signal == "" {
			r.ExitCode = &exit.Code
		}
	}
	return r
}

// encode completes a receipt with what went wrong, and returns it as a value that a hub will take.
func encode(receipt *protocol.Receipt, failure error) (json.RawMessage, error) {
	if failure != nil {
		receipt.Error, receipt.Payload = failure.Error(), nil
	}
	value, err := protocol.Marshal(receipt)
	if err != nil || receipt.Payload == nil {
		return value, err
	}
	// A payload within the limits may still take the receipt over them.
	if _, err := protocol.Object(value); err != nil {
		return encode(receipt, unusable(err))
	}
	return value, nil
}

// report logs a finished command, with its output if anyone will want to know why.
func report(log *slog.Logger, order *protocol.Order, receipt *protocol.Receipt, undelivered error) {
	level, ending := slog.LevelWarn, receipt.Error
	switch {
	case ending != "":
	case receipt.ExitCode == nil:
		ending = receipt.Signal
	default:
		ending = fmt.Sprint("exit code ", *receipt.ExitCode)
		if *receipt.ExitCode == 0 && undelivered == nil {
			level = slog.LevelInfo
		}
	}
	if log.Enabled(context.Background(), level) {
		log.Log(context.Background(), level, "command ended",
			"step", order.Step, "with", ending, "dir", workdir(order), "tail", receipt.OutputTail)
	}
}
