package e2e

import (
	"bytes"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io/fs"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"

	"go.yaml.in/yaml/v4"
)

const oneQuickStep = `
  - {name: work, executor: command, produces: [out], command: mark}
`

// certificate writes one for 127.0.0.1, and its key.
func (s *sandbox) certificate() (certFile, keyFile string) {
	s.t.Helper()
	server := httptest.NewTLSServer(nil)
	server.Close()
	key, err := x509.MarshalPKCS8PrivateKey(server.TLS.Certificates[0].PrivateKey)
	check(s.t, err)
	s.write("hub.crt", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
	s.write("hub.key", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
	return filepath.Join(s.dir, "hub.crt"), filepath.Join(s.dir, "hub.key")
}

// enrol returns another machine, which has joined the hub under a name.
func (h *servedHub) enrol(name string) *sandbox {
	h.s.t.Helper()
	machine := newSandbox(h.s.t)
	machine.run(0, "join", h.invite(name), "--hub", h.origin)
	return machine
}

func TestThreeCommandsPutASecondMachineToWorkOverTLS(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("needs SSL_CERT_FILE and /proc")
	}
	t.Parallel()
	server, box, laptop := newSandbox(t), newSandbox(t), newSandbox(t)
	cert, key := server.certificate()
	hub := server.start("hub", "serve", "--listen", "127.0.0.1:0", "--tls-cert", cert, "--tls-key", key)
	origin := hub.says(`\A(https://\S+)\n`)
	code := server.run(0, "hub", "invite", "box1").says(`ojc_\w+`)

	untrusting := box.run(1, "join", code, "--hub", origin)
	untrusting.says("trusted certificates")
	box.env, laptop.env = append(box.env, "SSL_CERT_FILE="+cert), append(laptop.env, "SSL_CERT_FILE="+cert)
	join := box.run(0, "join", code, "--hub", origin)
	join.says(`^Next: owenwork proxy$`)
	proxy := box.start("proxy")

	login := laptop.run(0, "login", server.run(0, "hub", "invite", "ann", "--role", "operator").says(`ojc_\w+`), "--hub", origin, "--json")
	// The command shows all that it can see of its own environment and of its exec's arguments.
	laptop.write("job.yaml", "name: job\nsteps:\n  - {name: look, executor: command, produces: [out], command: 'env; cat /proc/$PPID/cmdline; mark $OWENWORK_ACCOUNT'}")
	laptop.run(0, "flow", "push", "job.yaml", "--origin", origin)
	id := laptop.run(0, "flow", "start", "job").instance()
	laptop.until("the instance is done", func() bool { return laptop.status(id).Done })
	box.wantMarks("box1")
	show := laptop.run(0, "flow", "show", id, "out")
	show.says("--origin")

	for _, p := range []*process{proxy, hub} {
		p.signalGroup(syscall.SIGTERM)
		p.exits(0)
	}
	secret := regexp.MustCompile(`(olp|mcpat|ojc)_[a-z2-7]{26}`)
	for _, p := range []*process{hub, untrusting, join, proxy, login, show} {
		if secret.MatchString(p.stdout.String() + p.stderr.String()) {
			t.Errorf("%q printed a token or a code", p.cmd.Args[1:])
		}
	}
	for machine, want := range map[*sandbox][]string{server: nil, box: {"credentials.json"}, laptop: {"credentials.json"}} {
		var found []string
		check(t, filepath.WalkDir(machine.root, func(path string, entry fs.DirEntry, _ error) error {
			if data, _ := os.ReadFile(path); secret.Match(data) {
				found = append(found, entry.Name())
			}
			return nil
		}))
		if !slices.Equal(found, want) {
			t.Errorf("tokens are in %q, want %q", found, want)
		}
	}
}

func TestAStampedHoldHasTheJoinedAccountAndItsProxysSession(t *testing.T) {
	t.Parallel()
	h := newSandbox(t).serve()
	box := h.enrol("box1")
	h.begin(essaySteps)
	proxy := box.startHolder("proxy", "--mcp", "--session", "monday", "--settle-margin", "0", "--agents-dir", "agents").initialize()
	proxy.call("whats_next", `{}`, `"agent"`)
	files, _ := filepath.Glob(filepath.Join(box.dir, "agents", "*.md"))
	text, err := os.ReadFile(files[0])
	check(t, err)
	var front struct {
		Servers []map[string]struct{ Args []string } `yaml:"mcpServers"`
	}
	check(t, yaml.Unmarshal(bytes.Split(text, []byte("---\n"))[1], &front))

	hold := box.startHolder(front.Servers[0]["owenwork"].Args...).initialize()
	hold.call("get_order", `{}`, "Write an essay.")
	box.run(0, "release", "--session", "monday").says(`\A1 released`)
	hold.call("submit", `{"path": "essay", "value": {"text": "late"}}`, "drained")
	proxy.hangUp(0)
}

func TestRevokingATokenStopsItsProxyAndItsHold(t *testing.T) {
	t.Parallel()
	h := newSandbox(t).serve()
	box := h.enrol("box1")
	h.begin(essaySteps)
	data, err := os.ReadFile(filepath.Join(box.root, "home/.config/owenloop/credentials.json"))
	check(t, err)
	asBox := *h
	asBox.token = string(regexp.MustCompile(`olp_\w+`).Find(data))
	hold := box.start("hold", "--order", asBox.claimForAgent().String(), "--ignore-stdin", "--heartbeat-interval", "50")
	proxy := box.start("proxy")
	hold.says("holding")
	proxy.says("serving")

	h.s.run(0, "hub", "revoke", "box1", "--origin", h.origin)
	h.begin(oneQuickStep) // it wakes the claim that was already waiting
	proxy.exits(1).says("has been revoked")
	box.wantMarks()
	hold.exits(1).says("owenwork join.*has been revoked")
}

func TestAProxyTakesUpAReplacedTokenWithoutARestart(t *testing.T) {
	t.Parallel()
	h := newSandbox(t).serve()
	box := h.enrol("old")
	box.start("proxy").says("serving")
	box.run(0, "join", h.invite("new"), "--as", "old")
	h.s.run(0, "hub", "revoke", "old", "--origin", h.origin)
	h.awaitDone(h.begin(oneQuickStep))
	box.wantMarks("work")
}

func TestTwoMachinesShareAQueueAndRunNoOrderTwice(t *testing.T) {
	t.Parallel()
	h := newSandbox(t).serve()
	machines := []*sandbox{h.enrol("a"), h.enrol("b")}
	var steps bytes.Buffer
	var want []string
	for i := range 60 {
		// Each machine's first order keeps it waiting until the other is at work too.
		command := "mark"
		if i < 2 {
			command = "pause && mark"
		}
		fmt.Fprintf(&steps, "\n  - {name: s%d, executor: command, produces: [out%[1]d], command: %s}", i, command)
		want = append(want, fmt.Sprint("s", i))
	}
	id := h.begin(steps.String())
	var first []paused
	for i, machine := range machines {
		machine.start("proxy", "--cap", "1")
		first = append(first, machine.paused(want[i], 1))
	}
	for _, command := range first {
		command.resume()
	}
	h.awaitDone(id)
	if got := slices.Concat(machines[0].lines("marks"), machines[1].lines("marks")); !sameItems(got, want) {
		t.Errorf("the steps that ran: %s", strings.Join(got, " "))
	}
}

func TestAHubStopsPromptlyUnderAWaitingProxyWhichFindsItAgain(t *testing.T) {
	t.Parallel()
	h := newSandbox(t).serve()
	box := h.enrol("box1")
	box.start("proxy")
	h.awaitDone(h.begin(oneQuickStep))
	h.signalGroup(syscall.SIGTERM)
	h.exits(0)
	if _, err := os.Stat(h.db + "-wal"); err == nil {
		t.Error("the database was not closed")
	}

	h = h.s.serve("--listen", h.address())
	h.awaitDone(h.begin(oneQuickStep))
	box.until("its exec has heard so too", func() bool { return len(box.orders()) == 0 })
	box.wantMarks("work", "work")
}
