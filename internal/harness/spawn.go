package harness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"
)

// A placeholder in a command stands for a variable. The shell expands a
// variable after it has parsed the command, so no value can become syntax.
type placeholder struct {
	text, variable string
	value          func(Job) string
}

var placeholders = []placeholder{
	{"{packet}", PacketVariable, Job.PacketPath},
	{"{output}", OutputVariable, Job.OutputPath},
	{"{run_dir}", "OWENWORK_RUN_DIR", func(j Job) string { return j.Dir }},
	{"{work_item}", "OWENWORK_WORK_ITEM", func(j Job) string { return j.Item }},
	{"{skill}", "OWENWORK_SKILL", func(j Job) string { return j.Skill }},
	{"{stage}", "OWENWORK_STAGE", func(j Job) string { return j.Stage }},
	{"{model}", "OWENWORK_MODEL", func(j Job) string { return j.Model }},
	{"{usage}", "OWENWORK_USAGE", Job.usagePath},
	{"{budget_usd}", "OWENWORK_BUDGET_USD", func(j Job) string { return limitText(j.Budget.USD) }},
	{"{budget_tokens}", "OWENWORK_BUDGET_TOKENS", func(j Job) string { return limitText(float64(j.Budget.Tokens)) }},
}

// A spawner runs a shell command and waits for it.
type spawner struct {
	in     Integration
	script string
}

func newSpawner(in Integration) (Adapter, error) {
	if strings.TrimSpace(in.Command) == "" {
		return nil, errors.New("command is empty; write one such as `my-agent {packet} {output}`")
	}
	if i := slices.IndexFunc(in.Reports, func(measure string) bool { return measure != inUSD && measure != inTokens }); i >= 0 {
		return nil, fmt.Errorf("reports has %q; it takes %s and %s", in.Reports[i], inUSD, inTokens)
	}
	return spawner{in, expand(in.Command)}, nil
}

func (s spawner) Dispatch(ctx context.Context, job Job) (Result, error) {
	job.Model = s.in.model(job.Model)
	job.Timeout = cmp.Or(job.Timeout, s.in.TimeoutOr(10*time.Minute))
	if job.Prompt != "" {
		job.Prompt += "\nGive your answer by writing that JSON object to the file " + job.OutputPath() + "\n"
	}
	if err := os.Remove(job.usagePath()); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return Result{Final: true}, fmt.Errorf("cannot remove the earlier usage: %w", errors.Unwrap(err))
	}
	said, err := superviseShell(ctx, job, s.script)

	usage, complete := s.usage(job)
	result := Result{Usage: usage}
	// What follows a limit notice is an exit, with any code, and no answer.
	if _, exited := errors.AsType[exitError](err); err == nil || exited {
		result.Final = complete
		if info, missing := os.Stat(job.OutputPath()); missing != nil || info.Size() == 0 {
			if limit := limitIn(said.lines(3), time.Now()); limit != nil {
				return result, limit
			}
		}
	}
	result.Delivered = err == nil
	return result, err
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
