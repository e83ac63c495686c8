// Package dashboard drives the dashboard of the built binary, in Chromium and over plain HTTP.
package dashboard

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"owenwork/e2e/rig"
	"owenwork/internal/hub/store/storetest"
	"owenwork/internal/protocol"
	"owenwork/internal/runner/hubtest"
)

// patience bounds a wait that has already gone wrong.
const patience = time.Minute

func TestMain(m *testing.M) { rig.Main(m) }

// A machine is a directory with a HOME and a store of its own.
type machine struct {
	*testing.T
	dir      string
	env      []string
	lifeline *rig.Lifeline
}

func newMachine(t *testing.T) *machine {
	dir := t.TempDir()
	m := &machine{T: t, dir: dir, env: []string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir}, lifeline: rig.NewLifeline(t)}
	t.Cleanup(func() {
		if !m.lifeline.Gone(patience) {
			t.Error("a process has outlived the test")
		}
	})
	return m
}

// onEachStore runs a test on a machine with SQLite, and on one with PostgreSQL.
func onEachStore(t *testing.T, test func(*testing.T, *machine)) {
	storetest.Each(t, func(t *testing.T, empty func() string) {
		db := empty()
		m := newMachine(t)
		m.env = append(m.env, "OWENWORK_DB="+db)
		test(t, m)
	})
}

func (m *machine) check(err error) {
	m.Helper()
	rig.Check(m, err)
}

func (m *machine) write(name, text string) {
	m.Helper()
	m.check(os.WriteFile(filepath.Join(m.dir, name), []byte(text), 0o600))
}

func (m *machine) until(what string, done func() bool) {
	m.Helper()
	rig.Until(m, patience, what, done)
}

type process struct {
	*exec.Cmd
	stdout, stderr rig.Output
	wait           func() error
}

func (m *machine) start(args ...string) *process {
	m.Helper()
	p := &process{Cmd: exec.CommandContext(m.Context(), rig.Binary(), args...)}
	p.Dir, p.Env, p.Stdout, p.Stderr = m.dir, m.env, &p.stdout, &p.stderr
	p.Cancel, p.WaitDelay, p.wait = func() error { return p.Process.Signal(os.Interrupt) }, patience, sync.OnceValue(p.Wait)
	m.lifeline.Tie(p.Cmd)
	m.check(p.Start())
	m.Cleanup(func() {
		if _ = p.wait(); m.Failed() && p.stderr.String() != "" {
			m.Logf("%v:\n%s%s", args, &p.stdout, &p.stderr)
		}
	})
	return p
}

// run returns the stdout of a command that must succeed.
func (m *machine) run(args ...string) string {
	m.Helper()
	p := m.start(args...)
	m.check(p.wait())
	return strings.TrimSpace(p.stdout.String())
}

// await returns the first match of a pattern in an output.
func (m *machine) await(o *rig.Output, pattern string) (match string) {
	m.Helper()
	m.until(pattern, func() bool {
		match = regexp.MustCompile(pattern).FindString(o.String())
		return match != ""
	})
	return strings.TrimSpace(match)
}

const linkPattern = `https?://\S+/signin\?code=\w+\n`

// serve starts a hub on the machine's store, and returns its origin and its link.
func (m *machine) serve(flags ...string) (origin, link string) {
	m.Helper()
	hub := m.start(append([]string{"hub", "serve", "--listen", "127.0.0.1:0"}, flags...)...)
	return m.await(&hub.stdout, `\Ahttp://\S+\n\z`), m.await(&hub.stderr, linkPattern)
}

// begin publishes a workflow and starts an instance of it.
func (m *machine) begin(name, yaml string, flags ...string) (id string) {
	m.Helper()
	m.write(name+".yaml", "name: "+name+"\n"+yaml)
	m.run("flow", "push", name+".yaml")
	return m.run(append([]string{"flow", "start", name}, flags...)...)
}

// enrol returns the client of a new agent, and its token.
func (m *machine) enrol(origin, name string) (*protocol.Client, string) {
	m.Helper()
	dial := func(token string) *protocol.Client {
		return hubtest.Dial(m, protocol.Endpoint{Origin: origin, Token: token})
	}
	redeemed, err := dial("").Redeem(m.Context(), protocol.RedeemRequest{Code: m.run("hub", "invite", name)})
	m.check(err)
	return dial(redeemed.Token), redeemed.Token
}

// proxy starts a runner for commands, named box.
func (m *machine) proxy(origin string) {
	m.Helper()
	const name = "box"
	_, token := m.enrol(origin, name)
	runner := *m
	runner.env = append([]string{"OWENWORK_TOKEN=" + token}, m.env...)
	runner.start("proxy", "--origin", origin, "--name", name, "--state-dir", filepath.Join(m.dir, name))
}

// claim waits for an agent's order, and makes first contact.
func (m *machine) claim(client *protocol.Client) (protocol.RunRef, *protocol.Order) {
	m.Helper()
	next, err := client.WhatsNext(m.Context(), protocol.WhatsNextRequest{Claim: true, Limit: 1, Kinds: []string{protocol.KindAgent}, WaitMs: 60_000})
	if err != nil || len(next.Orders) == 0 {
		m.Fatal("no order:", err)
	}
	run := next.Orders[0].Ref()
	response, err := client.GetOrder(m.Context(), protocol.ContactRequest{RunRef: run})
	m.check(err)
	return run, response.Order
}
