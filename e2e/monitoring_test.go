package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"owenwork/internal/budget"
	"owenwork/internal/protocol"
)

func TestFollowingALogAcrossAHubsRestart(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	h := s.serve()
	id, link := h.begin(`
  - {name: first, executor: command, produces: [a], command: echo before; pause; echo during >&2; mark; pause; echo after}
  - {name: second, executor: command, consumes: [a], produces: [b], command: printf last}
`), s.relay(h.address())
	follower := s.start("flow", "logs", id, "--follow", "--origin", link.origin)
	s.proxy("a", link.origin)
	follower.says(`^before$`)

	h.kill()
	link.cut()
	s.paused("first", 1).resume()
	command := s.paused("first", 2)
	follower.says("still trying")
	link.connect(s.serve().address())
	follower.says(`^during$`)
	command.resume()
	follower.exits(0).printed("before\nduring\nafter\nlast\n")
}

func TestACancelledCommandsLastWordsAreKept(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	h := s.serve()
	id := h.begin(`
  - {name: slow, executor: command, produces: [out], reapTtl: 4s, command: "trap 'echo tidying up; exit' TERM; pause & wait"}
`)
	s.proxy("a", h.origin)
	s.paused("slow", 1)
	h.flow("cancel", id)
	s.until("its last words are logged", func() bool { return h.flow("logs", id).stdout.String() == "tidying up\n" })
}

func TestALogPastTheLimitKeepsItsHeadAndTail(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.write("loud.yaml", "name: loud\nsteps:\n  - {name: loud, executor: command, produces: [out], command: seq 5000000}\n")
	logs := s.run(0, "flow", "logs", s.run(0, "up", "loud.yaml").instance())
	text := logs.stdout.String()
	if !strings.HasPrefix(text, "1\n2\n3\n") || !strings.HasSuffix(text, "\n4999999\n5000000\n") || len(text) < 15<<20 || len(text) > 16<<20+1 {
		t.Fatalf("the log has %d bytes, and begins with %.20q", len(text), text)
	}
	logs.says(`\A(?s:.*)^\[\d+ bytes are left out here\]$`)
}

func TestAStoredTokenIsMasked(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	machine := s.env
	h := s.serve()
	id := h.begin(`
  - {name: pry, executor: command, produces: [out], command: 'find "$HOME" -name credentials.json -exec cat {} +'}
`)
	operator := s.env
	s.env = machine
	s.run(0, "join", h.invite("worker"), "--hub", h.origin)
	s.proxy("a", h.origin)
	s.env = operator
	h.awaitDone(id)
	h.flow("logs", id).says(`"\*\*\*"`)
	h.flow("show", id, "out").says(`"\*\*\*\\"`)
}

func TestNoticesOutliveAFailingReceiverAndAKilledHub(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	var healthy atomic.Bool
	notices := make(chan protocol.Notice, 100)
	chat := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var notice protocol.Notice
		if json.NewDecoder(r.Body).Decode(&notice) != nil || !healthy.Load() {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		notices <- notice
	}))
	defer chat.Close()
	hook := chat.URL + "/hush-hush"

	s.run(2, "hub", "serve", "--notify", "chat.example/hook").says("must be a URL")
	h := s.serve("--notify", hook)
	id := h.begin("\n  - {name: approve, executor: human, produces: [approved]}\n")
	h.says("a notice was not delivered")
	h.kill()
	if strings.Contains(h.stderr.String(), "hush-hush") {
		t.Error("the hub's log has the secret part of the URL")
	}
	s.run(0, "flow", "accept", id, "approved", "--db", h.db)

	healthy.Store(true)
	s.env = append(s.env, "OWENWORK_NOTIFY="+hook)
	h = s.serve()
	for missing := map[string]bool{"job (" + id + "): approve waits for approval": true, "job (" + id + ") is done": true}; len(missing) > 0; {
		select {
		case notice := <-notices:
			delete(missing, strings.TrimSuffix(notice.Text, ": "+notice.Detail))
		case <-time.After(patience):
			t.Fatalf("never posted: %v", missing)
		}
	}
	h.signalGroup(syscall.SIGTERM)
	h.exits(0)
}

func (h *servedHub) scrape(token string) (status int, body string) {
	h.s.t.Helper()
	req, err := http.NewRequestWithContext(h.s.t.Context(), http.MethodGet, h.origin+"/metrics", nil)
	check(h.s.t, err)
	req.Header.Set("Authorization", "Bearer "+token)
	resp, err := http.DefaultClient.Do(req)
	check(h.s.t, err)
	defer resp.Body.Close()
	data, err := io.ReadAll(resp.Body)
	check(h.s.t, err)
	return resp.StatusCode, string(data)
}

func TestMetricsCountWhatTheHubDid(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	h := s.serve()
	client := h.client()
	scraper, err := client.Redeem(t.Context(), protocol.RedeemRequest{Code: h.invite("prometheus", "--pools", "none")})
	check(t, err)
	await := func(lines ...string) {
		t.Helper()
		for _, line := range lines {
			s.until("the metrics have "+line, func() bool {
				_, body := h.scrape(scraper.Token)
				return regexp.MustCompile("(?m)^owenwork_" + strings.ReplaceAll(regexp.QuoteMeta(line), "SOME", `[\d.]*[1-9][\d.]*`) + "$").MatchString(body)
			})
		}
	}
	if status, body := h.scrape("wrong"); status != http.StatusUnauthorized || strings.Contains(body, "owenwork_") {
		t.Fatalf("a wrong token got %d: %s", status, body)
	}

	h.begin(`
  - {name: good, executor: command, produces: [a], command: "true"}
  - {name: bad, executor: command, produces: [b], command: "false"}
  - {name: think, body: Think., produces: [c], reapTtl: 1s}
  - {name: odd, executor: command, produces: [d], command: "true", capabilities: ['a"b\,{c} 100%']}
`)
	await(`queue_depth{pool="default"} 3`, `queue_age_seconds{pool="default"} SOME`, `queue_depth{pool="a\"b\\,{c} 100%"} 1`)

	claimed, err := client.WhatsNext(t.Context(), protocol.WhatsNextRequest{Claim: true, Kinds: []string{protocol.KindAgent}})
	check(t, err)
	run := protocol.RunRef{Workflow: claimed.Orders[0].Workflow, Run: claimed.Orders[0].Run}
	for _, usd := range []float64{0.25, 0.75, 0.75} {
		_, err = client.Usage(t.Context(), protocol.UsageRequest{RunRef: run, Used: budget.Amount{USD: usd, Tokens: 900}})
		check(t, err)
	}
	s.proxy("a", h.origin, "--serve-pools", "default")
	job := func(name, rest string) string { return fmt.Sprintf(`%s{workflow="job"%s`, name, rest) }
	await(job("runs_total", `,outcome="ok"} 1`), job("runs_total", `,outcome="failed"} 1`), job("lapsed_leases_total", "} 1"),
		job("claims_total", "} 3"), job("run_duration_seconds_count", "} 3"), job("cost_usd_total", "} 0.75"), job("tokens_total", "} 900"),
		`queue_depth{pool="default"} 1`, "needs_person 1", `request_duration_seconds_count{route="POST /api/submit"} 2`)
}
