package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

func TestTheNextUpPicksUpACommandThatIsStillRunning(t *testing.T) {
	t.Parallel()
	s, up, command := upUntilPaused(t, pausingTerminal)
	up.kill()
	info, err := os.Stat(filepath.Join(s.dir, ".owenwork/hub.db-up", up.instance(), "hub.json"))
	if check(t, err); info.Mode().Perm() != 0o600 {
		t.Errorf("the file with the hub's address and token has mode %v", info.Mode())
	}

	next := s.start("up", "job.yaml")
	next.says(`Reusing the results of: first$`)
	next.says(`slow +started`)
	command.resume()
	next.exits(0).says(up.instance())
	s.wantMarks("first", "slow")
}

func TestTheNextUpDeliversTheResultThatADeadChildSaved(t *testing.T) {
	t.Parallel()
	s, up, command := upUntilPaused(t, pausingTerminal)
	up.kill()
	command.resume()
	s.until("the result is saved", func() bool {
		orders := s.orders()
		return len(orders) == 1 && orders[0].Progress.Result != nil
	})
	command.signalExec(syscall.SIGKILL)
	s.run(0, "up", "job.yaml").says(up.instance())
	s.wantMarks("first", "slow")
}

func TestALeaseOutlastsItsTTLWhileItsChildIsFrozen(t *testing.T) {
	t.Parallel()
	s, up, command := upUntilPaused(t, `
name: job
steps:
  - {name: slow, executor: command, produces: [a], reapTtl: 1s, command: pause && mark}
  - {name: clock, executor: command, produces: [b], command: pause && sleep 3}
`)
	command.signalExec(syscall.SIGSTOP)
	s.paused("clock", 1).resume()
	up.says(`✓ clock`)
	command.signalExec(syscall.SIGCONT)
	command.resume()
	up.exits(0)
	s.wantMarks("slow")
}

func TestAStepRunsAgainWhenItsChildDiedWithUp(t *testing.T) {
	t.Parallel()
	s, up, command := upUntilPaused(t, pausing)
	up.kill()
	command.signalExec(syscall.SIGKILL)

	next := s.start("up", "job.yaml")
	again := s.paused("slow", 2)
	command.wantStopped()
	again.resume()
	next.exits(0)
	s.wantMarks("first", "slow", "last")
}

func TestATerminalStepIsHeldWhenItsChildDiedWithUp(t *testing.T) {
	t.Parallel()
	s, up, command := upUntilPaused(t, pausingTerminal)
	up.kill()
	command.signalExec(syscall.SIGKILL)

	s.run(1, "up", "job.yaml").says(`slow +held +it may have had its effect`)
	command.wantStopped()
	s.run(0, "flow", "retry", up.instance(), "b")
	next := s.start("up", "job.yaml")
	s.paused("slow", 2).resume()
	next.exits(0)
	s.wantMarks("first", "slow")
}

func TestACommandThatOutlivedUpIsStoppedIfItsStepWasEdited(t *testing.T) {
	t.Parallel()
	s, up, command := upUntilPaused(t, pausing)
	up.kill()
	s.write("job.yaml", strings.Replace(pausing, "pause && mark", "mark edited", 1))
	s.run(0, "up", "job.yaml")
	command.wantStopped()
	s.wantMarks("first", "edited", "last")
}

func TestATerminalCommandThatOutlivedUpIsNotStoppedForAnEdit(t *testing.T) {
	t.Parallel()
	s, up, command := upUntilPaused(t, pausingTerminal)
	up.kill()
	s.write("job.yaml", strings.Replace(pausingTerminal, "pause && mark", "mark edited", 1))
	s.run(1, "up", "job.yaml").says(`slow is still running and cannot be undone`)

	s.write("job.yaml", pausingTerminal)
	command.resume()
	s.run(0, "up", "job.yaml")
	s.wantMarks("first", "slow")
}

func TestCancellingAfterACrashLeavesTheNextUpToStopTheCommand(t *testing.T) {
	t.Parallel()
	s, up, command := upUntilPaused(t, pausing)
	up.kill()
	s.run(0, "flow", "cancel", up.instance())
	s.run(1, "up", "job.yaml").says(`job cancelled`)
	command.wantStopped()
	s.wantMarks("first")
}
