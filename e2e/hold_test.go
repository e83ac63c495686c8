package e2e

import (
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"owenwork/internal/protocol"
)

const essaySteps = `
  - name: write
    body: Write an essay.
    produces: [{name: essay, schema: {type: object, required: [text]}}]
  - {name: review, body: Review it., consumes: [essay], produces: [verdict]}
`

// essayOrder serves a hub and claims the first order of essaySteps.
func essayOrder(t *testing.T, flags ...string) (*servedHub, protocol.RunRef) {
	t.Helper()
	h := newSandbox(t).serve(flags...)
	h.begin(essaySteps)
	return h, h.claimForAgent()
}

func TestAHoldHandsItsOrderBackWhenItsSessionGoes(t *testing.T) {
	t.Parallel()
	if signal.Ignored(syscall.SIGHUP) { // or a hold would inherit that from a run under nohup
		signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP)
	}
	h := newSandbox(t).serve()
	h.begin(essaySteps)
	for _, end := range []struct {
		flags  []string
		signal syscall.Signal
	}{
		{nil, 0},
		{nil, syscall.SIGINT},
		{nil, syscall.SIGHUP},
		{[]string{"--ignore-stdin"}, syscall.SIGTERM},
		{[]string{"--mcp"}, syscall.SIGTERM}, // with its input open, and never initialised
	} {
		order := h.claimForAgent()
		c := h.hold(order, end.flags...)
		if c.says("holding"); end.signal == 0 {
			c.hangUp(0)
		} else {
			c.signalGroup(end.signal)
			c.exits(0)
		}
		h.wantHeld(order, false)
	}
}

func TestAHoldOutlivesItsLeaseByHeartbeatsAndEndsWithTheRun(t *testing.T) {
	t.Parallel()
	h, order := essayOrder(t, "--lease-ttl", leaseTTL.String())
	c, began := h.hold(order, "--ignore-stdin"), time.Now()
	check(t, c.stdin.Close())
	h.await(order.Workflow, "the lease has outlived its first term", func(status *protocol.Status) bool {
		h.wantHeld(order, true)
		return status.InFlight[0].HeartbeatAt.Time().After(began.Add(leaseTTL))
	})
	_, err := h.client().Submit(t.Context(), protocol.SubmitRequest{RunRef: order, Path: "essay", Value: []byte(`{"text": "hi"}`)})
	check(t, err)
	c.exits(0).says("the run is closed")
}

func TestAHolderFrozenPastItsLeaseCannotTouchTheNextRun(t *testing.T) {
	t.Parallel()
	h, order := essayOrder(t, "--lease-ttl", leaseTTL.String())
	c := h.hold(order, "--mcp").initialize()
	c.says("holding")
	c.signalGroup(syscall.SIGSTOP)
	next := h.claimForAgent()
	c.signalGroup(syscall.SIGCONT)
	c.call("submit", `{"path": "essay", "value": {"text": "late"}}`, `"error"`, "lease")
	c.says("lease-lost")
	c.call("get_order", `{}`, "stop working")
	c.hangUp(1)
	h.wantHeld(next, true)
}

func TestAnAgentWorksAnOrderThroughTheTools(t *testing.T) {
	t.Parallel()
	h, order := essayOrder(t)
	c := h.hold(order, "--mcp").initialize()
	c.request("tools/list", `{}`)
	c.says(`"anthropic/alwaysLoad":true.*"value":\{"type":"object"`)
	c.call("get_order", `{}`, "Write an essay.", order.Run, `"required":["text"]`)
	c.call("submit", `{"path": "essay"}`, "both required")
	c.call("submit", `{"path": "essay", "value": [1]}`, "must be a JSON object")
	c.call("submit", `{"path": "esay", "value": {}}`, `"error"`, "essay")
	c.call("submit", `{"path": "essay", "value": {}}`, `"outcome":"schema-rejected"`, `"closed":false`)
	c.call("submit", `{"path": "essay", "value": "`+"```json"+`\n{\"text\": \"a\nb\", \"n\": 12345678901234567890}\n`+"```"+`"}`, `"outcome":"green"`, `"closed":true`)
	c.call("get_order", `{}`, "the run is closed")
	c.hangUp(0)
	h.flow("show", order.Workflow, "essay").says(`"n": ?12345678901234567890`)

	c = h.hold(h.claimForAgent(), "--mcp").initialize()
	c.call("reject", `{"path": "essay", "text": "too short"}`, `"ok":true`, `"closed":true`)
	c.hangUp(0)

	c = h.hold(h.claimForAgent(), "--mcp").initialize()
	c.call("get_order", `{}`, "too short")
	c.call("ask", `{"question": "How long?", "context": "It was short."}`, `"ok":true`, `"closed":true`)
	c.hangUp(0)
	h.flow("status", order.Workflow).says(`How long\?`)
}

