// Package display shows instances, progress and tables to a person, and makes others' text safe for a terminal.
package display

import (
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"
	"time"
	"unicode"

	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/colorprofile"
	"github.com/charmbracelet/x/ansi"
)

var (
	plain  = lipgloss.NewStyle()
	bold   = plain.Bold(true)
	faint  = plain.Faint(true)
	green  = plain.Foreground(lipgloss.Green)
	red    = plain.Foreground(lipgloss.Red)
	yellow = plain.Foreground(lipgloss.Yellow)
	cyan   = plain.Foreground(lipgloss.Cyan)
)

// styled returns a writer that keeps only the styles that w can show and its user wants.
func styled(w io.Writer) io.Writer {
	env := os.Environ()
	// By convention any value counts, but the library takes only those that mean true.
	if os.Getenv("NO_COLOR") != "" {
		env = append(env, "NO_COLOR=1")
	}
	return colorprofile.NewWriter(w, env)
}

// Text makes someone else's text safe for a terminal. It keeps line breaks and
// tabs, drops escape sequences and spells out other control characters.
func Text(s string) string {
	s = strings.ToValidUTF8(s, "\ufffd")
	if !strings.ContainsFunc(s, unsafe) {
		return s
	}
	return JSON(ansi.Strip(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(s)))
}

func unsafe(r rune) bool {
	return r != '\n' && r != '\t' && unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)
}

// JSON makes valid JSON safe for a terminal without changing its meaning.
func JSON(s string) string {
	var b strings.Builder
	for _, r := range s {
		if unsafe(r) {
			fmt.Fprintf(&b, `\u%04x`, r)
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

// Line is [Text] on one line.
func Line(s string) string { return strings.Join(strings.Fields(Text(s)), " ") }

var shellSafe = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// Command returns words as a line to paste into a shell.
func Command(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		if quoted[i] = Text(word); !shellSafe.MatchString(word) {
			quoted[i] = "'" + strings.ReplaceAll(quoted[i], "'", `'\''`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}

// ShortID returns enough of an instance's id to type.
func ShortID(id string) string { return Line(id[:min(len(id), len("wf_")+8)]) }

// Duration rounds d to what a person cares about.
func Duration(d time.Duration) string {
	switch {
	case d < time.Second:
		return fmt.Sprintf("%dms", max(d, 0).Milliseconds())
	case d < time.Minute:
		return fmt.Sprintf("%.1fs", d.Seconds())
	case d < time.Hour:
		return d.Round(time.Second).String()
	case d < 48*time.Hour:
		return strings.TrimSuffix(d.Round(time.Minute).String(), "0s")
	}
	return fmt.Sprintf("%dd", d/(24*time.Hour))
}

// List joins names for a sentence, leaving out those past the first few.
func List(names []string) string {
	const most = 12
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", List(names[:most]), len(names)-most)
	}
	return Line(strings.Join(names, ", "))
}

func pad(s string, width int) string { return s + strings.Repeat(" ", max(width-lipgloss.Width(s), 0)) }

// nameWidth is the width of a column of step names. A very long one overflows its own line only.
func nameWidth[T any](items []T, name func(T) string) int {
	width := 0
	for _, item := range items {
		width = max(width, lipgloss.Width(name(item)))
	}
	return min(width, 40)
}
