package harness

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"owenwork/internal/budget"
	"owenwork/internal/process/processtest"
)

// standIn returns an adapter whose CLI is a shell script, and a job for it.
func standIn(t *testing.T, adapter, script string) (Adapter, Job) {
	t.Helper()
	dir := t.TempDir()
	t.Setenv("CODEX_HOME", dir)
	program := filepath.Join(dir, "cli")
	if err := os.WriteFile(program, []byte("#!/bin/sh\n"+script), 0o700); err != nil {
		t.Fatal(err)
	}
	return open(t, Integration{Adapter: adapter, Program: program}), Job{Dir: dir, WorkDir: dir, Prompt: "Do it.", Log: io.Discard}
}

const answered = `echo '{"type":"result","session_id":"s","structured_output":{"ok":true}}'` + "\n"

func verdict(result Result, err error) string {
	_, limited := errors.AsType[*LimitError](err)
	switch {
	case limited:
		return "limited"
	case errors.Is(err, ErrOverBudget):
		return "over budget"
	case err != nil:
		return "failed"
	case result.Output == nil:
		return "done with no answer"
	}
	return "done"
}

// The samples are what the real CLIs printed. OWENWORK_CORPUS names a folder that has more than testdata does.
func TestRecordedRunsAreClassified(t *testing.T) {
	samples := map[string]struct {
		code   int
		want   string
		used   budget.Amount
		final  bool
		denied int
	}{
		"claude-structured-output.jsonl":   {0, "done", budget.Amount{USD: 0.01, Tokens: 2100}, true, 0},
		"claude-success.jsonl":             {0, "done with no answer", budget.Amount{USD: 0.015, Tokens: 3150}, true, 0},
		"claude-result.json":               {0, "done with no answer", budget.Amount{USD: 0.0075, Tokens: 3150}, true, 0},
		"claude-background-subagent.jsonl": {0, "done with no answer", budget.Amount{USD: 0.03, Tokens: 6300}, true, 0},
		"claude-mcp-failed.jsonl":          {0, "done with no answer", budget.Amount{USD: 0.015, Tokens: 3150}, true, 0},
		"claude-permission-denied.jsonl":   {0, "done with no answer", budget.Amount{USD: 0.015, Tokens: 3150}, true, 2},
		"claude-api-error.jsonl":           {1, "failed", budget.Amount{}, true, 0},
		"claude-api-retry.jsonl":           {137, "failed", budget.Amount{}, false, 0},
		"claude-max-budget.jsonl":          {1, "over budget", budget.Amount{USD: 0.005, Tokens: 1050}, true, 0},
		"claude-max-turns.jsonl":           {1, "failed", budget.Amount{USD: 0.005, Tokens: 1050}, true, 0},
		"claude-sigint.jsonl":              {0, "failed", budget.Amount{USD: 0.005, Tokens: 1050}, true, 0},
		"claude-sigterm.jsonl":             {143, "failed", budget.Amount{Tokens: 1000}, false, 0},
		"codex-success.jsonl":              {0, "done with no answer", budget.Amount{Tokens: 3150}, true, 0},
		"codex-unknown-model.jsonl":        {0, "done with no answer", budget.Amount{Tokens: 3150}, true, 0},
		"codex-approval-denied.jsonl":      {0, "done with no answer", budget.Amount{Tokens: 3150}, true, 2},
		"codex-api-error.jsonl":            {1, "failed", budget.Amount{}, false, 0},
		"codex-sigterm.jsonl":              {1, "failed", budget.Amount{}, false, 0},
	}
	dir, _ := filepath.Abs("testdata")
	if corpus := os.Getenv("OWENWORK_CORPUS"); corpus != "" {
		dir = filepath.Join(corpus, "agent-cli-output")
	}
	files, _ := filepath.Glob(filepath.Join(dir, "c*-*.json*"))
	// These hold what a CLI sent to a server, not what it printed.
	if files = slices.DeleteFunc(files, func(file string) bool { return strings.Contains(file, "mcp-requests") }); len(files) == 0 {
		t.Fatalf("%s has no samples", dir)
	}
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			sample := samples[filepath.Base(file)]
			cli, _, _ := strings.Cut(filepath.Base(file), "-")
			adapter, job := standIn(t, cli, fmt.Sprintf("cat '%s'; exit %d", file, sample.code))
			result, err := adapter.Dispatch(t.Context(), job)
			used := result.Usage.Amount().Plus(budget.Amount{}) // which rounds it
			if verdict(result, err) != sample.want || used != sample.used || result.Final != sample.final || len(result.Denied) != sample.denied || result.Conversation.ID == "" {
				t.Errorf("got %s (%v) with %+v, want %+v", verdict(result, err), err, result, sample)
			}
		})
	}
}

