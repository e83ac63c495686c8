package harness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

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
