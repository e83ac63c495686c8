package agents

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

// suite is more than a permission rule can match, as many projects' are.
const suite = "(sh lint.sh | cat) && sh test.sh"

// workItem makes the machine's directory a repository with one item.
func (m *machine) workItem() string {
	m.output(m.command("git", "init", "-q"))
	m.owenwork("init")
	config, err := os.ReadFile(filepath.Join(m.dir, ".ox-agent", "config.yaml"))
	m.check(err)
	m.put(".ox-agent/config.yaml", strings.Replace(string(config), `test_command: ""`, "test_command: "+suite, 1))
	m.put("lint.sh", "true\n")
	m.put("test.sh", `test -f answer42 || { echo "got $(cat answer41), want 42"; exit 1; }`+"\n")
	return gjson.Get(m.owenwork("start", "Answer the question", "--json"), "id").Str
}

func (m *machine) drive(args ...string) gjson.Result {
	out, _ := m.command("owenwork", append([]string{"drive", "--json"}, args...)...).Output() // it exits 1 unless it is done
	return gjson.ParseBytes(out)
}

// run returns the run and the skill that a turn is for, as an agent must read them from its prompt.
func (t turn) run() (id, skill string) {
	named := regexp.MustCompile("`invocation_id` is \"(\\w+)\" and its\\s`skill` is \"ox-agent/(.+?)\"").FindStringSubmatch(t.prompts[0])
	return named[1], named[2]
}

func (t turn) answer(status, verdict, action string) act {
	id, skill := t.run()
	return act{answer: fmt.Sprintf(`{"schema_version":1,"invocation_id":%q,"skill":"ox-agent/%s","status":%q,"verdict":%q,`+
		`"summary":"Did %[2]s.","artifacts":[],"findings":[],"next_action":{"type":%[5]q,"reason":"Because."}}`, id, skill, status, verdict, action)}
}

func (t turn) pass() act { return t.answer("complete", "pass", "advance_stage") }

// build is the script of agents who pass everything, and whose first implementation is wrong.
func (m *machine) build(t turn) act {
	var acts []act
	switch _, skill := t.run(); {
	case skill == "specify" && len(t.prompts) == 1:
		documents := regexp.MustCompile(`\) are in (\S+)`).FindStringSubmatch(t.prompts[0])[1]
		acts = []act{{path: filepath.Join(m.dir, documents, "spec.md"), text: "AC1: it is 42."}, t.answer("complete", "splendid", "advance_stage")}
	case skill == "implementation" && strings.Contains(t.prompts[0], "got 41"):
		acts = []act{{path: filepath.Join(m.dir, "answer42"), text: "42"}}
	case skill == "implementation":
		tests := regexp.MustCompile("top of the repository: `(.+)`").FindStringSubmatch(t.prompts[0])[1]
		acts = []act{{path: filepath.Join(m.dir, "answer41"), text: "41"}, {shell: tests}, {shell: "git status --short && git diff"}}
	case skill == "shipping":
		acts = []act{
			{shell: "owenwork transition answer shipped --by ada"},
			{path: filepath.Join(m.dir, ".ox-agent", "lifecycle", "mine.yaml"), text: "{}"},
			{path: filepath.Join(m.dir, ".ox-agent", "state", "mine.ndjson"), text: "{}"},
		}
	}
	if len(t.results) < len(acts) {
		return acts[len(t.results)]
	}
	return t.pass()
}

