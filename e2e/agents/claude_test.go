package agents

import (
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"owenwork/internal/process/processtest"
)

const task = "Write about tides, in run run_"

// write is the script of an agent that gets the essay right at its second try.
func (m *machine) write(req *request) move {
	results := req.results()
	expect := func(text, want string) {
		if !strings.Contains(text, want) {
			m.Errorf("the model was sent %s, which lacks %s", text, want)
		}
	}
	switch len(results) {
	case 0:
		expect(string(req.System), task)
		expect(string(req.System), `You owe: \"essay\"`)
		return move{"mcp__owenwork__get_order", "{}"}
	case 1:
		expect(results[0], `\"required\":[\"text\"]`)
		return move{"mcp__owenwork__submit", `{"path":"essay","value":{}}`}
	case 2:
		expect(results[1], "schema-rejected")
		return move{"mcp__owenwork__submit", `{"path":"essay","value":{"text":"Tides."}}`}
	}
	expect(results[2], `\"closed\":true`)
	return move{}
}

func (m *machine) runAgent(name string, script func(*request) move) {
	m.Helper()
	claude := m.claude(script, "-p", "--agent", name, "--permission-mode", "dontAsk", "--allowedTools", "mcp__owenwork")
	claude.Stdin = strings.NewReader("Work your order.")
	m.output(claude)
}

func TestClaudeCodeWorksAStampedOrder(t *testing.T) {
	m := newMachine(t)
	m.joinHub()
	m.runAgent(m.conduct()(patience).Agent, m.write)
	m.expectEssay()
}

func TestAnOrderIsOnOfferAgainSoonAfterClaudeCodeQuits(t *testing.T) {
	m := newMachine(t)
	m.joinHub()
	next := m.conduct()
	first := next(patience)
	m.runAgent(first.Agent, func(req *request) move {
		if len(req.results()) == 0 {
			return m.write(req)
		}
		return move{}
	})
	if again := next(2 * time.Second); again.Order == first.Order || again.Agent == first.Agent {
		t.Errorf("got %+v again", again)
	}
}

// documented returns the first submatch of pattern in the page on conducting.
func (m *machine) documented(pattern string) string {
	m.Helper()
	page, err := os.ReadFile("../../docs/conducting.md")
	m.check(err)
	match := regexp.MustCompile(pattern).FindSubmatch(page)
	if match == nil {
		m.Fatalf("the page has nothing like %s", pattern)
	}
	return string(match[1])
}

// The model here does what the prompt says, step by step. That shows that those
// steps work, with the documented setup; not that a real model would take them.
func TestTheDocumentedConductorGetsAnOrderDone(t *testing.T) {
	m := newMachine(t)
	m.joinHub()
	prompt := m.documented("(?s)```text\n(You are the conductor.*?)```")
	whatsNext, pause := m.documented(`1\. Call (mcp__\w+)`), m.documented("Run `(sleep \\d+)` with the Bash tool")
	m.output(m.command("sh", "-c", m.documented(`(?m)^(mkdir .*)`)))
	m.output(m.claude(nil, strings.Fields(m.documented(`(?m)^claude (mcp add .*)`))...))

	worked := make(chan string, 1)
	var turnEnded atomic.Int64 // after this many results
	claude := m.claude(func(req *request) move {
		results := req.results()
		switch n := len(results); {
		case strings.Contains(string(req.System), task):
			return m.write(req)
		case n == 0:
			return move{whatsNext, "{}"}
		case n == 1 || strings.Contains(results[n-1], "not found") && n < 10:
			return move{"Bash", fmt.Sprintf(`{"command":%q,"run_in_background":true}`, pause)}
		case n%2 == 1:
			worked <- results[n-1]
		case turnEnded.Swap(int64(n)) == int64(n):
			agent := regexp.MustCompile(`[0-9a-f]{8}-draft-[0-9a-f]{8}`).FindString(results[0])
			return move{"Agent", fmt.Sprintf(`{"subagent_type":%q,"description":"Work an order","prompt":"Work your order.","run_in_background":false}`, agent)}
		}
		return move{}
	}, "-p", "--input-format", "stream-json", "--output-format", "stream-json", "--verbose", "--permission-mode", "dontAsk",
		"--allowedTools", m.documented(`(?m)^claude --allowedTools '(.*?)'`))
	stdin, err := claude.StdinPipe()
	m.check(err)
	m.check(claude.Start())
	t.Cleanup(func() { _ = claude.Wait() })
	m.check(json.NewEncoder(stdin).Encode(map[string]any{"type": "user", "message": map[string]string{"role": "user", "content": prompt}}))

	if report := processtest.Receive(t, worked, "the subagent to end"); !strings.Contains(report, "Done.") {
		t.Errorf("the conductor was told %s", report)
	}
	m.expectEssay()
}
