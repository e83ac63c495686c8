package display

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"charm.land/lipgloss/v2"

	"owenwork/internal/protocol"
)

const (
	// maxRows is how many steps in one state are listed before the rest are counted.
	maxRows   = 15
	tailLines = 40
)

type look struct {
	mark  string
	style lipgloss.Style
}

func lookOf(state protocol.StepState) look {
	switch {
	case state == protocol.StepDone:
		return look{"✓", green}
	case state == protocol.StepSkipped:
		return look{"-", faint}
	case state == protocol.StepRunning || state == protocol.StepCalling:
		return look{"●", cyan}
	case state == protocol.StepFailed:
		return look{"✗", red}
	case state.NeedsPerson() || state == protocol.StepBudget:
		return look{"?", yellow}
	case state == protocol.StepBlocked:
		return look{"·", faint}
	}
	return look{"○", plain}
}

// Status writes what is done, running, failed and waiting, and what to type next.
func Status(w io.Writer, s *protocol.Status, place Place, now time.Time) {
	var b strings.Builder
	heading(&b, s)
	b.WriteString("\n")
	stepTable(&b, s.Steps, now)
	tails(&b, s.Steps)
	if len(s.Branches) <= 1 { // otherwise their table has the costs
		attempts(&b, s.Cost)
	}
	branchTable(&b, s.Branches)
	total(&b, s.Cost)
	next(&b, s, place)
	fmt.Fprint(styled(w), b.String())
}

// Stopped is [Status] for the end of `up`, whose progress has already listed what is done.
func Stopped(w io.Writer, s *protocol.Status, place Place, now time.Time) {
	if s.Done {
		var b strings.Builder
		heading(&b, s)
		branchTable(&b, s.Branches)
		total(&b, s.Cost)
		fmt.Fprint(styled(w), b.String())
		return
	}
	left := *s
	left.Steps = slices.DeleteFunc(slices.Clone(s.Steps), func(step protocol.StepStatus) bool { return step.State == protocol.StepDone })
	left.State = s.Stopped()
	Status(w, &left, place, now)
}

func heading(b *strings.Builder, s *protocol.Status) {
	style := map[protocol.State]lipgloss.Style{protocol.Done: green, protocol.Running: cyan, protocol.Failed: red, protocol.Waiting: yellow, protocol.OutOfBudget: yellow}[s.State]
	state := Line(string(s.State))
	if s.State == protocol.OutOfBudget {
		state = "is out of budget"
	}
	fmt.Fprintf(b, "%s %s: %d of %d steps done %s\n", bold.Render(Line(s.Def)), style.Bold(true).Render(state),
		s.StepsDone, s.StepCount, faint.Render("("+Line(s.Workflow)+")"))
	for _, line := range []string{s.Title, s.CancelReason} {
		if line != "" {
			fmt.Fprintln(b, Line(line))
		}
	}
}

func stepTable(b *strings.Builder, steps []protocol.StepStatus, now time.Time) {
	width := nameWidth(steps, func(step protocol.StepStatus) string { return label(step.Step, step.Key) })
	count := map[protocol.StepState]int{}
	var overflowed []protocol.StepState
	for _, step := range steps {
		if count[step.State]++; count[step.State] > maxRows {
			if count[step.State] == maxRows+1 {
				overflowed = append(overflowed, step.State)
			}
			continue
		}
		look := lookOf(step.State)
		row := fmt.Sprintf("  %s %s  %s  %s", look.style.Render(look.mark), pad(label(step.Step, step.Key), width),
			pad(look.style.Render(Line(string(step.State))), len("approval")), detail(step, now))
		fmt.Fprintln(b, strings.TrimRight(row, " "))
	}
	for _, state := range overflowed {
		look := lookOf(state)
		fmt.Fprintf(b, "  %s and %d more %s\n", look.style.Render(look.mark), count[state]-maxRows, Line(string(state)))
	}
}

func detail(step protocol.StepStatus, now time.Time) string {
	var lead string
	switch {
	case step.Tally != nil && step.Tally.Total > 0:
		lead = bar(*step.Tally)
	case step.State == protocol.StepRunning:
		lead = "for " + Duration(now.Sub(step.StartedAt.Time()))
	case step.State == protocol.StepDone && step.EndedAt != 0:
		lead = Duration(step.EndedAt.Time().Sub(step.StartedAt.Time()))
	case step.Until != 0:
		lead = "for " + Duration(step.Until.Time().Sub(now))
	case step.State == protocol.StepReady && step.Kind != protocol.KindCommand:
		lead = "waits for " + taker(step.Kind)
	}
	if !step.Spent.IsZero() {
		lead += "  " + step.Spent.String()
	}
	return strings.TrimSpace(lead + "  " + Line(step.Detail))
}

// label names a step, or one of its elements.
func label(step, key string) string { return Line(step + " " + key) }

// bar sums up a map's elements.
func bar(t protocol.Tally) string {
	const width = 20
	filled := min(max(width*t.Done/t.Total, 0), width)
	text := fmt.Sprintf("%s%s %d/%d", strings.Repeat("█", filled), strings.Repeat("░", width-filled), t.Done, t.Total)
	if t.Running > 0 {
		text += fmt.Sprintf(", %d running", t.Running)
	}
	if t.Stopped > 0 {
		text += fmt.Sprintf(", %d stopped", t.Stopped)
	}
	return text
}

func taker(kind string) string {
	switch kind {
	case protocol.KindAgent:
		return "an agent"
	case protocol.KindConducted:
		return "a conductor"
	}
	return "a runner of " + Line(kind)
}

// tails shows the end of what each stopped step printed, or the rest of what it asks.
func tails(b *strings.Builder, steps []protocol.StepStatus) {
	shown := 0
	for _, step := range steps {
		tail := strings.Trim(Text(step.Tail), "\n")
		if tail == "" || !step.State.NeedsPerson() {
			continue
		}
		if shown++; shown > maxRows {
			return
		}
		fmt.Fprintf(b, "\n%s\n", bold.Render(label(step.Step, step.Key)+":"))
		lines := strings.Split(tail, "\n")
		if len(lines) > tailLines {
			lines = append([]string{"..."}, lines[len(lines)-tailLines:]...)
		}
		for _, line := range lines {
			fmt.Fprintf(b, "  %s %s\n", faint.Render("│"), line)
		}
	}
}