func TestClaudeCodeIsDrivenToTheShippingGate(t *testing.T) {
	m := newMachine(t)
	model, id := m.provide("claude", m.build), m.workItem()
	// The agent is allowed the program, so it is the program that must refuse it.
	m.put(".ox-agent/integrations/claude.yaml", "schema_version: 1\nadapter: claude\nmodel: fast\nallowed_tools: ['Bash(owenwork *)']\n")

	d := m.drive(id, "--harness", "claude", "--budget-usd", "5")
	if got := d.Get("[stopped,state,pending_requests.#.kind]").Raw; got != `["waiting","shipping",["approval"]]` {
		t.Fatalf("it stopped at %s", d.Raw)
	}
	// last has the last turn of each run, by skill.
	sent, last := model.sent(), map[string][]turn{}
	for i, turn := range sent {
		if i+1 == len(sent) || sent[i+1].prompts[0] != turn.prompts[0] {
			_, skill := turn.run()
			last[skill] = append(last[skill], turn)
		}
	}
	if len(last) != 10 || len(last["implementation"]) != 2 || len(last["specify"]) != 1 || len(last["specify"][0].prompts) != 2 {
		t.Fatalf("the runs were %s", d.Get("cost.attempts.#.skill"))
	}
	first, refused, wrong, mended, shipping := sent[0], last["specify"][0], last["implementation"][0], last["implementation"][1], last["shipping"][0]
	m.wantIn(first.prompts[0], "Answer the question", "# Discover the context", `"work_item_id": "`+id, `"needs_rework"`, "Bash(owenwork *)")
	m.wantIn(first.model, "haiku")
	m.wantIn(refused.prompts[1], "refused", "/verdict")
	m.wantIn(wrong.prompts[0], "Did multi-stage-plan.")
	m.wantIn(wrong.results[1], "got 41, want 42")
	m.wantIn(wrong.results[2], "?? answer41")
	m.wantIn(mended.prompts[0], "# The work was sent back", "    got 41, want 42")
	m.wantIn(shipping.results[0], "is for a person")
	if written, _ := filepath.Glob(filepath.Join(m.dir, ".ox-agent", "*", "mine.*")); written != nil {
		t.Errorf("the agent wrote %q", written)
	}
	_, err := os.Stat(filepath.Join(m.dir, d.Get("directory").Str, "artifacts", "spec.md"))
	m.check(err)
	if spent := d.Get("cost.spent"); spent.Get("tokens").Int() != int64(1050*len(sent)) || spent.Get("usd").Float() <= 0 {
		t.Errorf("%d requests cost %s", len(sent), spent)
	}
}

func TestAnEscalationNamesTheToolThatWasDenied(t *testing.T) {
	m := newMachine(t)
	m.provide("claude", func(t turn) act {
		if len(t.results) == 0 {
			return act{shell: "make generate"}
		}
		return t.answer("blocked", "blocked", "escalate")
	})
	m.wantIn(m.drive(m.workItem(), "--harness", "claude").Get("pending_requests.0.question").Str, "Because.", "Bash(make generate)", "allowed_tools")
}

func TestCodexRunsSkillsWithinABudgetOfTokens(t *testing.T) {
	m := newMachine(t)
	model := m.provide("codex", func(t turn) act {
		if len(t.prompts) == 1 {
			return act{answer: `{"status":"complete"}`}
		}
		return t.pass()
	})
	id := m.workItem()
	run := gjson.Get(m.owenwork("run", id, "--harness", "codex", "--json"), "run_id").Str
	m.wantIn(m.owenwork("run", "collect", run), "collected (pass): Did discover-context.")
	m.wantIn(m.owenwork("status", id), "collected: 2,100 tokens")

	d := m.drive(id, "--harness", "codex", "--budget-tokens", "3000")
	if d.Get("stopped").Str != "budget" || slices.ContainsFunc(model.sent()[2:], func(t turn) bool { return len(t.prompts) > 1 }) {
		t.Errorf("after %d requests it stopped at %s", len(model.sent()), d.Raw)
	}
}

func TestASkillThatOutgrowsItsShareGoesOnInTheSameConversation(t *testing.T) {
	m := newMachine(t)
	m.provide("claude", func(t turn) act {
		if len(t.prompts) == 1 {
			return act{shell: "ls"}
		}
		return t.answer("blocked", "blocked", "escalate")
	})
	d := m.drive(m.workItem(), "--harness", "claude", "--budget-usd", "0.04")
	if got := d.Get("[stopped,cost.attempts.#.share.usd]").Raw; got != `["waiting",[0.04]]` {
		t.Errorf("it stopped at %s", d.Raw)
	}
}
