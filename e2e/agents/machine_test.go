package agents

import (
	"bufio"
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"owenwork/e2e/rig"
	"owenwork/internal/protocol"
	"owenwork/internal/runner/proxy"
)

// patience bounds each test. It is reached only when something is wrong.
const patience = 90 * time.Second

const essay = `name: essay
steps:
  - name: draft
    produces: [{name: essay, schema: {type: object, required: [text]}}]
    body: |
      ---
      Write about tides, in run ${RUN}.
    x:
      claude-code:
        tools: Read
        color: "--- a: b"
`

// A machine is a fresh home and an empty project, with an environment of its own.
type machine struct {
	*testing.T
	ctx       context.Context
	clis, dir string
	env       []string
	// db is the store of the hub that it has joined, and instance what was started there.
	db, instance string
}

func newMachine(t *testing.T) *machine {
	clis := installed(t)
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	return &machine{T: t, ctx: ctx, clis: clis, dir: t.TempDir(), env: []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir()}}
}

func (m *machine) check(err error) {
	m.Helper()
	rig.Check(m, err)
}

// command returns a process that is asked to stop when the test ends.
func (m *machine) command(program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(m.ctx, program, args...)
	cmd.Dir, cmd.Env, cmd.Stderr, cmd.WaitDelay = m.dir, m.env, m.Output(), 5*time.Second
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	return cmd
}

func (m *machine) output(cmd *exec.Cmd) string {
	m.Helper()
	out, err := cmd.Output()
	if err != nil {
		m.Fatalf("%q: %v\n%s", cmd.Args, err, out)
	}
	return strings.TrimSpace(string(out))
}

func (m *machine) owenwork(args ...string) string {
	m.Helper()
	return m.output(m.command("owenwork", args...))
}

// joinHub serves a hub, joins it as a user would, and starts the essay there.
func (m *machine) joinHub() {
	server := m.TempDir()
	m.db = filepath.Join(server, "hub.db")
	hub := m.command("owenwork", "hub", "serve", "--db", m.db, "--listen", "127.0.0.1:0")
	stdout, err := hub.StdoutPipe()
	m.check(err)
	m.check(hub.Start())
	m.Cleanup(func() { _ = hub.Wait() })
	origin, err := bufio.NewReader(stdout).ReadString('\n')
	m.check(err)
	m.owenwork("join", m.owenwork("hub", "invite", "desk", "--db", m.db), "--hub", strings.TrimSpace(origin))

	file := filepath.Join(server, "essay.yaml")
	m.check(os.WriteFile(file, []byte(essay), 0o600))
	m.owenwork("flow", "push", file, "--db", m.db)
	m.instance = m.owenwork("flow", "start", "essay", "--db", m.db)
}

func (m *machine) expectEssay() {
	m.Helper()
	var artifact struct {
		State string
		Value struct{ Text string }
	}
	shown := m.owenwork("flow", "show", m.instance, "essay", "--json", "--db", m.db)
	if m.check(json.Unmarshal([]byte(shown), &artifact)); artifact.State != "green" || artifact.Value.Text != "Tides." {
		m.Errorf("the essay is %s", shown)
	}
}

// conduct starts a proxy with one place, and returns a function that waits for its next order.
func (m *machine) conduct() (next func(wait time.Duration) proxy.AgentOrder) {
	transport := &mcp.CommandTransport{Command: m.command("owenwork", "proxy", "--mcp", "--cap", "1", "--settle-margin", "0")}
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(m.ctx, transport, nil)
	m.check(err)
	m.Cleanup(func() { _ = session.Close() })
	return func(wait time.Duration) proxy.AgentOrder {
		m.Helper()
		result, err := session.CallTool(m.ctx, &mcp.CallToolParams{Name: "whats_next", Arguments: map[string]any{"wait_ms": wait.Milliseconds()}})
		m.check(err)
		var batch proxy.Batch
		text := result.Content[0].(*mcp.TextContent).Text
		if m.check(json.Unmarshal([]byte(text), &batch)); len(batch.Orders) != 1 {
			m.Fatalf("whats_next answered %s", text)
		}
		return batch.Orders[0]
	}
}

func (m *machine) put(name, text string) {
	m.Helper()
	m.check(os.WriteFile(filepath.Join(m.dir, name), []byte(text), 0o600))
}

// up runs a workflow until it stops, and returns where it stands.
func (m *machine) up(args ...string) (status protocol.Status) {
	m.Helper()
	out, _ := m.command("owenwork", append([]string{"up", "--json"}, args...)...).Output() // it exits 1 unless it is done
	var result struct{ Workflow string }
	m.check(json.Unmarshal(out, &result))
	m.check(json.Unmarshal([]byte(m.owenwork("flow", "status", result.Workflow, "--json", "--db", ".owenwork/hub.db")), &status))
	return status
}

func (m *machine) wantIn(text string, wants ...string) {
	m.Helper()
	for _, want := range wants {
		if !strings.Contains(text, want) {
			m.Errorf("%q is missing from:\n%s", want, text)
		}
	}
}
