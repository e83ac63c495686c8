package e2e

import (
	"encoding/json"
	"os/exec"
	"regexp"
	"syscall"
	"time"

	"owenwork/e2e/rig"
	"owenwork/internal/protocol"
)

// A process is a run of the binary, in a process group of its own as a shell would start it.
type process struct {
	s              *sandbox
	cmd            *exec.Cmd
	stdout, stderr rig.Output
	exited         chan struct{}
}

func (s *sandbox) command(args ...string) *process {
	p := &process{s: s, cmd: exec.Command(rig.Binary(), args...), exited: make(chan struct{})}
	p.cmd.Dir, p.cmd.Env, p.cmd.Stdout, p.cmd.Stderr = s.dir, s.env, &p.stdout, &p.stderr
	p.cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	s.lifeline.Tie(p.cmd)
	return p
}

func (p *process) start() *process {
	t := p.s.t
	t.Helper()
	check(t, p.cmd.Start())
	go func() {
		_ = p.cmd.Wait() // the exit code is read from its state
		close(p.exited)
	}()
	t.Cleanup(func() {
		p.kill()
		if t.Failed() {
			t.Logf("%q: %s\n%s%s", p.cmd.Args[1:], p.cmd.ProcessState, &p.stderr, &p.stdout)
		}
	})
	return p
}

func (s *sandbox) start(args ...string) *process {
	s.t.Helper()
	return s.command(args...).start()
}

// run runs the binary to its end, and checks its exit code.
func (s *sandbox) run(code int, args ...string) *process {
	s.t.Helper()
	return s.start(args...).exits(code)
}

func (p *process) wait() {
	p.s.t.Helper()
	select {
	case <-p.exited:
	case <-time.After(patience):
		p.s.t.Fatalf("%q has not ended, or a child of it holds its output open", p.cmd.Args[1:])
	}
}

func (p *process) exits(code int) *process {
	p.s.t.Helper()
	if p.wait(); p.cmd.ProcessState.ExitCode() != code {
		p.s.t.Fatalf("%q ended with %s, want %d", p.cmd.Args[1:], p.cmd.ProcessState, code)
	}
	return p
}

func (p *process) kill() {
	p.s.t.Helper()
	_ = p.cmd.Process.Kill() // it may have ended already
	p.wait()
}

// signalGroup signals the process and whatever has not left its group, as a terminal does.
func (p *process) signalGroup(signal syscall.Signal) {
	if !p.ended() {
		_ = syscall.Kill(-p.cmd.Process.Pid, signal) // it may be ending just now
	}
}

// says waits for either stream to match pattern, and returns the last submatch.
func (p *process) says(pattern string) string {
	p.s.t.Helper()
	re := regexp.MustCompile("(?m)" + pattern)
	var match []string
	p.s.until("the output matches "+pattern, func() bool {
		ended := p.ended()
		if match = re.FindStringSubmatch(p.stdout.String() + p.stderr.String()); match == nil && ended {
			p.s.t.Fatalf("%q ended without saying %s", p.cmd.Args[1:], pattern)
		}
		return match != nil
	})
	return match[len(match)-1]
}

func (p *process) ended() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

const instancePattern = `wf_[0-9a-f]{24}`

func (p *process) instance() string {
	p.s.t.Helper()
	return p.says(instancePattern)
}

func (p *process) decode(into any) {
	p.s.t.Helper()
	check(p.s.t, json.Unmarshal([]byte(p.stdout.String()), into))
}

// status reads an instance from the sandbox's own store.
func (s *sandbox) status(id string) (status protocol.Status) {
	s.t.Helper()
	s.run(0, "flow", "status", id, "--json").decode(&status)
	return status
}

func (p *process) printed(want string) {
	p.s.t.Helper()
	if got := p.stdout.String(); got != want {
		p.s.t.Fatalf("%q printed %.500q, want %.500q", p.cmd.Args[1:], got, want)
	}
}
