package harness

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"owenwork/internal/process"
)

// maxEvent is the longest line that is read. It is many times what a model can say at once.
const maxEvent = 8 << 20

// A dialect is what differs between agent CLIs: how one is called, and what it prints.
type dialect interface {
	// prepare completes the job's prompt and returns the CLI's arguments.
	prepare(job *Job) ([]string, error)
	// read adds one line of output to t. It returns false if that is no event.
	read(t *transcript, line []byte) bool
	// poll adds to t what the CLI records elsewhere.
	poll(t *transcript)
}

// A cli runs an agent CLI with nobody at its terminal, and follows its events.
type cli struct {
	in      Integration
	program string
	dialect dialect
}

func newCLI(in Integration, d dialect) (Adapter, error) {
	switch {
	case in.Command != "":
		return nil, errors.New("command is only for spawn-cli; use program and args")
	case in.Adapter == Codex && in.AllowedTools != nil:
		return nil, errors.New("allowed_tools is only for claude; Codex is confined by its sandbox")
	case in.Adapter == Claude && in.Sandbox != "":
		return nil, errors.New("sandbox is only for codex; Claude Code is confined by allowed_tools")
	}
	program, err := process.Find(cmp.Or(in.Program, in.Adapter))
	if err != nil {
		return nil, fmt.Errorf("%w; install it, or name it as the program of an integration", err)
	}
	return cli{in, program, d}, nil
}

func (c cli) Dispatch(ctx context.Context, job Job) (Result, error) {
	if job.Prompt == "" {
		return Result{Final: true}, fmt.Errorf("the %s adapter was given no prompt", c.in.Adapter)
	}
	job.Timeout = cmp.Or(job.Timeout, c.in.TimeoutOr(DefaultTimeout))
	job.IdleTimeout = cmp.Or(job.IdleTimeout, DefaultIdleTimeout)
	args, err := c.dialect.prepare(&job)
	if err != nil {
		return Result{Final: true}, err
	}

	affordable, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	t := newTranscript(job, func() { stop(ErrOverBudget) })
	complaints := &tail{}
	stderr := &maskedLog{to: io.MultiWriter(complaints, job.Log), masker: t.masker}
	stdout := &lines{each: func(line []byte) {
		if line == nil {
			t.logf("(a line of over %d MiB is left out)", maxEvent>>20)
		} else if !c.dialect.read(t, line) {
			t.hear(string(line))
		}
	}}
	err = supervise(affordable, job, append([]string{c.program}, args...), stdout, stderr)
	stdout.flush()
	stderr.flush()
	c.dialect.poll(t)
	if errors.Is(err, ErrInterrupted) && ctx.Err() == nil {
		err = ErrOverBudget
	}
	return t.conclude(err, complaints.lines(3))
}

// A transcript is what the events of one run of a CLI have said so far.
type transcript struct {
	Result
	job       Job
	masker    *process.Masker
	overspent func()

	// ended says that the CLI has closed its turn, and failure why that went wrong.
	ended   bool
	failure error
	// lastWords is the agent's latest message.
	lastWords string
	// limit is set while the provider refuses requests.
	limit *LimitError

	responses map[string]bool // Claude Code's, once counted
	rollout   rollout         // Codex's
}

func newTranscript(job Job, overspent func()) *transcript {
	return &transcript{Result: Result{Conversation: job.Resume}, job: job, masker: newMasker(), overspent: overspent, responses: map[string]bool{}}
}

func (t *transcript) mask(text string) string { return string(t.masker.Mask([]byte(text), 0)) }

func (t *transcript) logf(format string, args ...any) {
	_, _ = io.WriteString(t.job.Log, t.mask(fmt.Sprintf(format, args...))+"\n") // The agent can work without a reader.
}

// note logs one line about something long. It masks first, since half a secret would not be known.
func (t *transcript) note(label, text string) { t.logf("%s %s", label, brief(t.mask(text))) }

