package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"owenwork/internal/cli/display"
	"owenwork/internal/cli/up"
	"owenwork/internal/protocol"
)

const followEvery = 250 * time.Millisecond

func (o *operator) logs() *cobra.Command {
	var r logReader
	cmd := &cobra.Command{
		Use:   "logs ID [STEP]",
		Short: "Print what steps printed, attempt by attempt",
		Long: `Print what an instance's steps printed, or one step, attempt by attempt and with secrets masked.
A step of a called workflow is CALLER/STEP. The line that names each attempt goes to stderr.

With --json, print one object a line, each with a stretch of a log and whose it is.`,
		Example: "  owenwork flow logs wf_4ab3 test\n  owenwork flow logs wf_4ab3 --follow",
		Args:    exactly("ID", "[STEP]"),
		RunE: o.run(func(ctx context.Context, args []string) error {
			r.operator, r.id, r.known = o, args[0], map[string]int{}
			if len(args) > 1 {
				r.step = args[1]
			}
			return r.print(ctx)
		}),
	}
	cmd.Flags().BoolVarP(&r.follow, "follow", "f", false, "keep printing until nothing more can run")
	cmd.Flags().StringVar(&r.key, "key", "", "of a map step, print only this `ELEMENT`, such as files[3]")
	cmd.Flags().IntVar(&r.attempt, "attempt", 0, "print only attempt `N`, counting from 1")
	return cmd
}

// A logReader prints logs in rounds. Each finds the runs that are new, and reads every open one to its end.
type logReader struct {
	operator      *operator
	id, step, key string
	attempt       int
	follow        bool

	// began is the instance of the `up` that serves this one, if that is on this machine.
	began   string
	known   map[string]int // by instance, the Seq of its last run that has been found
	open    []*openLog
	printed *openLog // the one that was printed last
	midLine bool
}

// An openLog is a run whose log has not been read for the last time.
type openLog struct {
	protocol.RunRef
	Step    string `json:"step"`
	Key     string `json:"key,omitempty"`
	Attempt int    `json:"attempt"`

	offset int64
	text   display.Stream
}

func (r *logReader) print(ctx context.Context) error {
	if r.attempt < 0 {
		return usagef("--attempt counts from 1")
	}
	for reached, failing := false, false; ; time.Sleep(followEvery) {
		more, err := r.round(ctx)
		switch {
		case err == nil && !more:
			if r.printed == nil {
				fmt.Fprintln(os.Stderr, "No such run has printed anything.")
			}
			return nil
		case err != nil && (!reached || protocol.Refused(err)):
			return err
		case err != nil && !failing:
			fmt.Fprintf(os.Stderr, "%s; still trying.\n", display.Line(err.Error()))
		}
		reached, failing = r.follow, err != nil
	}
}

// round reports whether another should follow.
func (r *logReader) round(ctx context.Context) (more bool, err error) {
	// This is asked first, so that a run which begins and ends meanwhile is still found.
	if more = r.follow; more && len(r.open) == 0 {
		status, err := r.operator.look(ctx, r.id)
		if err != nil {
			return false, err
		}
		if more = mayRun(status, r.step); status.Up != nil && r.operator.store != "" {
			r.began = status.Up.Instance
		}
	}
	// The runs of an `up` that was killed stay open until the next.
	if db := r.operator.store; r.began != "" && !up.Running(db, r.began) && !up.Working(db, r.began) {
		more, r.follow = false, false
	}
	if err := r.find(ctx, r.id, r.step, ""); err != nil {
		return false, err
	}
	var live []*openLog
	for i, log := range r.open {
		if alive, err := r.read(ctx, log); err != nil {
			r.open = append(live, r.open[i:]...)
			return false, err
		} else if alive {
			live = append(live, log)
		}
	}
	r.open = live
	return more || r.follow && len(live) > 0, nil
}

// mayRun reports whether a step, or with "" any, can run again without a person's act.
func mayRun(status *protocol.Status, step string) bool {
	over := func(s protocol.StepStatus) bool {
		return s.Step == step && s.Key == "" && (s.State == protocol.StepDone || s.State == protocol.StepSkipped || s.State.NeedsPerson())
	}
	cleaningUp := status.State == protocol.Cancelled && !status.Terminal
	return (status.State == protocol.Running || cleaningUp) && !slices.ContainsFunc(status.Steps, over)
}

// find opens the new runs of an instance and of those that it calls.
func (r *logReader) find(ctx context.Context, id, step, prefix string) (err error) {
	response := &protocol.AttemptsResponse{More: true}
	for response.More {
		request := protocol.AttemptsRequest{Workflow: id, Step: step, Key: r.key, After: r.known[id]}
		if response, err = r.operator.client.Attempts(ctx, request); err != nil {
			return err
		}
		for _, a := range response.Attempts {
			r.known[id] = a.Seq
			if (a.Live() || a.LogEnd > 0) && (r.attempt == 0 || r.attempt == a.Number) {
				run := protocol.RunRef{Workflow: response.Workflow, Run: a.Run}
				r.open = append(r.open, &openLog{RunRef: run, Step: prefix + a.Step, Key: a.Key, Attempt: a.Number})
			}
		}
	}
	for _, call := range response.Calls {
		if err := r.find(ctx, call.Workflow, "", prefix+call.Step+"/"); err != nil {
			return err
		}
	}
	return nil
}

// read prints what is new in a log, and reports whether more may come.
func (r *logReader) read(ctx context.Context, log *openLog) (live bool, err error) {
	for {
		piece, err := r.operator.client.ReadLog(ctx, protocol.ReadLogRequest{RunRef: log.RunRef, Offset: log.offset})
		if err != nil {
			return false, err
		}
		log.offset = piece.End
		r.write(log, piece, !piece.More && (!piece.Live || !r.follow))
		if !piece.More {
			return piece.Live, nil
		}
	}
}

// write ignores errors: a closed pipe ends the process by a signal.
func (r *logReader) write(log *openLog, piece *protocol.ReadLogResponse, last bool) {
	if r.operator.json {
		if len(piece.Data) > 0 {
			line, _ := json.Marshal(struct {
				*openLog
				Skipped int64  `json:"skipped,omitempty"`
				Text    string `json:"text"`
			}{log, piece.Skipped, string(piece.Data)})
			r.printed = log
			fmt.Println(display.JSON(string(line)))
		}
		return
	}
	text := log.text.Text(piece.Data, last)
	if log != r.printed && text != "" {
		r.printed = log
		r.remark(display.Attempt(log.Step, log.Key, log.Attempt))
	}
	if piece.Skipped > 0 {
		r.remark(fmt.Sprintf("[%d bytes are left out here]", piece.Skipped))
	}
	if text != "" {
		fmt.Print(text)
		r.midLine = text[len(text)-1] != '\n'
	}
	if last && log == r.printed {
		r.endLine()
	}
}

func (r *logReader) remark(line string) {
	r.endLine()
	fmt.Fprintln(os.Stderr, line)
}

func (r *logReader) endLine() {
	if r.midLine {
		r.midLine = false
		fmt.Println()
	}
}
