package e2e

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"strings"
	"syscall"
	"testing"
	"time"

	"owenwork/internal/protocol"
)

// For a longer drill: go test ./e2e -run KillingUp -rounds 500 -seed 7
var (
	seed   = flag.Uint64("seed", 1, "chooses the moments at which `up` is killed")
	rounds = flag.Int("rounds", 50, "how many runs of `up` to kill")
)

// drill has every shape of step. The sleeps let kills land in commands as well as between them.
const drill = `
name: drill
steps:
  - {name: left, executor: command, produces: [l], command: mark}
  - {name: right, executor: command, produces: [r], command: mark && sleep 0.02}
  - {name: split, executor: command, consumes: [l], produces: [x, y], command: sleep 0.01 && mark}
  - name: join
    executor: command
    consumes: [x, y, r]
    command: mark
    produces:
      - name: joined
        judges: [{name: review, executor: command, command: mark review}]
  - {name: pack, executor: command, consumes: [joined], produces: [packed], command: mark}
  - {name: ship, executor: command, consumes: [packed], produces: [shipped], terminal: true, command: mark && sleep 0.02}
`

func TestKillingUpAtAnyMomentLosesNoStepAndRepeatsNone(t *testing.T) {
	t.Parallel()
	life := lifetime(t)
	for round, landed := 0, 0; landed < *rounds && !t.Failed(); round++ {
		ran := false
		t.Run(fmt.Sprintf("seed %d round %d", *seed, round), func(t *testing.T) {
			ran = true
			if killAndRerun(newSandbox(t), rand.New(rand.NewPCG(*seed, uint64(round))), life) {
				landed, life = landed+1, life+life/100
			} else {
				// The load on the machine varies, so aim to be too late about once in ten.
				life -= life / 10
			}
		})
		if !ran {
			landed++ // -run has left this round out
		}
	}
}

// lifetime measures an undisturbed run, from start-up to exit.
func lifetime(t *testing.T) time.Duration {
	s := newSandbox(t)
	s.write("drill.yaml", drill)
	began := time.Now()
	s.run(0, "up", "drill.yaml")
	return time.Since(began)
}

// killAndRerun plays one round, and reports whether the first kill came in time.
func killAndRerun(s *sandbox, dice *rand.Rand, life time.Duration) (landed bool) {
	s.write("drill.yaml", drill)
	for kills := 1 + dice.IntN(2)*dice.IntN(3); ; kills-- {
		up := s.start("up", "drill.yaml")
		if kills == 0 {
			up.exits(0)
			break
		}
		moment, group, linger := time.Duration(dice.Float64()*float64(life)), dice.IntN(2) == 0, dice.IntN(3) == 0
		s.t.Logf("kill after %v; whole group: %t; let commands finish: %t", moment, group, linger)
		select {
		case <-up.exited:
		case <-time.After(moment):
		}
		if group {
			up.signalGroup(syscall.SIGKILL)
		}
		up.kill()
		landed = landed || !up.cmd.ProcessState.Exited()
		// Once the result is out, another `up` would rightly start a new instance.
		if strings.Contains(up.stdout.String(), "drill done") {
			break
		} else if up.cmd.ProcessState.Exited() {
			s.t.Fatal("`up` stopped by itself before it was done")
		}
		if linger {
			s.until("the commands have finished", s.commandsFinished)
		}
		life /= 2 // a rerun has less to do
	}

	s.wantMarks("left", "right", "split", "join", "review", "pack", "ship")
	var instances []protocol.Summary
	if s.run(0, "flow", "list", "--json").decode(&instances); len(instances) != 1 || instances[0].State != protocol.Done {
		s.t.Fatalf("the instances are %+v, want one that is done", instances)
	}
	return landed
}

func (s *sandbox) commandsFinished() bool {
	for _, order := range s.orders() {
		if order.Progress.Started && order.Progress.Result == nil {
			return false
		}
	}
	return true
}
