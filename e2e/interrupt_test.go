package e2e

import (
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/gofrs/flock"

	"owenwork/internal/protocol"
)

// pausing is a workflow whose middle step waits for the test.
const pausing = `
name: job
steps:
  - {name: first, executor: command, produces: [a], command: mark}
  - {name: slow, executor: command, consumes: [a], produces: [b], command: pause && mark}
  - {name: last, executor: command, consumes: [b], produces: [c], command: mark}
`

// pausingTerminal is the same, but what waits cannot be undone.
const pausingTerminal = `
name: job
steps:
  - {name: first, executor: command, produces: [a], command: mark}
  - {name: slow, executor: command, consumes: [a], produces: [b], terminal: true, command: pause && mark}
`

// upUntilPaused starts `up` on a workflow and returns when its slow step is running.
func upUntilPaused(t *testing.T, workflow string) (*sandbox, *process, paused) {
	t.Helper()
	s := newSandbox(t)
	s.write("job.yaml", workflow)
	up := s.start("up", "job.yaml")
	return s, up, s.paused("slow", 1)
}

func TestCtrlCStopsCommandsAndCountsNothingAgainstThem(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.write("job.yaml", pausing)
	// Five losses in a row would hold the step, and two would delay it.
	const interrupts = 6
	for n := 1; n <= interrupts; n++ {
		up := s.start("up", "job.yaml")
		command := s.paused("slow", n)
		up.signalGroup([]syscall.Signal{syscall.SIGINT, syscall.SIGTERM}[n%2])
		up.exits(1).says(`owenwork up job.yaml +# run what is left`)
		command.wantStopped()
		if status := s.status(up.instance()); status.State != protocol.Waiting || status.Steps[1].State != protocol.StepReady {
			t.Fatalf("after interrupt %d the instance is %s, and the step %+v", n, status.State, status.Steps[1])
		}
	}
	up := s.start("up", "job.yaml")
	s.paused("slow", interrupts+1).resume()
	up.exits(0)
	s.wantMarks("first", "slow", "last")
}

func TestCtrlCDuringStartUpIsNotBlamedOnTheStore(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.write("job.yaml", pausing)
	// While this is held, `up` cannot get past opening its store.
	lock := flock.New(filepath.Join(s.dir, "hub.db-lock"))
	check(t, lock.Lock())
	defer lock.Close()
	delay := 20 * time.Millisecond
	s.until("a signal comes late enough to be handled", func() bool {
		up := s.start("up", "job.yaml", "--db", "hub.db")
		time.Sleep(delay) // nothing shows when it starts to handle signals
		up.signalGroup(syscall.SIGINT)
		if up.wait(); !up.cmd.ProcessState.Exited() {
			delay *= 2
			return false
		}
		up.exits(1).says(`\Aowenwork: interrupted before it had started anything\n\z`)
		return true
	})
}

func TestCtrlCHoldsATerminalStepThatHadStarted(t *testing.T) {
	t.Parallel()
	s, up, command := upUntilPaused(t, pausingTerminal)
	up.signalGroup(syscall.SIGINT)
	up.exits(1).says(`slow +held`)
	command.wantStopped()
	s.run(1, "up", "job.yaml").says(`slow +held`)
	s.wantMarks("first")
}

func TestASecondUpIsRefusedAndNewRunsBesideTheFirst(t *testing.T) {
	t.Parallel()
	s, first, command := upUntilPaused(t, pausing)
	s.run(1, "up", "job.yaml").says(first.instance() + `.*--new`)

	status := s.run(0, "flow", "status", first.instance())
	if status.says(`job running(?s:.*)slow +running +for `); strings.Contains(status.stdout.String(), "owenwork up") {
		t.Error("status suggests an `up` that would be refused")
	}

	second := s.start("up", "job.yaml", "--new")
	s.paused("slow", 2).resume()
	if second.exits(0).instance() == first.instance() {
		t.Fatal("--new served the locked instance")
	}
	command.resume()
	first.exits(0)
	s.wantMarks("first", "first", "slow", "slow", "last", "last")
}

func TestCancelFromAnotherProcessStopsUpAndItsCommands(t *testing.T) {
	t.Parallel()
	s, up, command := upUntilPaused(t, pausing)
	s.run(0, "flow", "cancel", up.instance(), "--text", "wrong branch")
	up.exits(1).says(`job cancelled.*\nwrong branch`)
	command.wantStopped()
	s.wantMarks("first")
}

func TestAnApprovalFromAnotherProcessReachesARunningUp(t *testing.T) {
	t.Parallel()
	s, up, command := upUntilPaused(t, pausing+`
  - {name: sign, executor: human, consumes: [a], produces: [signed]}
  - {name: ship, executor: command, consumes: [signed], produces: [shipped], command: mark}
`)
	if accept := s.run(0, "flow", "accept", up.instance(), "signed"); strings.Contains(accept.stderr.String(), "owenwork up") {
		t.Error("accept suggests a second `up` while the first is running")
	}
	up.says(`✓ ship`)
	command.resume()
	up.exits(0)
	s.wantMarks("first", "ship", "slow", "last")
}

func TestUpRunsAtLeastThreeCommandsAtOnceUnlessCapped(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.write("job.yaml", `
name: job
steps:
  - {name: a, executor: command, produces: [x], command: pause}
  - {name: b, executor: command, produces: [y], command: pause}
  - {name: c, executor: command, produces: [z], command: pause}
`)
	up := s.start("up", "job.yaml")
	for _, command := range []paused{s.paused("a", 1), s.paused("b", 1), s.paused("c", 1)} {
		command.resume()
	}
	up.exits(0)

	up = s.start("up", "job.yaml", "--cap", "1")
	for _, step := range []string{"a", "b", "c"} {
		command := s.paused(step, 2)
		if running := s.status(up.instance()).InFlight; len(running) != 1 {
			t.Fatalf("at --cap 1, in flight: %v", running)
		}
		command.resume()
	}
	up.exits(0)
}
