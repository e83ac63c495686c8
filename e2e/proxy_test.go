package e2e

import (
	"fmt"
	"syscall"
	"testing"

	"owenwork/internal/protocol"
)

func TestAProxyClaimsNoMoreThanItHasRoomForAndWorksThroughTheRest(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	h := s.serve()
	steps, names := "", []string{}
	for i := range 40 {
		command := "mark"
		if i < 2 {
			command = "pause && mark"
		}
		steps += fmt.Sprintf("\n  - {name: s%d, executor: command, produces: [out%[1]d], command: %s}", i, command)
		names = append(names, fmt.Sprint("s", i))
	}
	id := h.begin(steps)
	s.proxy("a", h.origin, "--cap", "2")
	first, second := s.paused("s0", 1), s.paused("s1", 1)
	var status protocol.Status
	if h.flow("status", id, "--json").decode(&status); len(status.InFlight) != 2 {
		t.Fatalf("at --cap 2, in flight: %v", status.InFlight)
	}
	first.resume()
	second.resume()
	h.awaitDone(id)
	s.wantMarks(names...)
}

func TestAChainRunsAtCapOneWithoutPolling(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	h := s.serve()
	s.proxy("a", h.origin, "--cap", "1", "--poll-interval", "3600000").says("serving")
	steps := "\n  - {name: s0, executor: command, produces: [out0], command: mark}"
	for i := 1; i < 5; i++ {
		steps += fmt.Sprintf("\n  - {name: s%d, executor: command, consumes: [out%d], produces: [out%[1]d], command: mark}", i, i-1)
	}
	h.awaitDone(h.begin(steps))
	s.wantMarks("s0", "s1", "s2", "s3", "s4")
}

func TestAStandingProxyLeavesOrdersThatAreNotForIt(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	h := s.serve()
	id := h.begin(`
  - {name: think, produces: [plan], body: Make a plan.}
  - {name: routed, executor: command, produces: [a], command: mark, x: {owenwork: {routing: conductor}}}
  - {name: plain, executor: command, produces: [b], command: mark}
`)
	s.proxy("a", h.origin)
	status := h.await(id, "the plain command is done", func(status *protocol.Status) bool { return status.StepsDone == 1 })
	for _, step := range status.Steps[:2] {
		if step.State != protocol.StepReady || step.StartedAt != 0 {
			t.Errorf("%s was claimed: %+v", step.Step, step)
		}
	}
	s.wantMarks("plain")
}

func TestACommandFinishesAfterItsProxyHasDrained(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	h := s.serve()
	id := h.begin(oneSlowStep)
	proxy := s.proxy("a", h.origin)
	command := s.paused("slow", 1)
	proxy.signalGroup(syscall.SIGINT)
	proxy.exits(0)
	command.resume()
	h.awaitDone(id)
	h.wantOnlyReceipt(id, "out", command.run)
}

func TestAFailedInstanceIsFixedByPushAdoptAndRetry(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	h := s.serve()
	const rest = "\n  - {name: deploy, executor: command, consumes: [tested], produces: [live], command: mark}"
	id := h.begin("\n  - {name: test, executor: command, produces: [tested], command: 'echo 2 tests failed; exit 1'}" + rest)
	s.proxy("a", h.origin)
	h.await(id, "the instance has failed", func(status *protocol.Status) bool { return status.State == protocol.Failed })
	h.flow("status", id).says(`2 tests failed(?s:.*)owenwork flow retry \S+ tested --origin ` + h.origin)
	s.wantMarks()

	s.write("job.yaml", "name: job\nsteps:\n  - {name: test, executor: command, produces: [tested], command: mark}"+rest)
	h.flow("push", "job.yaml").says(`^job version 2 published$`)
	h.flow("adopt", id)
	h.flow("retry", id)
	h.awaitDone(id)
	s.wantMarks("test", "deploy")
}

func TestAProxyWhoseTokenHasNoneOfItsPoolsSaysSoAndExits(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	h := s.serve()
	agent, err := h.client().Redeem(t.Context(), protocol.RedeemRequest{Code: h.invite("box")})
	check(t, err)
	s.env = append(s.env, "OWENWORK_TOKEN="+agent.Token)
	for _, mode := range []string{"--once", "--cap=1"} {
		s.proxy("box", h.origin, mode, "--serve-pools", "gpu").exits(1).says(`owenwork: .*none of those pools; it has \[default\]`)
	}
}
