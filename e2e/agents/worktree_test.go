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

func TestAnAgentEditsItsWorktreeAndNotTheCheckout(t *testing.T) {
	// Only Claude Code's shell keeps its directory.
	for cli, top := range map[string]string{"claude": "../top", "codex": "top"} {
		t.Run(cli, func(t *testing.T) {
			m := newMachine(t)
			m.provide(cli, func(t turn) act {
				return []act{{path: "sub/made", text: "x"}, {shell: "cd sub"}, {path: top, text: "x"}, {answer: done}}[len(t.results)]
			})
			m.put("one.yaml", "name: one\nx: {owenwork: {worktree: instance}}\nsteps: [{name: work, body: Do it., produces: [result]}]")
			m.output(m.command("sh", "-c", "mkdir sub && touch sub/old && git init -q && git add . && git -c user.name=t -c user.email=t@example.com commit -qm first"))
			status := m.up("one.yaml", "--harness", cli)
			changed := m.output(m.command("git", "log", "--all", "--not", "HEAD", "--name-only", "--format="))
			m.wantIn(changed, "sub/made\ntop")
			if dirty := m.output(m.command("git", "status", "--porcelain")); !status.Done || dirty != "" {
				t.Errorf("it ended at %+v, with these changes to the checkout: %s", status.Steps, dirty)
			}
		})
	}
}
