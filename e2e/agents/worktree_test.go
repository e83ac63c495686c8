package agents

import (
	"os"
	"path/filepath"
	"testing"
)

func TestClaudeCodeEditsItsWorktreeAndNotTheCheckoutAroundIt(t *testing.T) {
	m := newMachine(t)
	git := func(args ...string) string { return m.output(m.command("git", args...)) }
	git("init", "-q")
	git("-c", "user.name=Test", "-c", "user.email=test@example.com", "commit", "--allow-empty", "-qm", "first")
	m.put("one.yaml", "name: one\nx: {owenwork: {worktree: instance}}\nsteps:\n  - {name: work, body: Do it., produces: [result], maxAttempts: 1}\n")
	m.provide("claude", func(t turn) act {
		places, _ := filepath.Glob(filepath.Join(m.dir, ".owenwork", "worktrees", "wf_*"))
		if places = append(places, m.dir); len(t.results) < len(places) {
			return act{path: filepath.Join(places[len(t.results)], "patch"), text: "fixed"}
		}
		return act{answer: done}
	})

	status := m.up("one.yaml", "--harness", "claude")
	if !status.Done {
		t.Fatalf("it stopped at %+v", status.Steps)
	}
	m.wantIn(git("show", status.Branches[0].Branch+":patch"), "fixed")
	if _, err := os.Stat(filepath.Join(m.dir, "patch")); err == nil {
		t.Error("it was allowed to write in the checkout")
	}
}
