package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"owenwork/internal/protocol"
	"owenwork/internal/runner/proxy"
)

const worktreeJob = `
  - {name: fix, body: Fix it., produces: [patch]}
x: {owenwork: {worktree: instance}}
`

func TestAConductedAgentIsSentToItsWorktree(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.commitAll()
	h := s.serve()
	name := h.begin(worktreeJob)[:11]
	dir := filepath.Join(s.dir, ".owenwork", "worktrees", name)
	agent := h.agent()
	agent.call("get_order", `{}`, "git worktree, "+dir)
	check(t, os.WriteFile(filepath.Join(dir, "patch"), []byte("fixed"), 0o600))
	agent.call("submit", `{"path": "patch", "value": {}}`, "green")
	if got := s.git("show", "owenwork/"+name+":patch"); got != "fixed" {
		t.Errorf("the branch has %q", got)
	}
}

func TestAConductorThatWorksAnOrderItselfIsSentToItsWorktree(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.commitAll()
	h := s.serve()
	id := h.begin(worktreeJob)
	c := s.conduct("--origin", h.origin, "--no-stamp")
	var batch proxy.Batch
	check(t, json.Unmarshal([]byte(c.result(c.begin("whats_next", "{}"))), &batch))
	packet := batch.Orders[0].Packet
	if want := filepath.Join(s.dir, ".owenwork", "worktrees", id[:11]); packet.Workdir != want {
		t.Fatalf("the conductor is sent to %q, want %q", packet.Workdir, want)
	}
	check(t, os.WriteFile(filepath.Join(packet.Workdir, "patch"), []byte("fixed"), 0o600))
	c.call("submit", fmt.Sprintf(`{"workflow": %q, "run": %q, "path": "patch", "value": {}}`, id, packet.Run), "green")
	if got := s.git("show", "owenwork/"+id[:11]+":patch"); got != "fixed" {
		t.Errorf("the branch has %q", got)
	}
}

func TestAnAgentOutlivesAKilledUpWithItsWorkAndItsFigure(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.write("job.yaml", "name: job\nsteps:"+worktreeJob)
	s.write("stub.yaml", `adapter: spawn-cli
reports: [usd]
command: |
  mark; echo fixed > patch; pause
  echo '{"costUsd": 0.4}' > {usage}; echo '{"outputs": {"patch": {}}}' > {output}
`)
	s.commitAll()
	first := s.start("up", "job.yaml", "--harness", "stub.yaml", "--budget-usd", "1")
	agent := s.paused("fix", 1)
	first.signalGroup(syscall.SIGKILL)
	first.wait()
	agent.resume()

	var result struct {
		Cost     protocol.Cost
		Branches []protocol.Branch
	}
	s.run(0, "up", "job.yaml", "--harness", "stub.yaml", "--json").decode(&result)
	s.wantMarks("fix")
	if got := result.Cost.String(); got != "$0.40 of a budget of $1.00" {
		t.Errorf("it spent %s", got)
	}
	if got := s.git("show", result.Branches[0].Branch+":patch"); got != "fixed" {
		t.Errorf("the branch has %q", got)
	}
}

func TestAFailureThatContinuesIsCommittedAndStatusKnowsACleanedBranch(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.write("job.yaml", `name: job
x: {owenwork: {worktree: instance}}
steps:
  - {name: lint, executor: command, command: "echo mended > patch; exit 1", produces: [linted], x: {owenwork: {onFailure: continue}}}
`)
	s.commitAll()
	var result protocol.Status
	var up struct{ Workflow string }
	s.run(0, "up", "job.yaml", "--json").decode(&up)
	s.run(0, "flow", "status", up.Workflow, "--json").decode(&result)
	if b := result.Branches[0]; b.Detail != "" || s.git("show", b.Branch+":patch") != "mended" {
		t.Errorf("got %+v", b)
	}
	s.git("merge", "-q", result.Branches[0].Branch)
	s.run(0, "flow", "clean", up.Workflow)
	s.run(0, "flow", "status", up.Workflow).says(`no such branch`)
}

func TestAStandingProxyKeepsABudgetAndClearsOldWorktrees(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.write("stub.yaml", `adapter: spawn-cli
reports: [usd]
command: |
  mark; echo '{"costUsd": 0.4}' > {usage}
  grep -q 'exited with code 7' || exit 7
  echo fixed > patch; echo '{"outputs": {"patch": {}}}' > {output}
`)
	s.write("job.yaml", "name: job\nsteps:"+worktreeJob)
	s.commitAll()
	h := s.serve()
	h.flow("push", "job.yaml")
	id := h.flow("start", "job", "--budget-usd", "0.9").instance()
	first := s.proxy("desk", h.origin, "--harness", "stub.yaml")
	status := h.await(id, "the second attempt has read why the first failed", func(status *protocol.Status) bool { return status.Done })
	if s.wantMarks("fix", "fix"); status.Cost.String() != "$0.80 of a budget of $0.90" {
		t.Errorf("it spent %v", status.Cost)
	}
	first.signalGroup(syscall.SIGTERM)
	first.wait()

	link, old := filepath.Join(s.dir, ".owenwork", "worktrees", id[:11], ".git"), time.Now().Add(-25*time.Hour)
	check(t, os.Chtimes(link, old, old))
	s.proxy("desk", h.origin)
	s.until("the worktree has gone", func() bool { _, err := os.Stat(filepath.Dir(link)); return err != nil })
	if got := s.git("show", status.Branches[0].Branch+":patch"); got != "fixed" {
		t.Errorf("the branch has %q", got)
	}
}
