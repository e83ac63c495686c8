package harness

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"owenwork/internal/process"
)

// A placeholder in a command stands for a variable. The shell expands a
// variable after it has parsed the command, so no value can become syntax.
type placeholder struct {
	text, variable string
	value          func(Job) string
}

var placeholders = []placeholder{
	{"{packet}", "OWENWORK_PACKET", Job.PacketPath},
	{"{output}", "OWENWORK_OUTPUT", Job.OutputPath},
	{"{run_dir}", "OWENWORK_RUN_DIR", func(j Job) string { return j.Dir }},
	{"{work_item}", "OWENWORK_WORK_ITEM", func(j Job) string { return j.Item }},
	{"{skill}", "OWENWORK_SKILL", func(j Job) string { return j.Skill }},
	{"{stage}", "OWENWORK_STAGE", func(j Job) string { return j.Stage }},
}

// withheld are the variables that would let an agent into a hub.
var withheld = []string{"OWENWORK_TOKEN", "OWENWORK_DB", "OWENLOOP_CREDENTIAL_COMMAND"}

// A spawner runs a shell command and waits for it.
type spawner struct {
	script  string
	timeout time.Duration
}

func newSpawner(in Integration) (Adapter, error) {
	if strings.TrimSpace(in.Command) == "" {
		return nil, errors.New("command is empty; write one such as `my-agent {packet} {output}`")
	}
	return spawner{expand(in.Command), in.timeoutOr(10 * time.Minute)}, nil
}

func (s spawner) Dispatch(ctx context.Context, job Job) (Result, error) {
	mark := RunVariable + "=" + job.ID
	env := []string{mark}
	for _, p := range placeholders {
		env = append(env, p.variable+"="+p.value(job))
	}
	for _, entry := range os.Environ() {
		name, _, _ := strings.Cut(entry, "=")
		ours := name == RunVariable || slices.ContainsFunc(placeholders, func(p placeholder) bool { return p.variable == name })
		if !ours && !slices.Contains(withheld, name) {
			env = append(env, entry)
		}
	}

	if job.Started == nil {
		job.Started = func(process.Group) {}
	}
	masker := process.NewMasker(process.Secrets(os.Environ()))
	stdout, stderr := &maskedLog{to: job.Log, masker: masker}, &maskedLog{to: job.Log, masker: masker}
	limited, cancel := context.WithTimeout(ctx, s.timeout)
	defer cancel()
	exit, err := process.Run(limited, process.Command{
		Args: []string{"/bin/sh", "-c", s.script}, Dir: job.WorkDir, Env: env, Mark: mark,
		Stdout: stdout, Stderr: stderr, Started: job.Started,
	})
	stdout.flush()
	stderr.flush()
	switch {
	case err != nil:
	case exit.Stopped && ctx.Err() != nil:
		err = errInterrupted
	case exit.Stopped:
		err = timedOut(s.timeout)
	case exit.Signal != "":
		err = fmt.Errorf("the agent's command was ended by %s", exit.Signal)
	case exit.Code != 0:
		err = fmt.Errorf("the agent's command exited with code %d", exit.Code)
	}
	return Result{Delivered: err == nil}, err
}

// expand replaces each placeholder with a reference to its variable that makes
// one word, whether the command has it bare or inside either kind of quotes.
func expand(command string) string {
	var script strings.Builder
	closers := []byte{0} // what would end each construct that is open
	for i := 0; i < len(command); {
		rest, closer := command[i:], closers[len(closers)-1]
		if at := slices.IndexFunc(placeholders, func(p placeholder) bool { return strings.HasPrefix(rest, p.text) }); at >= 0 {
			// Unlike "$V", this form is quoted both inside double quotes and outside them.
			reference := fmt.Sprintf(`${%[1]s+"$%[1]s"}`, placeholders[at].variable)
			if closer == '\'' {
				reference = "'" + reference + "'"
			}
			script.WriteString(reference)
			i += len(placeholders[at].text)
			continue
		}
		n := 1
		switch c := rest[0]; {
		case c == closer && len(closers) > 1:
			closers = closers[:len(closers)-1]
		case closer == '\'':
		case c == '\\', strings.HasPrefix(rest, "${"): // ${output} is the shell's own variable.
			n = min(2, len(rest))
		case strings.HasPrefix(rest, "$("):
			n, closers = 2, append(closers, ')')
		case closer == '"':
		case c == '"', c == '\'':
			closers = append(closers, c)
		case c == '(':
			closers = append(closers, ')')
		case c == '#' && (i == 0 || strings.IndexByte(" \t\n;", command[i-1]) >= 0):
			comment, _, _ := strings.Cut(rest, "\n")
			n = len(comment)
		}
		script.WriteString(rest[:n])
		i += n
	}
	return script.String()
}