func (t *transcript) hear(message string) {
	if message = strings.TrimSpace(message); message != "" {
		t.lastWords = message
		t.logf("%s", message)
	}
}

func (t *transcript) fail(message string) {
	t.lastWords, t.failure = message, errors.New("the agent failed: "+brief(t.mask(message)))
}

func (t *transcript) deny(tool string) {
	if tool = brief(t.mask(tool)); !slices.Contains(t.Denied, tool) && len(t.Denied) < 10 {
		t.Denied = append(t.Denied, tool)
	}
}

// spend records the job's usage so far.
func (t *transcript) spend(usage Usage) {
	if usage == t.Usage {
		return
	}
	t.Usage, t.Conversation.Usage = usage, t.job.Resume.Usage.Plus(usage)
	if t.job.Spent != nil {
		t.job.Spent(usage)
	}
}

// goOn stops an agent that is about to do more, if its budget is spent. One that is giving its answer is left to finish.
func (t *transcript) goOn() {
	if t.Usage.Amount().Reaches(t.job.Budget) {
		t.overspent()
	}
}

// conclude says what the run came to. Exit codes say little: each CLI exits 0 after some failures.
func (t *transcript) conclude(ending error, complaints string) (Result, error) {
	if t.Conversation.ID == "" && t.Usage == (Usage{}) {
		t.Final = true // it never got as far as a model
	}
	if t.ended && t.failure == nil {
		if t.Output == nil {
			t.Output = objectIn(t.lastWords)
		}
		// An answer that was paid for is kept, however the process then ended.
		if t.Output != nil {
			t.Delivered, t.Output = true, t.masker.MaskJSON(t.Output)
			return t.Result, nil
		}
	}
	t.Output = nil
	if errors.Is(ending, ErrInterrupted) || errors.Is(ending, ErrOverBudget) {
		return t.Result, ending
	}
	_, exited := errors.AsType[exitError](ending)
	stopped := ending != nil && !exited
	// A long message that mentions a limit is the agent's own, about its work.
	if notice := t.mask(cmp.Or(t.lastWords, complaints)); !stopped && (t.failure != nil || len(notice) < 500) {
		if said := limitIn(notice, time.Now()); said != nil && (t.limit == nil || t.limit.ResetAt.IsZero()) {
			t.limit = said
		}
	}
	switch {
	case errors.Is(t.failure, ErrOverBudget):
		return t.Result, t.failure
	case t.limit != nil:
		return t.Result, t.limit
	case stopped:
		return t.Result, ending
	case t.failure != nil:
		return t.Result, t.failure
	case ending != nil && complaints != "":
		return t.Result, fmt.Errorf("%w: %s", ending, brief(complaints))
	case ending != nil:
		return t.Result, ending
	case !t.ended:
		return t.Result, errors.New("the agent exited in the middle of its turn")
	}
	t.Delivered = true
	return t.Result, nil
}

// objectIn returns the JSON object that a message is, or ends with in a code fence.
func objectIn(message string) []byte {
	if before, fenced := strings.CutSuffix(message, "```"); fenced {
		_, message, _ = strings.Cut(before[strings.LastIndex("\n"+before, "\n```")+1:], "\n")
	}
	if object := []byte(strings.TrimSpace(message)); json.Valid(object) && object[0] == '{' {
		return object
	}
	return nil
}

// lines calls each with every line that is written to it, or with nil for one over maxEvent.
type lines struct {
	each    func([]byte)
	line    []byte
	tooLong bool
}

func (l *lines) Write(p []byte) (int, error) {
	for part := range bytes.Lines(p) {
		if l.tooLong = l.tooLong || len(l.line)+len(part) > maxEvent; !l.tooLong {
			l.line = append(l.line, part...)
		}
		if part[len(part)-1] == '\n' {
			l.flush()
		}
	}
	return len(p), nil
}

func (l *lines) flush() {
	if l.tooLong {
		l.each(nil)
	} else if len(l.line) > 0 {
		l.each(l.line)
	}
	l.line, l.tooLong = l.line[:0], false
}