func TestASubmitSentJustBeforeHangingUpCountsAndIsAnswered(t *testing.T) {
	t.Parallel()
	h, order := essayOrder(t)
	c := h.hold(order, "--mcp").initialize()
	id := c.begin("submit", `{"path": "essay", "value": {"text": "hi"}}`)
	c.hangUp(0)
	c.wantResult(id, `"outcome":"green"`)
}

func TestASubmitWaitsOutARestartOfTheHub(t *testing.T) {
	t.Parallel()
	h, order := essayOrder(t)
	c := h.hold(order, "--mcp").initialize()
	c.says("holding")
	h.kill()
	id := c.begin("submit", `{"path": "essay", "value": {"text": "hi"}}`)
	h.s.serve("--listen", h.address())
	c.wantResult(id, `"outcome":"green"`)
	c.hangUp(0)
}

func TestASecondSignalDoesNotCutAnMCPServersReleaseShort(t *testing.T) {
	t.Parallel()
	h, order := essayOrder(t)
	c := h.hold(order, "--mcp").initialize()
	c.says("holding")
	h.signalGroup(syscall.SIGSTOP) // so that both signals come before the release is answered
	c.signalGroup(syscall.SIGINT)
	c.signalGroup(syscall.SIGTERM)
	h.signalGroup(syscall.SIGCONT)
	c.exits(0)
	h.wantHeld(order, false)
}

func TestOnlyTheLastHolderOfAnOrderHandsItBack(t *testing.T) {
	t.Parallel()
	h, order := essayOrder(t)
	h.hold(order, "--never-release").hangUp(0)
	h.wantHeld(order, true)

	first := h.hold(order)
	first.says("holding")
	h.hold(order, "--mcp").initialize().hangUp(0)
	h.wantHeld(order, true)

	reconnected := h.hold(order, "--mcp").initialize()
	first.hangUp(0)
	h.wantHeld(order, true)
	guest := h.hold(order, "--never-release")
	guest.says("holding")
	reconnected.hangUp(0)
	h.wantHeld(order, false)
}

func TestAHoldWhoseClientHasDiedStillHandsItsOrderBack(t *testing.T) {
	t.Parallel()
	h, order := essayOrder(t)
	unread, broken, err := os.Pipe()
	check(t, err)
	defer broken.Close()
	check(t, unread.Close())
	p := h.s.command("hold", "--order", order.String(), "--origin", h.origin, "--mcp")
	p.cmd.Stdin, p.cmd.Stdout, p.cmd.Stderr = strings.NewReader(`{"jsonrpc": "2.0", "id": 1, "method": "ping"}`), broken, broken
	p.start().exits(0)
	h.wantHeld(order, false)
}

func TestDrainingASessionLeavesCommandsRunning(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.env = append(s.env, "OWENWORK_SESSION=monday")
	h := s.serve()
	id := h.begin(essaySteps + oneSlowStep)
	s.proxy("a", h.origin)
	command, order := s.paused("slow", 1), h.claimForAgent()
	c := h.hold(order, "--heartbeat-interval", "50")
	c.says("holding")
	// A hold that looks in on the command's order does not make it the session's, or hand it back.
	h.hold(protocol.RunRef{Workflow: id, Run: command.run}, "--state-dir", filepath.Join(s.root, "a")).hangUp(0)

	var drained protocol.DrainResponse
	if s.run(0, "release", "--origin", h.origin, "--session", "tuesday", "--json").decode(&drained); len(drained.Released) != 0 {
		t.Fatalf("another session's drain released %v", drained.Released)
	}
	s.run(0, "release", "--origin", h.origin).says(`\A1 released\n` + order.String() + `\n.*exempt`)
	c.exits(1).says("lease-lost")
	command.resume()
	h.await(id, "the command is done", func(status *protocol.Status) bool { return status.StepsDone == 1 })
	h.wantOnlyReceipt(id, "out", command.run)
}

func TestAHoldKeepsItsTroublesOffStdout(t *testing.T) {
	t.Parallel()
	h, order := essayOrder(t)
	check(t, os.WriteFile(filepath.Join(h.s.root, "settings.json"), []byte(`{"hubOrigen": 1}`), 0o600))
	h.s.env = append(h.s.env, "OWENWORK_CONFIG_DIR="+h.s.root)
	c := h.hold(order, "--mcp", "--heartbeat-interval", "50").initialize()
	c.says(`hubOrigen(?s:.*)holding`)
	h.kill()
	c.says("not answering")
	c.send("\r\nnot JSON")
	c.says(`"code":-32700`)
	c.request("no/such", `{}`)
	c.says(`"code":-32601`)
	c.call("get_order", `{}`, "Write an essay.")
	c.hangUp(1)
	c.says("release-failed")
}
