package e2e

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"owenwork/internal/protocol"
)

const worktreeJob = `
  - {name: fix, body: Fix it., produces: [patch]}
x: {owenwork: {worktree: instance}}
`

func (s *sandbox) commitAll() {
	s.t.Helper()
	s.git("init", "-q")
	s.git("add", "-A")
	s.git("commit", "--allow-empty", "-qm", "first")
}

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
