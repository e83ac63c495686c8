package e2e

import (
	"io"
	"regexp"
	"strings"
	"testing"

	"github.com/creack/pty"
)

// startOnTerminal starts the binary with a terminal for all its streams. What it shows arrives as its stdout.
func (s *sandbox) startOnTerminal(args ...string) (shown *process, keyboard io.Writer) {
	s.t.Helper()
	screen, tty, err := pty.Open()
	check(s.t, err)
	defer tty.Close()
	s.t.Cleanup(func() { screen.Close() })
	check(s.t, pty.Setsize(screen, &pty.Winsize{Rows: 24, Cols: 80}))

	p := s.command(args...)
	p.cmd.Stdin, p.cmd.Stdout, p.cmd.Stderr, p.cmd.SysProcAttr.Setctty = tty, tty, tty, true
	p.start()
	// What is on the screen can lag behind the exit, so the process counts as ended only once both have.
	shown = &process{s: s, cmd: p.cmd, exited: make(chan struct{})}
	go func() {
		_, _ = io.Copy(&shown.stdout, screen) // a terminal ends with an error
		<-p.exited
		close(shown.exited)
	}()
	return shown, screen
}

const colourPattern = `\x1b\[(\d+;)*3\d[;m]`

func TestATerminalShowsWhatIsRunningAndErasesItAfterwards(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.env = append(s.env, "TERM=xterm-256color")
	s.write("job.yaml", pausing)
	up, _ := s.startOnTerminal("up", "job.yaml")
	up.says(`slow +\d+ms\r\n.*1 of 3 steps done, 1 running`)
	s.paused("slow", 1).resume()
	up.exits(0).says(colourPattern + `✓\S* last`)

	shown := up.stdout.String()
	if last := shown[strings.LastIndex(shown, "\x1b[J"):]; strings.Contains(last, "running") || !strings.Contains(last, "3 of 3 steps done") {
		t.Errorf("after the last erasure the screen has %q", last)
	}
}

func TestTypingCtrlCOnATerminalStopsUp(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.env = append(s.env, "TERM=xterm-256color")
	s.write("job.yaml", pausing)
	up, keyboard := s.startOnTerminal("up", "job.yaml")
	command := s.paused("slow", 1)
	_, err := io.WriteString(keyboard, "\x03")
	check(t, err)
	up.exits(1).says(`owenwork up job.yaml`)
	command.wantStopped()
}

func TestATerminalGetsOnlyTheEscapesThatItsUserWants(t *testing.T) {
	t.Parallel()
	for env, unwanted := range map[string]string{
		"TERM=xterm-256color NO_COLOR=1":   colourPattern,
		"TERM=xterm-256color NO_COLOR=yes": colourPattern,
		"TERM=dumb":                        `\x1b`,
	} {
		s := newSandbox(t)
		s.env = append(s.env, strings.Fields(env)...)
		up, _ := s.startOnTerminal("up", example(t, "hello.yaml"))
		up.exits(0).says(`4 of 4 steps done`)
		if shown := up.stdout.String(); regexp.MustCompile(unwanted).MatchString(shown) {
			t.Errorf("with %s the screen has %q", env, shown)
		}
	}
}

func TestACommandCannotControlTheTerminal(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.env = append(s.env, "TERM=xterm-256color")
	s.write("job.yaml", `
name: job
steps:
  - name: noisy
    executor: command
    produces: [a]
    command: printf 'before\033]0;title\007\033[2Jafter\n'; read -r answer; exit 1
`)
	up, _ := s.startOnTerminal("up", "job.yaml")
	up.exits(1).says(`beforeafter`)
	if shown := up.stdout.String(); regexp.MustCompile(`\x1b\]|\x1b\[2J|\a`).MatchString(shown) {
		t.Errorf("the screen has %q", shown)
	}
}
