package e2e

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"owenwork/internal/protocol"
)

const pausingMap = `
name: job
outputs: [total]
steps:
  - {name: list, executor: command, produces: ["n[]"], command: 'mark && echo "[{}, {}, {}]" > "$OWENWORK_OUTPUT"'}
  - {name: each, executor: command, consumes: ["n[$i]"], produces: ["n[$i].r"], parallel: 2, command: pause && mark "$OWENWORK_KEY"}
  - {name: sum, executor: command, consumes: ["n[*].r"], produces: [total], command: mark}
`

const cleanUpSteps = `
  - {name: make, executor: command, produces: [workspace], command: mark}
  - {name: sign, executor: human, consumes: [workspace], produces: [signed]}
  - {name: tidy, executor: command, consumes: [workspace, signed], onCancel: {consumes: [workspace]}, produces: [tidied], command: mark}
`

func TestKillingUpDuringAMapRepeatsNothing(t *testing.T) {
	t.Parallel()
	for _, file := range []string{"job.yaml", "caller.yaml"} {
		t.Run(file, func(t *testing.T) {
			t.Parallel()
			s := newSandbox(t)
			s.write("job.yaml", pausingMap)
			s.write("caller.yaml", "name: caller\nsteps: [{name: call, calls: job, produces: [result]}]")
			up := s.start("up", file)
			first, second := s.paused("each", 1), s.paused("each", 2)
			if orders := s.orders(); len(orders) != 2 {
				t.Errorf("%d elements are running, and parallel is 2", len(orders))
			}
			up.kill()
			first.resume()
			next := s.start("up", file)
			s.paused("each", 3).resume()
			second.resume()
			next.exits(0)
			s.wantMarks("list", "n[0]", "n[1]", "n[2]", "sum")
		})
	}
}

func TestAMapIsABarOnATerminalAndInStatus(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.env = append(s.env, "TERM=xterm-256color")
	s.write("job.yaml", pausingMap)
	up, _ := s.startOnTerminal("up", "job.yaml")
	s.paused("each", 1).resume()
	up.says(`each +█+░+ 1/3, 2 running`)
	s.run(0, "flow", "status", up.instance()).says(`each +running +█+░+ 1/3, 2 running`)
	s.paused("each", 2).resume()
	s.paused("each", 3).resume()
	up.exits(0).says(`each +█+ 3/3`)
	if shown := up.stdout.String(); strings.Contains(shown, "n[") {
		t.Errorf("an element has a line of its own:\n%s", shown)
	}
}

func TestPushingOneFileCarriesAllThatItNeeds(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	h := s.serve()
	s.write("prompt.md", "\ufeffRead it.\r\nTwice.\r\n")
	s.write("part.yaml", "name: part\noutputs: [a]\nsteps: [{name: included, executor: command, produces: [a], command: mark}]")
	s.write("child.yaml", "name: child\noutputs: [b]\nsteps: [{name: called, executor: command, produces: [b], command: mark}]")
	id := h.begin(`
  - {include: part, as: part}
  - {name: call, calls: child, produces: [result]}
  - {name: read, bodyFile: prompt.md, consumes: [part.a, result], produces: [notes]}
`)
	proxy := s.proxy("runner", h.origin, "--workflow", id)
	h.await(id, "only the agent's step is left", func(status *protocol.Status) bool {
		return len(status.Eligible) == 1 && status.Eligible[0].Step == "read"
	})
	proxy.kill()
	s.wantMarks("part.included", "called")
	c := h.agent()
	c.call("get_order", `{}`, `"prompt":"Read it.\nTwice.\n"`)
	c.hangUp(0)
}

func TestCancellingCleansUpUnderUp(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.write("job.yaml", "name: job\nsteps:"+cleanUpSteps)
	id := s.run(1, "up", "job.yaml").instance()
	s.run(0, "flow", "cancel", id).says(`owenwork up job.yaml`)
	s.run(1, "up", "job.yaml").says(`job cancelled`)
	s.wantMarks("make", "tidy")
}

func TestCancellingCleansUpOnAServedHub(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	h := s.serve()
	id := h.begin(cleanUpSteps)
	s.proxy("runner", h.origin)
	h.await(id, "it waits for approval", func(status *protocol.Status) bool { return status.State == protocol.Waiting })
	h.flow("cancel", id)
	h.await(id, "it has cleaned up", func(status *protocol.Status) bool { return status.Terminal })
	s.wantMarks("make", "tidy")
}

func TestUpWaitsForACadenceAndAnIdleTrigger(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.write("job.yaml", `
name: job
steps:
  - {name: list, executor: command, produces: ["n[]"], command: 'echo "[{}, {}]" > "$OWENWORK_OUTPUT"'}
  - {name: each, executor: command, consumes: ["n[$i]"], produces: ["n[$i].r"], cadence: 1s, command: mark}
  - {name: sign, executor: human, consumes: ["n[*].r"], produces: [signed]}
  - {name: remind, executor: command, on: [idle], idleAfter: 2s, produces: [reminder], command: mark}
`)
	s.run(1, "up", "job.yaml").says(`sign +approval`)
	s.wantMarks("each", "each", "remind")
}

func TestAServedHubKeepsACadenceWithNobodyPolling(t *testing.T) {
	t.Parallel()
	h := newSandbox(t).serve()
	h.begin(`
  - {name: list, body: List them., produces: ["n[]"]}
  - {name: each, body: Do it., consumes: ["n[$i]"], produces: ["n[$i].r"], parallel: 2, cadence: 1s}
`)
	_, err := h.client().Submit(t.Context(), protocol.SubmitRequest{
		RunRef: h.claimForAgent(), Path: "n.sealed", Value: []byte(`{}`), Members: []json.RawMessage{[]byte(`{}`), []byte(`{}`)},
	})
	check(t, err)
	began := time.Now()
	h.claimForAgent()
	h.claimForAgent() // one parked request, which only the hub's timer can answer
	if took := time.Since(began); took < 900*time.Millisecond {
		t.Errorf("two runs began within %v", took)
	}
}