func TestALimitIsToldFromAFailureAndFromTalkOfLimits(t *testing.T) {
	const soon = "4102444800"
	for _, c := range []struct{ cli, prints, want string }{
		{Claude, `{"type":"result","is_error":true,"api_error_status":529,"result":"API Error"}`, "limited"},
		{Claude, `{"type":"result","result":"Claude AI usage limit reached|` + soon + `"}`, "limited"},
		{Claude, `Claude AI usage limit reached|` + soon, "limited"},
		{Claude, `{"type":"rate_limit_event","rate_limit_info":{"status":"rejected","resetsAt":` + soon + `}}` + "\n" + `{"type":"result","is_error":true}`, "limited"},
		{Claude, `{"type":"system","subtype":"api_retry","error_status":429}` + "\n" + `{"type":"result","is_error":true,"api_error_status":400}`, "failed"},
		{Claude, `{"type":"result","result":"Rate limit exceeded is now handled.","structured_output":{}}`, "done"},
		{Claude, `{"type":"result","result":"` + strings.Repeat("I read the code. ", 40) + `It returns status 429."}`, "done with no answer"},
		{Codex, `{"type":"turn.failed","error":{"message":"exceeded retry limit, last status: 429 Too Many Requests"}}`, "limited"},
		{Codex, `{"type":"error","message":"status 429"}` + "\n" + `{"type":"turn.failed","error":{"message":"no such model"}}`, "failed"},
	} {
		adapter, job := standIn(t, c.cli, `printf '%s\n' "$PRINTS"`)
		job.Env = []string{"PRINTS=" + c.prints}
		result, err := adapter.Dispatch(t.Context(), job)
		if verdict(result, err) != c.want {
			t.Errorf("%s: got %s (%v), want %s", c.prints, verdict(result, err), err, c.want)
		}
		if limit, ok := errors.AsType[*LimitError](err); ok && strings.Contains(c.prints, soon) != (fmt.Sprint(limit.ResetAt.Unix()) == soon) {
			t.Errorf("%s: it resets at %v", c.prints, limit.ResetAt)
		}
	}
}

func TestTheResetIsReadFromANotice(t *testing.T) {
	now := time.Date(2030, 12, 31, 14, 0, 0, 0, time.UTC)
	for notice, want := range map[string]time.Duration{
		"usage limit reached, resets at 2030-12-31T14:00:30Z":                30 * time.Second,
		"Quota exceeded. Please retry in 1m30.5s.":                           90500 * time.Millisecond,
		"You've hit your usage limit. Try again in 2 hours and 5 minutes":    125 * time.Minute,
		"You've hit your limit · resets 3pm":                                 61 * time.Minute,
		"You've hit your session limit · resets 9:30am (America/New_York)":   31 * time.Minute,
		"5-hour limit reached ∙ resets 12am":                                 601 * time.Minute,
		"You've hit your usage limit. Try again at Jan 1st, 2031 2:00 PM.":   24*time.Hour + time.Minute,
		"You've hit your limit · resets 1:45pm":                              0,
		"rate limit exceeded; it resets at 2020-01-01T00:00:00Z, supposedly": 0,
	} {
		limit := limitIn(notice, now)
		if limit == nil || limit.ResetAt.IsZero() != (want == 0) || want != 0 && limit.ResetAt.Sub(now) != want {
			t.Errorf("%s: got %+v, want a reset in %v", notice, limit, want)
		}
	}
}

func TestAnAnswerMayComeInACodeFence(t *testing.T) {
	for message, want := range map[string]string{
		`{"a":1}`:                               `{"a":1}`,
		"```json\n{\"a\":1}\n```":               `{"a":1}`,
		"```\nx\n```\nSo:\n```\n{\"a\":1}\n```": `{"a":1}`,
		`I would say {"a":1}`:                   "",
		"[1]":                                   "",
		"```":                                   "",
		"":                                      "",
	} {
		if got := objectIn(message); string(got) != want {
			t.Errorf("%q: got %q", message, got)
		}
	}
}

