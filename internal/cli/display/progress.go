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

	// first is the position of the oldest run not yet seen to end, and seen
	// says, from there on, whether each has.
	first int
	seen  []bool
	frame int
	// awaited is the end of the last delay that was announced.
	awaited protocol.Millis
	// updated says that what an earlier session left running has been shown.
	updated bool
}

// NewProgress returns a display on file for the steps with the given names.
func NewProgress(file *os.File, steps []string) *Progress {
	return &Progress{
		file: file, out: styled(file), width: nameWidth(steps, Line),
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

// Skip passes over the runs of earlier sessions that have already ended.
func (p *Progress) Skip(progress hub.Progress) {
	for _, run := range progress.Runs {
		p.seen = append(p.seen, !run.Ended.IsZero())
	}
}

// From returns the position of the first run that [Progress.Update] needs.
func (p *Progress) From() int { return p.first }

// Update shows what has happened since the last call.
func (p *Progress) Update(progress hub.Progress, now time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	var news, running []hub.RunReport
	for i, run := range progress.Runs {
		ended, fresh := !run.Ended.IsZero(), i == len(p.seen)
		if fresh {
			p.seen = append(p.seen, false)
		}
		if !ended {
			running = append(running, run)
		}
		if ended && !p.seen[i] || !ended && !p.live && (fresh || !p.updated) {
			news = append(news, run)
		}
		p.seen[i] = ended
	}
	p.updated = true
	for len(p.seen) > 0 && p.seen[0] {
		p.first, p.seen = p.first+1, p.seen[1:]
	}

	slices.SortStableFunc(news, func(a, b hub.RunReport) int { return cmp.Or(a.Ended, a.Started).Compare(cmp.Or(b.Ended, b.Started)) })
	var lines strings.Builder
	for _, run := range news {
		lines.WriteString(p.line(run))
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
	name := pad(Line(run.Step), p.width)
	look, note := look{"↩", yellow}, Line(run.Note)
	switch {
	case run.Ended.IsZero():
		return fmt.Sprintf("● %s  started\n", name)
	case run.Succeeded:
		look.mark, look.style = "✓", green
	case run.Failed:
		look.mark, look.style = "✗", red
	}
	mark, took := look.mark, fmt.Sprintf("%7s", Duration(run.Ended.Sub(run.Started)))
	if p.live {
		mark, took = look.style.Render(mark), faint.Render(took)
	}
	return strings.TrimRight(fmt.Sprintf("%s %s  %s  %s", mark, name, took, note), " ") + "\n"
}

func (p *Progress) footerOf(running []hub.RunReport, progress hub.Progress, now time.Time) []string {
	p.frame++
	frames := []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")
	spinner := cyan.Render(string(frames[p.frame%len(frames)]))
	columns, rows, _ := term.GetSize(int(p.file.Fd()))
	var footer []string
	// A line that wrapped or scrolled away could not be erased.
	for _, run := range running[:min(len(running), footerRows, max(rows-2, 0))] {
		footer = append(footer, fmt.Sprintf("%s %s  %7s", spinner, pad(Line(run.Step), p.width), Duration(now.Sub(run.Started))))
	}
	doing := fmt.Sprintf("%d running", len(running))
	if len(running) == 0 {
		doing = "waiting to run the next"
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
