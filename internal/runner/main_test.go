package runner

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"owenwork/e2e/rig"
	"owenwork/internal/process/processtest"
	"owenwork/internal/protocol"
	"owenwork/internal/runner/hubtest"
	"owenwork/internal/runner/state"
)

func TestMain(m *testing.M) { rig.Main(m) }

// A machine is a home directory and a hub to work for. Its tests run in parallel.
type machine struct {
	*testing.T
	hub    *hubtest.Hub
	origin string
	home   string
	env    []string
}

func newMachine(t *testing.T, dialect hubtest.Dialect, steps ...hubtest.Step) *machine {
	t.Parallel()
	// Not t.TempDir, which fails the test if a detached child is still tidying up in it.
	home, err := os.MkdirTemp(rig.Bin(), "home")
	if err != nil {
		t.Fatal(err)
	}
	m := &machine{T: t, hub: hubtest.New(t, dialect, steps...), home: home}
	m.origin = m.hub.Listen().Origin
	m.env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + home, "OWENLOOP_NO_KEYCHAIN=1", "OWENWORK_TOKEN=" + hubtest.Token}
	return m
}

func (m *machine) stateDir() state.Dir {
	return state.Dir(filepath.Join(m.home, ".local/state/owenwork/exec"))
}

func (m *machine) writeFile(name, content string) string {
	path := filepath.Join(m.home, name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		m.Fatal(err)
	}
	return path
}

func (m *machine) settings(content string) {
	m.writeFile("settings.json", content)
	m.env = append(m.env, "OWENWORK_CONFIG_DIR="+m.home)
}

// A program is a running owenwork.
type program struct {
	*exec.Cmd
	t              *testing.T
	stdout, stderr bytes.Buffer
	// done closes when the program has exited and nobody holds its streams.
	done chan struct{}
}

func (m *machine) start(args ...string) *program {
	p := &program{Cmd: exec.Command(rig.Binary(), args...), t: m.T, done: make(chan struct{})}
	p.Dir, p.Env, p.Stdout, p.Stderr = m.home, m.env, &p.stdout, &p.stderr
	if err := p.Start(); err != nil {
		m.Fatal(err)
	}
	go func() {
		defer close(p.done)
		_ = p.Wait()
	}()
	m.Cleanup(p.kill)
	return p
}

func (m *machine) proxy(flags ...string) *program {
	return m.start(append([]string{"proxy", "--origin", m.origin}, flags...)...)
}

func (m *machine) exec(run protocol.RunRef) *program {
	return m.start("exec", run.String(), "--origin", m.origin)
}

func (p *program) signal(signal syscall.Signal) *program {
	_ = p.Process.Signal(signal)
	return p
}

func (p *program) kill() {
	processtest.Receive(p.t, p.signal(syscall.SIGKILL).done, "the program to die")
}

// expectExit waits for the program, and checks its code and something that it said.
func (p *program) expectExit(code int, said string) {
	p.t.Helper()
	processtest.Receive(p.t, p.done, "the program to exit")
	stderr := p.stderr.String()
	if p.ProcessState.ExitCode() != code || !strings.Contains(stderr, said) || p.stdout.Len() > 0 || strings.Contains(stderr, hubtest.Token) {
		p.t.Errorf("%q: got %s, want %d and %q\nstdout: %s\nstderr: %s", p.Args[1:], p.ProcessState, code, said, &p.stdout, stderr)
	}
}
