package display

import (
	"fmt"
	"slices"
	"strings"

	"owenwork/internal/protocol"
)

// A Place is what a suggested command needs in order to work where its reader is.
type Place struct {
	// Dir is the reader's working directory.
	Dir string
	// Flags name the hub, if it is not the default one.
	Flags []string
}

// Up returns the command that continues an instance of `up`.
func (p Place) Up(up protocol.Up, flags ...string) string {
	file := up.File
	if strings.HasPrefix(file, "-") {
		file = "./" + file
	}
	command := Command(slices.Concat([]string{"owenwork", "up", file}, flags, p.Flags)...)
	if up.Dir != p.Dir {
		return Command("cd", up.Dir) + " && " + command
	}
	return command
}

func (p Place) flow(verb, id string, args ...string) string {
	return Command(slices.Concat([]string{"owenwork", "flow", verb, ShortID(id)}, args, p.Flags)...)
}

type hint struct{ command, why string }

func next(b *strings.Builder, s *protocol.Status, place Place) {
	if s.State == protocol.Done || s.State == protocol.Cancelled {
		return
	}
	var hints []hint
	for _, step := range s.Steps {
		hints = append(hints, hintsFor(s, step, place)...)
	}
	hints = hints[:min(len(hints), maxRows)]
	if s.Up != nil {
		hints = append(hints, hint{place.Up(*s.Up), "run what is left"})
	}
	for _, pool := range s.Unserved {
		hints = append(hints, hint{Command("owenwork", "proxy", "--serve-pools", pool), "pool " + Line(pool) + " has work and no runner"})
	}
	if s.DefDrift {
		hints = append(hints, hint{place.flow("adopt", s.Workflow), "move to the newest version of " + Line(s.Def)})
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
	name, id := Line(step.Step), s.Workflow
	switch step.State {
	case protocol.StepFailed:
		if s.Up == nil { // `up` retries by itself
			return []hint{{place.flow("retry", id, step.Path), "run " + name + " again"}}
		}
	case protocol.StepHeld:
		return []hint{
			{place.flow("retry", id, step.Path), "if it is safe to run " + name + " again"},
			{place.flow("accept", id, step.Path), "if it has done its work"},
		}
	case protocol.StepQuestion:
		return []hint{{place.flow("retry", id, step.Path, "--text", "YOUR ANSWER"), "answer " + name}}
	case protocol.StepInput:
		return []hint{{place.flow("provide", id, step.Path, `{"KEY": "VALUE"}`), "give " + name + " a value"}}
	case protocol.StepApproval:
		hints := []hint{{place.flow("accept", id, step.Path), "approve"}}
		if step.Subject != "" {
			hints = append(hints, hint{place.flow("reject", id, step.Subject, "--text", "WHY NOT"), "send " + Line(step.Subject) + " back"})
		}
		return hints
	case protocol.StepReady:
		if s.Up != nil && step.Kind != protocol.KindCommand { // `up` runs only commands
			return []hint{{place.flow("accept", id, step.Path, `{"KEY": "VALUE"}`), "do " + name + " by hand"}}
		}
	}
	return nil
}
