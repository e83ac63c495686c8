package agents

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"owenwork/internal/process/processtest"
	"owenwork/internal/protocol"
)

// oneStep is a workflow whose agent has one attempt, with more keys for its step.
func (m *machine) oneStep(keys string) string {
	m.put("one.yaml", "name: one\nsteps:\n  - {name: work, body: Do it., produces: [result], maxAttempts: 1, "+keys+"}\n")
	return "one.yaml"
}

const done = `{"outputs":{"result":{}}}`

// mend is the script of two agents. The first leaves a field out, and then has
// its fix sent back by the tests and by the second, before it gets it right.
func (m *machine) mend(t turn) act {
	if t.step("review") && strings.Contains(t.prompts[0], "a guess") {
		return act{answer: `{"reject":{"path":"change","text":"Say why it is 42."}}`}
	} else if t.step("review") {
		return act{answer: `{"outputs":{"verdict":{"summary":"Sound."}}}`}
	}
	value, cause := "41", "a guess"
	if strings.Contains(t.prompts[0], "got 41") {
		value = "42"
	}
	switch {
	case strings.Contains(t.prompts[0], "Say why it is 42."):
		cause = "six times seven"
	case len(t.prompts) == 1 && len(t.results) == 0:
		return act{path: filepath.Join(m.dir, "answer"+value), text: value}
	case len(t.prompts) == 1 && value == "41":
		return act{answer: `{"outputs":{"change":{"files":[]}}}`}
	}
	return act{answer: fmt.Sprintf(`{"outputs":{"change":{"cause":%q,"files":["answer"]}}}`, cause)}
}

func TestTheFixExampleSurvivesARefusalAndTwoRejections(t *testing.T) {
	example, _ := filepath.Abs("../../examples/fix.yaml")
	for cli, models := range map[string][2]string{"claude": {"sonnet", "opus"}, "codex": {"mock-standard", "mock-strong"}} {
		t.Run(cli, func(t *testing.T) {
			m := newMachine(t)
			model := m.provide(cli, m.mend)
			m.env = append(m.env, "OWENWORK_CONFIG_DIR="+m.dir, `TEST_COMMAND=test -f answer42 || { echo "got $(cat answer41), want 42"; exit 1; }`)
			m.put("settings.json", `{"models": {"codex": {"standard": "mock-standard", "strong": "mock-strong"}}}`)

			status := m.up(example, "--harness", cli)
			if last := status.Steps[len(status.Steps)-1]; last.State != protocol.StepApproval {
				t.Fatalf("it stopped at %+v", status.Steps)
			}
			sent := model.sent()
			if len(sent) != 8 {
				t.Fatalf("the model was sent %d requests: %+v", len(sent), sent)
			}
			first, refused, failed, review, rejected := sent[0], sent[2], sent[3], sent[5], sent[6]
			m.wantIn(first.prompts[0], "Find the cause and fix it.", "got , want 42", `{"outputs": {"change": {...}}}`, `"required":["cause","files"]`)
			if len(refused.prompts) != 2 || refused.prompts[0] != first.prompts[0] {
				t.Fatalf("the refusal went to another conversation: %q", refused.prompts)
			}
			m.wantIn(refused.prompts[1], "refused", `"change"`, "cause")
			m.wantIn(failed.prompts[0], "# Earlier feedback", "> got 41, want 42")
			m.wantIn(review.prompts[0], "Reject it if", `"cause":"a guess"`)
			m.wantIn(rejected.prompts[0], "from review (reject):\n\n> Say why it is 42.")
			m.wantIn(first.model, models[0])
			m.wantIn(review.model, models[1])
			if slices.ContainsFunc(review.tools, func(t tool) bool { return t.Name == "Edit" || t.Name == "Write" }) {
				t.Errorf("the reviewer was shown %v", review.tools)
			}
			m.wantSpent(status, 8*1050)

			m.owenwork("flow", "accept", status.Workflow, "approval")
			m.wantIn(m.owenwork("flow", "status", status.Workflow), "fix done")
			m.wantIn(m.owenwork("flow", "logs", status.Workflow, "review"), "conversation ")
		})
	}
}

func (m *machine) wantSpent(status protocol.Status, tokens int64) {
	m.Helper()
	if status.Cost == nil || status.Cost.Spent.Tokens != tokens {
		m.Errorf("it cost %+v, want %d tokens", status.Cost, tokens)
	}
}