func TestAnEnormousLineIsPassedOver(t *testing.T) {
	adapter, job := standIn(t, Claude, "head -c 200000000 /dev/zero; echo; head -c 10000000 /dev/zero >&2\n"+answered)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	result, err := adapter.Dispatch(t.Context(), job)
	runtime.ReadMemStats(&after)
	if allocated := after.TotalAlloc - before.TotalAlloc; verdict(result, err) != "done" || allocated > 80<<20 {
		t.Errorf("got %s (%v), having allocated %d MiB", verdict(result, err), err, allocated>>20)
	}
}

func TestASecretIsInNeitherLogNorAnswerNorError(t *testing.T) {
	t.Setenv("DEPLOY_KEY", "made-up first\nmade-up second\nmade-up third")
	const secret = `made-up first\nmade-up second\nmade-up third`
	long := strings.Repeat("x", 395) + secret // a message is cut in the middle of it
	for _, end := range []string{`"structured_output":{"key":"a ` + secret + ` b"}`, `"is_error":true,"result":"` + long + `"`} {
		adapter, job := standIn(t, Claude, `printf '%s\n' "$PRINTS" "$DEPLOY_KEY"; printf %s "$DEPLOY_KEY" >&2`)
		var log bytes.Buffer
		job.Log, job.Env = &log, []string{`PRINTS={"type":"assistant","message":{"content":[{"type":"text","text":"a ` + secret + ` b"},` +
			`{"type":"tool_use","name":"Bash","input":{"command":"` + long + `"}}]}}` + "\n" + `{"type":"result",` + end + `}`}
		result, err := adapter.Dispatch(t.Context(), job)
		if all := fmt.Sprint(&log, string(result.Output), err); strings.Contains(all, "made") || !strings.Contains(all, "a *** b") {
			t.Errorf("got %s", all)
		}
	}
}

func TestAnAgentIsStoppedWhenItIsSilentOrTakesTooLong(t *testing.T) {
	// Like Claude Code, it says what it has spent when it is interrupted.
	const trap = `trap 'echo "{\"type\":\"result\",\"is_error\":true,\"total_cost_usd\":0.25}"; exit' INT` + "\n"
	for says, limits := range map[string][2]time.Duration{"printed nothing for 1s": {time.Hour, time.Second}, "did not finish in 1s": {time.Second, time.Hour}} {
		cue := processtest.NewCue(t)
		adapter, job := standIn(t, Claude, trap+cue.Begin+"\nsleep 300 & wait")
		job.Timeout, job.IdleTimeout = limits[0], limits[1]
		result, err := adapter.Dispatch(t.Context(), job)
		if wantError(t, err, says); result.Usage.CostUSD != 0.25 || !result.Final {
			t.Errorf("got %+v", result)
		}
		cue.AwaitGone()
	}
}

func TestARefusalResumesTheConversationWithWhatIsLeftOfTheBudget(t *testing.T) {
	adapter, job := standIn(t, Claude, `echo "$@" >>calls; cat >>calls; n=$(grep -c -e --verbose calls)
echo "{\"type\":\"result\",\"session_id\":\"s\",\"structured_output\":{},\"total_cost_usd\":$n,\"modelUsage\":{\"m\":{\"inputTokens\":${n}00}}}"`)
	var totals []float64
	job.Budget, job.Spent = budget.Amount{USD: 1.5}, func(u Usage) { totals = append(totals, u.CostUSD) }
	result, err := Converse(t.Context(), adapter, job, func([]byte) error { return errors.New("too short") })
	if !errors.Is(err, ErrOverBudget) || result.Usage != (Usage{InputTokens: 200, CostUSD: 2}) || !slices.Equal(totals, []float64{1, 2}) {
		t.Errorf("got %+v after %v, and %v", result, totals, err)
	}
	calls, _ := os.ReadFile(filepath.Join(job.Dir, "calls"))
	if _, second, _ := strings.Cut(string(calls), "Do it."); !strings.Contains(second, "--resume s --max-budget-usd 0.5") || !strings.Contains(second, "too short") {
		t.Errorf("the CLI was given:\n%s", calls)
	}
}
