package harness

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	"owenwork/internal/process"
)

// What an agent gets unless its job says otherwise.
const (
	DefaultTimeout     = time.Hour
	DefaultIdleTimeout = 15 * time.Minute
)

// farewell is how long an agent has after SIGINT, on which Claude Code says what it has spent. On SIGTERM it does not.
const farewell = 2 * time.Second

// markVariable tells one agent's descendants from all others. A run's id may also be in use in another project.
const markVariable = "OWENWORK_AGENT"

// Withheld are the variables that would let an agent, or a command, into a hub.
var Withheld = []string{"OWENWORK_TOKEN", "OWENWORK_DB", "OWENLOOP_CREDENTIAL_COMMAND"}

// ErrInterrupted says that the caller's context ended before the agent did.
var ErrInterrupted = errors.New("the run was interrupted")

// A timedOut is the time in which an agent did not finish.
type timedOut time.Duration

func (t timedOut) Error() string {
	return fmt.Sprintf("the agent did not finish in %v; raise the step's spec.timeout or the integration's timeout_seconds if it needs longer", time.Duration(t))
}

// An exitError is an agent's own exit with a code other than 0.
type exitError int

func (e exitError) Error() string {
	return fmt.Sprintf("the agent's command exited with code %d", int(e))
}

// supervise runs an agent, with the prompt as its input, until it exits, runs out of
// time or ctx ends. It leaves none of the agent's processes behind.
func supervise(ctx context.Context, job Job, args []string, stdout, stderr io.Writer) error {
	if ctx.Err() != nil {
		return ErrInterrupted
	}
	stdin, err := inputFile(job.Prompt)
	if err != nil {
		return fmt.Errorf("cannot save the prompt: %w", err)
	}
	defer stdin.Close()

	wanted, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	defer time.AfterFunc(job.Timeout, func() { stop(timedOut(job.Timeout)) }).Stop()
	patience := cmp.Or(job.IdleTimeout, max(job.Timeout, DefaultIdleTimeout))
	idle := time.AfterFunc(patience, func() {
		stop(fmt.Errorf("the agent printed nothing for %v; raise the step's spec.idleTimeout or the integration's idle_timeout_seconds if it needs longer", patience))
	})
	defer idle.Stop()
	heard := writerFunc(func([]byte) { idle.Reset(patience) })

	alive, end := context.WithCancel(context.WithoutCancel(ctx))
	defer end()
	mark, undisturbed := markVariable+"="+rand.Text(), func() bool { return true }
	exit, err := process.Run(alive, process.Command{
		Args: args, Dir: job.WorkDir, Env: environment(job, mark), Mark: mark, Thorough: true,
		Stdin: stdin, Stdout: io.MultiWriter(heard, stdout), Stderr: io.MultiWriter(heard, stderr),
		Started: func(group process.Group) {
			leader := process.Identify(group.ID)
			undisturbed = context.AfterFunc(wanted, func() {
				if args[0] == shell { // which would not pass the signal on
					end()
					return
				}
				leader.Signal(syscall.SIGINT)
				time.AfterFunc(farewell, end)
			})
			if job.Started != nil {
				job.Started(group)
			}
		},
	})
	switch stopped := !undisturbed() && (exit.Stopped || args[0] != shell); {
	case err != nil:
		return err
	case stopped && ctx.Err() != nil:
		return ErrInterrupted
	case stopped:
		return context.Cause(wanted)
	case exit.Signal != "":
		return fmt.Errorf("the agent's command was ended by %s", exit.Signal)
	case exit.Code != 0:
		return exitError(exit.Code)
	}
	return nil
}

// superviseShell is [supervise] for shell text, all of whose output goes to the job's log. It returns the end of that.
func superviseShell(ctx context.Context, job Job, script string) (*tail, error) {
	said := &tail{}
	log, masker := io.MultiWriter(said, job.Log), newMasker()
	stdout, stderr := &maskedLog{to: log, masker: masker}, &maskedLog{to: log, masker: masker}
	err := supervise(ctx, job, []string{shell, "-c", script}, stdout, stderr)
	stdout.flush()
	stderr.flush()
	return said, err
}

const shell = "/bin/sh"

// inputFile returns a nameless file that holds text. Unlike a pipe, it needs no writer and cannot fill up.
func inputFile(text string) (*os.File, error) {
	file, err := os.CreateTemp("", "owenwork-prompt-")
	if err != nil {
		return nil, err
	}
	_, err = file.WriteAt([]byte(text), 0)
	if err = errors.Join(err, os.Remove(file.Name())); err != nil {
		file.Close()
		return nil, err
	}
	return file, nil
}

// environment returns the job's variables, and those of ours that it does not replace and an agent may have.
func environment(job Job, mark string) []string {
	env := []string{mark, RunVariable + "=" + job.ID}
	for _, p := range placeholders {
		env = append(env, p.variable+"="+p.value(job))
	}
	taken := slices.Clone(Withheld)
	return slices.DeleteFunc(slices.Concat(env, job.Env, os.Environ()), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		unwanted := slices.Contains(taken, name)
		taken = append(taken, name)
		return unwanted
	})
}
