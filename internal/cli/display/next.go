package display

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"owenwork/internal/protocol"
)

// A Place is what a suggested command needs in order to work where its reader is.
type Place struct {
	// Dir is the reader's working directory.
	Dir string
	// DB or Origin is the flag that named the hub, if one did.
	DB, Origin string
	// Account is the value of --as.
	Account string
	// UpRunning says that an `up` is serving the instance, so that another would be refused.
	UpRunning bool
}

// flag returns a flag with its value, or nothing if it has none.
func flag(name, value string) []string {
	if value == "" {
		return nil
	}
	return []string{name, value}
}

// Up returns the command that continues an instance of `up`.
func (p Place) Up(up protocol.Up, flags ...string) string {
	file := up.File
	if strings.HasPrefix(file, "-") {
		file = "./" + file
	}
	cd, db := "", p.DB
	if up.Dir != p.Dir {
		if cd = Command("cd", up.Dir) + " && "; db != "" && !filepath.IsAbs(db) {
			db = filepath.Join(p.Dir, db)
		}
	}
	return cd + Command(slices.Concat([]string{"owenwork", "up", file}, flag("--harness", up.Harness), budgetFlags(up.Budget), flags, flag("--db", db))...)
}

func (p Place) flow(verb, id string, args []string, flags ...string) string {
	command := []string{"owenwork", "flow", verb, ShortID(id)}
	flags = slices.Concat(flags, flag("--db", p.DB), flag("--origin", p.Origin), flag("--as", p.Account))
	if len(args) > 0 && strings.HasPrefix(args[0], "-") { // a path that looks like a flag
		return Command(slices.Concat(command, flags, []string{"--"}, args)...)
	}
	return Command(slices.Concat(command, args, flags)...)
}

type hint struct{ command, why string }

func next(b *strings.Builder, s *protocol.Status, place Place) {
	if s.State == protocol.Done {
		return
	}
	var hints []hint
	for _, step := range s.Steps {
		for _, h := range hintsFor(s, step, place) {
			if len(hints) < maxRows && !slices.Contains(hints, h) {
				hints = append(hints, h)
			}
		}
	}
	broke := s.Cost != nil && slices.ContainsFunc(s.Steps, protocol.StepStatus.OutOfBudget)
	switch stopped := s.Up != nil && !place.UpRunning && !s.Terminal; {
	case broke && stopped:
		up := *s.Up
		up.Budget = raised(s.Cost.Account)
		hints = append(hints, hint{place.Up(up), "raise the budget, and run what is left"})
	case broke:
		hints = append(hints, hint{place.flow("budget", s.Workflow, nil, budgetFlags(raised(s.Cost.Account))...), "raise the budget"})
	case stopped:
		hints = append(hints, hint{place.Up(*s.Up), "run what is left"})
	}
	for _, pool := range s.Unserved {
		proxy := append([]string{"owenwork", "proxy", "--serve-pools", pool}, flag("--origin", place.Origin)...)
		why := "pool " + Line(pool) + " has work and no runner"
		if s.Runner != "" {
			why += "; sameRunner keeps it for " + Line(s.Runner)
		}
		hints = append(hints, hint{Command(proxy...), why})
	}
	if s.DefDrift {
		hints = append(hints, hint{place.flow("adopt", s.Workflow, nil), "move to the newest version of " + Line(s.Def)})
	}
	if len(hints) == 0 {
		return
	}
	fmt.Fprintf(b, "\n%s\n", bold.Render("Next:"))
	width := 0
	for _, h := range hints {
		width = max(width, min(len(h.command), 70))
	}
	for _, h := range hints {
		fmt.Fprintf(b, "  %s  %s\n", pad(h.command, width), faint.Render("# "+h.why))
	}
}

func hintsFor(s *protocol.Status, step protocol.StepStatus, place Place) []hint {
	name, id := label(step.Step, step.Key), cmp.Or(step.Workflow, s.Workflow)
	path, pathAndValue := []string{step.Path}, []string{step.Path, `{"KEY": "VALUE"}`}
	if step.Retryable() && (s.Up == nil || s.State == protocol.Cancelled) { // otherwise `up` retries by itself
		return []hint{{place.flow("retry", id, path), "run " + name + " again"}}
	}
	switch step.State {
	case protocol.StepFailed:
		if step.Key != "" {
			return []hint{{place.flow("retract", id, []string{step.Key}), "go on without it"}}
		}
	case protocol.StepRejected:
		return []hint{
			{place.flow("retract", id, path), "go on without it"},
			{place.flow("retry", id, []string{step.Subject}), "replace every element"},
		}
	case protocol.StepHeld:
		return []hint{
			{place.flow("retry", id, path), "if it is safe to run " + name + " again"},
			{place.flow("accept", id, path), "if it has done its work"},
		}
	case protocol.StepQuestion:
		return []hint{{place.flow("retry", id, path, "--text", "YOUR ANSWER"), "answer " + name}}
	case protocol.StepInput:
		return []hint{{place.flow("provide", id, pathAndValue), "give " + name + " a value"}}
	case protocol.StepApproval:
		hints := []hint{{place.flow("accept", id, path), "approve"}}
		if step.Subject != "" {
			hints = append(hints, hint{place.flow("reject", id, []string{step.Subject}, "--text", "WHY NOT"), "send " + Line(step.Subject) + " back"})
		}
		return hints
	case protocol.StepReady:
		if s.Up == nil && step.Kind == protocol.KindAgent {
			proxy := append([]string{"owenwork", "proxy", "--harness", "claude"}, flag("--origin", place.Origin)...)
			return []hint{{Command(proxy...), "if no runner takes agents' steps yet"}}
		}
		if s.Up == nil || step.Kind == protocol.KindCommand || step.Kind == protocol.KindAgent && s.Up.Harness != "" {
			return nil
		}
		var hints []hint
		if step.Kind == protocol.KindAgent {
			hints = append(hints, hint{place.Up(*s.Up, "--harness", "claude"), "have an agent do it"})
		}
		if step.Path != "" {
			hints = append(hints, hint{place.flow("accept", id, pathAndValue), "do " + name + " by hand"})
		}
		return hints
	}
	return nil
}
