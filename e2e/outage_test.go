package e2e

import (
	"syscall"
	"testing"
	"time"

	"owenwork/internal/protocol"
)

// leaseTTL is short enough to outwait, and long enough for a heartbeat on a busy machine.
const leaseTTL = 4 * time.Second

const oneSlowStep = `
  - {name: slow, executor: command, produces: [out], command: pause && mark}
`

func TestACutOfHalfALeaseCostsNothing(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	h := s.serve("--lease-ttl", leaseTTL.String())
	id, link := h.begin(oneSlowStep), s.relay(h.address())
	s.proxy("a", link.origin)
	command := s.paused("slow", 1)

	link.cut()
	cutAt := time.Now()
	time.Sleep(leaseTTL / 2) // the outage itself
	link.connect(h.address())
	h.await(id, "the lease has outlived its first term", func(status *protocol.Status) bool {
		if len(status.InFlight) != 1 || status.InFlight[0].Run != command.run {
			t.Fatalf("the lease was lost; in flight: %v", status.InFlight)
		}
		return status.InFlight[0].HeartbeatAt.Time().After(cutAt.Add(leaseTTL))
	})
	command.resume()
	h.awaitDone(id)
	h.wantOnlyReceipt(id, "out", command.run)
	s.wantMarks("slow")
}

func TestAnOrderCutOffForThreeLeasesCompletesWhenTheLinkReturns(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	h := s.serve("--lease-ttl", leaseTTL.String())
	id, link := h.begin(oneSlowStep), s.relay(h.address())
	s.proxy("a", link.origin)
	command := s.paused("slow", 1)

	link.cut()
	time.Sleep(3 * leaseTTL) // the outage itself
	command.wantStopped()
	h.flow("status", id).says(`slow +ready`)
	link.connect(h.address())

	again := s.paused("slow", 2)
	again.resume()
	h.awaitDone(id)
	h.wantOnlyReceipt(id, "out", again.run)
	s.wantMarks("slow")
}

// freezeAndTakeOver has runner A sleep through its lease while runner B completes the order.
func freezeAndTakeOver(t *testing.T) (h *servedHub, id string, execA *process, onA, onB paused) {
	t.Helper()
	s := newSandbox(t)
	h = s.serve("--lease-ttl", leaseTTL.String())
	id = h.begin(oneSlowStep)
	claim, err := h.client().WhatsNext(t.Context(), protocol.WhatsNextRequest{Workflow: id})
	check(t, err)
	execA = s.start("exec", id+"/"+claim.Orders[0].Run, "--origin", h.origin)
	onA = s.paused("slow", 1)
	execA.signalGroup(syscall.SIGSTOP)

	s.proxy("b", h.origin)
	onB = s.paused("slow", 2)
	onB.resume()
	h.awaitDone(id)
	return h, id, execA, onA, onB
}

func TestARunnerThatSleptThroughItsLeaseKillsItsCommand(t *testing.T) {
	t.Parallel()
	h, id, execA, onA, onB := freezeAndTakeOver(t)
	execA.signalGroup(syscall.SIGCONT)
	execA.exits(1)
	onA.wantStopped()
	h.wantOnlyReceipt(id, "out", onB.run)
	h.s.wantMarks("slow")
}

func TestTheLateResultOfARunnerThatSleptDoesNotCount(t *testing.T) {
	t.Parallel()
	h, id, execA, onA, onB := freezeAndTakeOver(t)
	onA.resume()
	h.s.until("the stale command has finished", func() bool { return len(h.s.lines("marks")) == 2 })
	execA.signalGroup(syscall.SIGCONT)
	execA.exits(1)
	h.wantOnlyReceipt(id, "out", onB.run)
}

func TestCommandsSurviveARestartOfTheHub(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	h := s.serve()
	id := h.begin(`
  - {name: early, executor: command, produces: [a], command: pause && mark}
  - {name: late, executor: command, produces: [b], command: pause && mark}
  - {name: last, executor: command, consumes: [a, b], produces: [c], command: mark}
`)
	// The relay stands for a fixed address: a port that was given up may be taken by another test.
	link := s.relay(h.address())
	s.proxy("a", link.origin)
	early, late := s.paused("early", 1), s.paused("late", 1)

	link.cut()
	h.kill()
	early.resume()
	s.until("one command has finished with no hub", func() bool { return len(s.lines("marks")) == 1 })
	h = s.serve()
	link.connect(h.address())
	late.resume()

	h.awaitDone(id)
	h.wantOnlyReceipt(id, "a", early.run)
	h.wantOnlyReceipt(id, "b", late.run)
	s.wantMarks("early", "late", "last")
}
