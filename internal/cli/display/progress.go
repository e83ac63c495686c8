package display

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"

	"owenwork/internal/hub"
	"owenwork/internal/protocol"
)

// footerRows is how many running steps the live footer names.
const footerRows = 8

// Progress prints a line for each run that ends. On a terminal it keeps what is
// running in a footer below those lines; elsewhere a start is a line too.
type Progress struct {
	mu     sync.Mutex
	file   *os.File
	out    io.Writer
	live   bool
	width  int      // of the column of names
	footer []string // as on the screen

	// tenths has, for each map, how far along its last line was, and setbacks how many of its failures were shown.
	tenths, setbacks map[string]int
	frame            int
	// awaited is the end of the last delay that was announced.
	awaited protocol.Millis
	// updated says that what an earlier session left running has been shown.
	updated bool
}

// NewProgress returns a display on file for the steps with the given names.
func NewProgress(file *os.File, steps []string) *Progress {
	return &Progress{
		file: file, out: styled(file), width: nameWidth(steps, Line), tenths: map[string]int{}, setbacks: map[string]int{},
		live: term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb",
	}
}

// Write prints whole lines above the footer.
func (p *Progress) Write(lines []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.draw(Text(string(lines)), p.footer)
	return len(lines), nil
}

// Update shows what has happened since the last call.
func (p *Progress) Update(progress hub.Progress, now time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	var news, running []hub.RunReport
	lastOfMap := map[string]time.Time{}
	for _, run := range progress.Runs {
		switch ended := !run.Ended.IsZero(); {
		case run.Key != "": // a map has a bar, and only the first of its failures are news
			if run.Ended.After(lastOfMap[run.Step]) {
				lastOfMap[run.Step] = run.Ended
			}
			if ended && !run.Succeeded && p.setbacks[run.Step] < maxRows {
				news, p.setbacks[run.Step] = append(news, run), p.setbacks[run.Step]+1
			}
			continue
		case ended || !p.live && (run.New || !p.updated):
			news = append(news, run)
		}
		if run.Ended.IsZero() {
			running = append(running, run)
		}
	}
	p.updated = true

	type event struct {
		at   time.Time
		line string
	}
	var events []event
	for _, run := range news {
		events = append(events, event{cmp.Or(run.Ended, run.Started), p.line(run)})
	}
	for _, m := range progress.Maps {
		events = append(events, event{lastOfMap[m.Step], p.milestone(m)})
	}
	slices.SortStableFunc(events, func(a, b event) int { return a.at.Compare(b.at) })
	var lines strings.Builder
	for _, e := range events {
		lines.WriteString(e.line)
	}
	if next := progress.Next; next.Until != 0 && next.Until != p.awaited {
		p.awaited = next.Until
		fmt.Fprintf(&lines, "○ %s  runs in %s: %s\n", pad(Line(next.Step), p.width), Duration(next.Until.Time().Sub(now)), Line(next.Detail))
	}
	var footer []string
	if p.live && progress.Busy {
		footer = p.footerOf(running, progress, now)
	}
	p.draw(lines.String(), footer)
}

// Close removes the footer.
func (p *Progress) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.draw("", nil)
}

func (p *Progress) line(run hub.RunReport) string {
	name := pad(label(run.Step, run.Key), p.width)
	look, note := look{"↩", yellow}, Line(run.Note)
	switch {
	case run.Ended.IsZero():
		return fmt.Sprintf("● %s  started\n", name)
	case run.Succeeded:
		look.mark, look.style = "✓", green
	case run.Failed:
		look.mark, look.style = "✗", red
	}
	if !run.Spent.IsZero() {
		note = run.Spent.String() + "  " + note
	}
	mark, took := look.mark, fmt.Sprintf("%7s", Duration(run.Ended.Sub(run.Started)))
	if p.live {
		mark, took = look.style.Render(mark), faint.Render(took)
	}
	return strings.TrimRight(fmt.Sprintf("%s %s  %s  %s", mark, name, took, note), " ") + "\n"
}

// milestone returns a line for a map that has finished or, in a pipe, got a tenth further.
func (p *Progress) milestone(m hub.MapReport) string {
	mark, tenths := "●", min(10*m.Tally.Done/m.Tally.Total, 9)
	if m.Done {
		mark, tenths = green.Render("✓"), 10
	}
	before := p.tenths[m.Step]
	if p.tenths[m.Step] = tenths; tenths <= before || p.live && tenths < 10 {
		return ""
	}
	return fmt.Sprintf("%s %s  %s\n", mark, pad(Line(m.Step), p.width), bar(m.Tally))
}

func (p *Progress) footerOf(running []hub.RunReport, progress hub.Progress, now time.Time) []string {
	p.frame++
	frames := []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")
	spinner := cyan.Render(string(frames[p.frame%len(frames)]))
	columns, rows, _ := term.GetSize(int(p.file.Fd()))
	var footer []string
	count := len(running)
	for _, m := range progress.Maps {
		if count += m.Tally.Running; m.Tally.Running > 0 {
			footer = append(footer, fmt.Sprintf("%s %s  %s", spinner, pad(Line(m.Step), p.width), bar(m.Tally)))
		}
	}
	for _, run := range running {
		footer = append(footer, fmt.Sprintf("%s %s  %7s", spinner, pad(Line(run.Step), p.width), Duration(now.Sub(run.Started))))
	}
	// A line that wrapped or scrolled away could not be erased.
	footer = footer[:min(len(footer), footerRows, max(rows-2, 0))]
	doing := fmt.Sprintf("%d running", count)
	if count == 0 {
		doing = "waiting to run the next"
	}
	if a := progress.Account; !a.Spent.IsZero() || !a.Limit.IsZero() {
		doing += ", spent " + a.String()
	}
	footer = append(footer, faint.Render(fmt.Sprintf("%d of %d steps done, %s", progress.StepsDone, progress.StepCount, doing)))
	for i := range footer {
		footer[i] = ansi.Truncate(footer[i], cmp.Or(columns, 80)-1, "…")
	}
	return footer
}

// draw replaces the footer on the screen with lines and a new footer.
func (p *Progress) draw(lines string, footer []string) {
	if len(p.footer) > 0 {
		fmt.Fprint(p.file, "\r"+ansi.CursorUp(len(p.footer))+ansi.EraseScreenBelow)
	}
	for _, line := range footer {
		lines += line + "\n"
	}
	if p.footer = footer; lines != "" {
		fmt.Fprint(p.out, lines)
	}
}
