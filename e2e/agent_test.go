package e2e

import (
	"fmt"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"owenwork/internal/protocol"
)

// answerA is shell code with which an agent pays the output a.
const answerA = `echo '{"outputs": {"a": {}}}' > "$OWENWORK_OUTPUT"`

// stubAgent writes an integration whose agent is a shell script, and returns the flag that chooses it.
func (s *sandbox) stubAgent(script string) string {
	s.write("agent.sh", script)
	s.write("stub.yaml", "adapter: spawn-cli\ncommand: sh agent.sh\n")
	return "--harness=stub.yaml"
}

func TestALimitNoticeIsWaitedOutAndCostsNoAttempt(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.write("job.yaml", `name: job
steps:
  - {name: work, body: Work., produces: [a], maxAttempts: 1}
  - {name: after, executor: command, consumes: [a], produces: [b], command: mark}`)
	s.run(0, "up", "job.yaml", s.stubAgent(`now=$(date +%s)
if test -e limited; then mark "$((now - $(cat limited)))"; `+answerA+`; exit; fi
echo $((now + 4)) > limited
echo "Claude AI usage limit reached|$(cat limited)"`)).says("limit was reached")
	marks := s.lines("marks")
	if late, err := strconv.Atoi(marks[0]); len(marks) != 2 || err != nil || late < 0 {
		t.Errorf("got %q, want the seconds from the reset to the second run, and then the next step", marks)
	}
}

func TestAgentsLeaveAPlaceForCommands(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	h := s.serve()
	var steps strings.Builder
	for i := range 3 {
		fmt.Fprintf(&steps, "\n  - {name: long%d, body: Work., produces: [long%[1]d]}", i)
	}
	long := h.begin(steps.String())
	s.proxy("box", h.origin, "--cap", "3", s.stubAgent(`OWENWORK_STEP=agent pause; echo "{\"outputs\": {\"$OWENWORK_STEP\": {}}}" > "$OWENWORK_OUTPUT"`))
	s.paused("agent", 2)
	h.awaitDone(h.begin("\n  - {name: quick, executor: command, produces: [a], command: mark}"))
	if started := s.lines("pauses"); len(started) != 2 {
		t.Errorf("these agents started: %q", started)
	}
	for i := range 3 {
		s.paused("agent", i+1).resume()
	}
	h.awaitDone(long)
}

const agentJob = "name: job\nsteps: [{name: work, body: Work., produces: [a], maxAttempts: 1}]"

func TestTheNextUpDeliversAnAgentsAnswer(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.write("job.yaml", agentJob)
	harness := s.stubAgent("pause; mark; " + answerA)
	up := s.start("up", "job.yaml", harness)
	agent := s.paused("work", 1)
	up.kill()
	agent.resume()
	s.until("the answer is saved", func() bool {
		orders := s.orders()
		return len(orders) == 1 && orders[0].Progress.Result != nil
	})
	agent.signalExec(syscall.SIGKILL)
	s.run(0, "up", "job.yaml", harness)
	s.wantMarks("work")
}

func TestNoProcessOfAnAgentOutlivesItsOrder(t *testing.T) {
	t.Parallel()
	for name, end := range map[string]func(*sandbox, *process, paused){
		"Ctrl-C":    func(_ *sandbox, up *process, _ paused) { up.signalGroup(syscall.SIGINT) },
		"exec dies": func(_ *sandbox, _ *process, agent paused) { agent.signalExec(syscall.SIGKILL) },
		"cancelled": func(s *sandbox, up *process, _ paused) { s.run(0, "flow", "cancel", up.instance()) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSandbox(t)
			s.write("job.yaml", agentJob)
			// With set -m, a job has a process group of its own, as Claude Code's commands do.
			up := s.start("up", "job.yaml", s.stubAgent("if mkdir once; then bash -c 'set -m; pause & wait'; fi; "+answerA))
			stray := s.paused("work", 1)
			end(s, up, stray)
			up.wait()
			stray.wantStopped()
		})
	}
}

func TestASilentAgentIsStopped(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.write("job.yaml", strings.Replace(agentJob, "}", ", spec: {idleTimeout: 500ms}}", 1))
	s.run(1, "up", "job.yaml", s.stubAgent("pause")).says("printed nothing for 500ms; raise the step's spec.idleTimeout")
}

func TestExecWorksAnAgentsOrderOnlyWithAHarness(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	h := s.serve()
	id := h.begin("\n  - {name: work, body: Work., produces: [a]}")
	claim := func() string {
		resp, err := h.client().WhatsNext(t.Context(), protocol.WhatsNextRequest{Claim: true, WaitMs: patience.Milliseconds()})
		check(t, err)
		return id + "/" + resp.Orders[0].Run
	}
	s.run(1, "exec", claim(), "--origin", h.origin).says("misroute.*--harness")
	s.run(0, "exec", claim(), "--origin", h.origin, s.stubAgent(`test -z "$OWENWORK_TOKEN" && `+answerA))
	h.awaitDone(id)
}

func TestAnAnswerIsOneObjectAndMayBeginWithAByteOrderMark(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.write("job.yaml", "name: job\nsteps: [{name: work, body: Work., produces: [a], maxAttempts: 1}]")
	s.env = append(s.env, "MADE_UP_TOKEN=made/up/secret")
	s.write("first", `{"outputs": {"a": {}}} {"ask": "Or is it?"}`)
	s.write("second", "\ufeff"+`{"outputs": {"a": {"saw": "made\/up\/secret"}}}`)
	var result struct {
		Artifacts map[string]struct{ Value struct{ Saw string } }
	}
	s.run(0, "up", "job.yaml", "--json", s.stubAgent(`if grep -q 'nothing after it'; then cat second; else cat first; fi > "$OWENWORK_OUTPUT"`)).decode(&result)
	if saw := result.Artifacts["a"].Value.Saw; saw == "" || strings.Contains(saw, "secret") {
		t.Errorf("it delivered %q", saw)
	}
}