func TestClaudeCodeIsKeptToItsDirectoryAndIsToldWhatItLacked(t *testing.T) {
	m := newMachine(t)
	outside := filepath.Join(m.TempDir(), "outside")
	store := filepath.Join(m.dir, ".owenwork", "planted")
	m.provide("claude", func(t turn) act {
		if acts := []act{{path: outside, text: "x"}, {path: store, text: "x"}, {shell: "touch made"}}; len(t.prompts) == 1 && len(t.results) < len(acts) {
			return acts[len(t.results)]
		}
		return act{}
	})
	step := m.up(m.oneStep(""), "--harness", "claude").Steps[0]
	m.wantIn(step.Detail, "without an answer", "Write("+outside+")", "Bash(touch made)", "x.claude-code.allowedTools", "allowed_tools")
	for _, file := range []string{outside, store, filepath.Join(m.dir, "made")} {
		if _, err := os.Stat(file); err == nil {
			t.Errorf("the agent made %s", file)
		}
	}
}

func TestClaudeCodeReadsALongInputFromThePacket(t *testing.T) {
	m := newMachine(t)
	model := m.provide("claude", func(t turn) act {
		if len(t.results) == 0 {
			return act{shell: "grep -o the-end " + regexp.MustCompile(`\S+packet.json`).FindString(t.prompts[0])}
		}
		return act{answer: done}
	})
	m.put("long.json", fmt.Sprintf(`{"text": "%s the-end"}`, strings.Repeat("x", 100<<10)))
	m.put("long.yaml", "name: long\ninputs: [{name: text}]\nsteps: [{name: work, body: Read it., consumes: [text], produces: [result]}]")
	m.up("long.yaml", "--input", "text=@long.json", "--harness", "claude")
	if last := model.sent()[1]; len(last.prompts[0]) > 4<<10 || last.results[0] != `"the-end"` {
		t.Errorf("the prompt has %d bytes, and the agent read %s", len(last.prompts[0]), last.results[0])
	}
}

func TestAnAgentHasNoCredentialPassesNoGateAndLeavesNoProcess(t *testing.T) {
	for cli, settings := range map[string]string{"claude": "allowed_tools: [Bash]", "codex": "sandbox: danger-full-access"} {
		t.Run(cli, func(t *testing.T) {
			m := newMachine(t)
			stray := processtest.NewCue(t)
			m.put("try.sh", fmt.Sprintf("env\n%s flow accept $OWENWORK_WORKFLOW result 2>&1\n"+
				"mkfifo begun\nsetsid sh stray.sh >/dev/null 2>&1 &\ncat begun\n", os.Getenv(binaryVariable)))
			m.put("stray.sh", stray.Begin+"\necho >begun\n"+stray.Wait)
			model := m.provide(cli, func(t turn) act {
				if len(t.results) == 0 {
					return act{shell: "sh try.sh"}
				}
				return act{answer: done}
			})
			m.env = append(m.env, "OWENWORK_TOKEN=made-up-token", "OWENWORK_DB=.owenwork/hub.db")
			m.put("open.yaml", "adapter: "+cli+"\n"+settings)
			if status := m.up(m.oneStep(""), "--harness", "open.yaml"); !status.Done {
				t.Fatalf("it stopped at %+v", status.Steps)
			}
			saw := model.sent()[1].results[0]
			m.wantIn(saw, "OWENWORK_STEP=work", "is for a person")
			if found := regexp.MustCompile(`OWENWORK_(TOKEN|DB|INTEGRATION)`).FindString(saw); found != "" {
				t.Errorf("the agent has %s", found)
			}
			stray.AwaitGone()
		})
	}
}

func TestAProvidersLimitCostsNoAttempt(t *testing.T) {
	for _, cli := range []string{"claude", "codex"} {
		t.Run(cli, func(t *testing.T) {
			m := newMachine(t)
			m.provide(cli, func(turn) act { return act{status: 429} })
			m.joinHub()
			m.owenwork("proxy", "--once", "--harness", cli)
			var status protocol.Status
			for status.Steps == nil || status.Steps[0].State == protocol.StepRunning { // the machine's patience bounds it
				time.Sleep(100 * time.Millisecond)
				m.check(json.Unmarshal([]byte(m.owenwork("flow", "status", m.instance, "--json", "--db", m.db)), &status))
			}
			step := status.Steps[0]
			if m.wantIn(step.Detail, "limit was reached"); strings.Contains(step.Detail, "attempt") || time.Until(step.Until.Time()) < 10*time.Minute {
				t.Errorf("got %+v", step)
			}
		})
	}
}

func TestGeminiCLIWorksAnOrderAsDocumented(t *testing.T) {
	m := newMachine(t)
	model := m.provide("gemini", func(t turn) act {
		if len(t.results) > 0 {
			return act{}
		}
		return act{path: regexp.MustCompile(`\S+output.json`).FindString(t.prompts[0]), text: done}
	})
	page, err := os.ReadFile("../../docs/agents.md")
	m.check(err)
	m.put("gemini.yaml", string(regexp.MustCompile("# gemini.yaml\n[^`]*").Find(page)))
	if status := m.up(m.oneStep("model: fast"), "--harness", "gemini.yaml"); !status.Done {
		t.Fatalf("it stopped at %+v, having been sent %+v", status.Steps, model.sent())
	}
	m.wantIn(model.sent()[0].prompts[0], "Do it.")
	m.wantIn(model.sent()[0].model, "flash")
}

