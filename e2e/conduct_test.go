package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"owenwork/internal/protocol"
	"owenwork/internal/runner/hubtest"
)

func (s *sandbox) conduct(flags ...string) *holder {
	s.t.Helper()
	return s.startHolder(append([]string{"proxy", "--mcp", "--settle-margin", "0"}, flags...)...).initialize()
}

func TestAConductorsProxyPrintsOnlyJSONRPCAndAnswersBeforeItExits(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	hub := hubtest.New(t, hubtest.Plain, hubtest.Command("noisy", "echo out; echo err >&2"))
	s.write("settings.json", `{"typo": 1}`)
	s.env = append(s.env, "OWENWORK_CONFIG_DIR="+s.dir, "OWENWORK_TOKEN="+hubtest.Token)
	c := s.conduct("--origin", hub.Listen().Origin)
	if c.answer(c.request("tools/list", "{}")); len(hub.Calls("wake"))+len(hub.Calls("presence_ping")) > 0 {
		t.Error("it called the hub before any tool was used")
	}

	hub.Break(hubtest.Answer(http.StatusInternalServerError).Times(1), "wake")
	c.call("whats_next", `{"wait_ms":0}`, `{"error":"Internal Server Error"}`)
	c.call("whats_next", `{"wait_ms":0}`, `{"orders":[],"cap":3,`)
	hub.AwaitReceipt("noisy")
	c.call("whats_next", `{"wait_ms":-1}`, "cannot be negative")
	c.call("set_dispatch_cap", `{"cap":1.5}`, "must be an integer")
	c.call("submit", `{"path":"p"}`, "are both required")

	wakes := len(hub.Calls("wake"))
	parked := c.begin("whats_next", `{"wait_ms":600000}`)
	hub.AwaitCalls("wake", wakes+1)
	c.hangUp(0)
	c.says(`"typo.*is not a setting`)
	c.answer(parked)
}

func TestAConductorRunsACommandThatIsRoutedToIt(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	hub := s.serve()
	id := hub.begin(`
  - {name: deploy, executor: command, command: mark, produces: [out], x: {owenwork: {routing: conductor}}}`)
	c := s.conduct("--origin", hub.origin, "--cap", "1", "--state-dir", filepath.Join(s.root, "it's here"))
	var batch struct{ Commands []struct{ Exec string } }
	check(t, json.Unmarshal([]byte(c.result(c.begin("whats_next", "{}"))), &batch))
	s.wantMarks()

	shell := s.command()
	shell.cmd.Path, shell.cmd.Args = "/bin/sh", []string{"sh", "-c", batch.Commands[0].Exec}
	shell.start().exits(0)
	hub.awaitDone(id)
	s.wantMarks("deploy")
	c.call("whats_next", `{"wait_ms":0}`, `{"orders":[],"cap":1,"free":1}`)
	if _, err := os.Stat(filepath.Join(s.root, "home", ".claude")); err == nil {
		t.Error("it stamped a file for a command")
	}
}

func TestAConductorSubmitsACollectionWithItsMembers(t *testing.T) {
	t.Parallel()
	hub := newSandbox(t).serve()
	id := hub.begin(surveySteps)
	c := hub.s.conduct("--origin", hub.origin, "--no-stamp")
	var batch struct {
		Orders []struct{ Packet protocol.Handout }
	}
	check(t, json.Unmarshal([]byte(c.result(c.begin("whats_next", "{}"))), &batch))
	packet := batch.Orders[0].Packet
	if !packet.ExpectedOutputs[0].Collection {
		t.Error("the packet does not say that it owes a collection")
	}
	seal := fmt.Sprintf(`{"workflow": %q, "run": %q, "path": "source.sealed", `, id, packet.Run)
	c.call("submit", seal+`"value": {"sources": [{"url": "a"}]}}`, "as members")
	for range 2 {
		c.call("submit", seal+`"members": [{"url": "a"}, {"url": "b"}]}`, `"outcome":"green"`)
	}
	hub.flow("show", id, "source[1]").says(`"url": ?"b"`)
}

func TestASecondSignalDoesNotKeepAConductorsOrdersFromTheHub(t *testing.T) {
	t.Parallel()
	hub := newSandbox(t).serve()
	id := hub.begin(essaySteps)
	c := hub.s.conduct("--origin", hub.origin, "--settle-margin", "600000")
	c.begin("whats_next", "{}")
	order := protocol.RunRef{Workflow: id, Run: c.says(`passed to the conductor.*/(run_\w+)\n`)}
	hub.signalGroup(syscall.SIGSTOP) // so that both signals come before the release is answered
	c.signalGroup(syscall.SIGINT)
	c.signalGroup(syscall.SIGTERM)
	hub.signalGroup(syscall.SIGCONT)
	c.exits(0)
	hub.wantHeld(order, false)
}