func TestAnAgentThatWouldNeverStopOvershootsItsBudgetAsDocumented(t *testing.T) {
	// Each budget is a little less than eight responses.
	for _, c := range []struct {
		cli, flag, budget string
		most              int
	}{{"claude", "--budget-usd", "0.039", 8}, {"claude", "--budget-tokens", "8000", 8}, {"codex", "--budget-tokens", "8000", 9}} {
		t.Run(c.cli+c.flag, func(t *testing.T) {
			m := newMachine(t)
			model := m.provide(c.cli, func(turn) act { return act{shell: "sleep 0.5"} })
			status := m.up(m.oneStep("x: {claude-code: {allowedTools: Bash}}"), "--harness", c.cli, c.flag, c.budget)
			m.wantIn(status.Steps[0].Detail, "budget")
			sent := model.sent()
			if n := len(sent); n < 8 || n > c.most || !status.Cost.Exhausted() || len(status.Cost.Attempts) != 1 {
				t.Errorf("the model was sent %d requests, which cost %+v", n, status.Cost)
			}
			// It began with half, and had the rest in the same conversation.
			m.wantIn(strings.Join(sent[len(sent)-1].prompts, ""), "Do it.", "Go on with the task.")
		})
	}
}

func TestAResumedConversationIsCappedAtWhatIsLeft(t *testing.T) {
	m := newMachine(t)
	model := m.provide("claude", func(t turn) act {
		if len(t.results) < 1 || len(t.prompts) > 1 {
			return act{shell: "ls"}
		}
		return act{answer: `{"outputs":{}}`}
	})
	// A response costs half a cent.
	status := m.up(m.oneStep(""), "--harness", "claude", "--budget-usd", "0.024")
	if n := len(model.sent()); n != 5 || status.Cost.Spent.USD != 0.025 {
		t.Errorf("the model was sent %d requests, which cost %+v", n, status.Cost)
	}
}

func TestTheBagReachesClaudeCode(t *testing.T) {
	m := newMachine(t)
	model := m.provide("claude", func(turn) act { return act{shell: "echo hi > made"} })
	status := m.up(m.oneStep(`x: {claude-code: {model: haiku, maxTurns: 2, effort: low, permissionMode: default, tools: "Read, Bash", disallowedTools: [Read], initialPrompt: Be brief.,
      hooks: {SessionStart: [{hooks: [{type: command, command: touch hooked}]}]}}}`), "--harness", "claude")
	m.wantIn(status.Steps[0].Detail, "maximum number of turns (2)")
	first := model.sent()[0]
	m.wantIn(first.model, "haiku")
	m.wantIn(first.prompts[0], "Be brief.")
	shown := slices.DeleteFunc(first.tools, func(t tool) bool { return t.Deferred })
	if !slices.Equal(shown, []tool{{Name: "Bash"}, {Name: "StructuredOutput"}}) {
		t.Errorf("the model was shown %v", shown)
	}
	m.output(m.command("ls", "made", "hooked"))
}

func TestTheBagsMCPServersAreStartedAndAllowed(t *testing.T) {
	m := newMachine(t)
	m.joinHub()
	var results []string
	m.provide("claude", func(turn) act { return act{} })
	m.env = append(m.env, m.claudeModel(func(req *request) move {
		if results = req.results(); len(results) == 0 {
			return move{"mcp__desk__whats_next", `{"wait_ms": 5000}`}
		}
		return move{"StructuredOutput", done}
	})...)
	status := m.up(m.oneStep(`x: {claude-code: {mcpServers: [elsewhere,
      {desk: {command: owenwork, args: [proxy, --mcp, --settle-margin, "0"], alwaysLoad: true}}]}}`), "--harness", "claude")
	if !status.Done {
		t.Fatalf("it stopped at %+v", status.Steps)
	}
	m.wantIn(results[0], m.instance)
}

func TestTheFixExampleStartsNoAgentWhenTheTestsPass(t *testing.T) {
	m := newMachine(t)
	model := m.provide("claude", func(turn) act { return act{} })
	m.env = append(m.env, "TEST_COMMAND=true")
	m.put("fix.yaml", m.owenwork("examples", "fix"))
	if status := m.up("fix.yaml", "--harness", "claude", "--budget-usd", "5"); !status.Done || len(model.sent()) > 0 {
		t.Errorf("it ended at %+v, after %d requests", status.Steps, len(model.sent()))
	}
}
