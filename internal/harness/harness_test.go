package harness

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"owenwork/internal/process"
	"owenwork/internal/process/processtest"
)

func open(t *testing.T, in Integration) Adapter {
	t.Helper()
	adapter, err := in.Open()
	if err != nil {
		t.Fatal(err)
	}
	return adapter
}

func wantError(t *testing.T, err error, says string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), says) {
		t.Errorf("got %v, want an error with %q", err, says)
	}
}

func TestAPlaceholderIsOneWordHoweverItIsQuoted(t *testing.T) {
	const value = `it's "a  b" $(echo no) * ; \ {stage}`
	for words, want := range map[string]string{
		`{skill}`:                           "<V>",
		`"{skill}" '{skill}'`:               "<V><V>",
		`--in={skill}.x`:                    "<--in=V.x>",
		`"Ada's {skill}" 'a "{skill}"'`:     `<Ada's V><a "V">`,
		`"$(printf %s '{skill}')"`:          "<V>",
		`"$(printf %s {skill})" \' {skill}`: "<V><'><V>",
		"x # it's\nprintf '<%s>' {skill}":   "<x><V>",
		`{stage} "${skill}" {other}`:        "<><><{other}>",
	} {
		var log bytes.Buffer
		adapter := open(t, Integration{Adapter: SpawnCLI, Command: "printf '<%s>' " + words})
		_, err := adapter.Dispatch(t.Context(), Job{Skill: value, WorkDir: t.TempDir(), Log: &log})
		if want = strings.ReplaceAll(want, "V", value); err != nil || log.String() != want {
			t.Errorf("%s: got %s (%v), want %s", words, &log, err, want)
		}
	}
}

func TestAnAgentKnowsItsRunAndHasNoHubCredential(t *testing.T) {
	t.Setenv("OWENWORK_TOKEN", "made-up")
	t.Setenv(RunVariable, "outer")
	var log bytes.Buffer
	adapter := open(t, Integration{Adapter: SpawnCLI, Command: `echo "$OWENWORK_RUN,$OWENWORK_PACKET,$OWENWORK_OUTPUT,$OWENWORK_TOKEN"`})
	result, err := adapter.Dispatch(t.Context(), Job{ID: "run_1", Dir: "/r", Log: &log})
	if got := log.String(); err != nil || !result.Delivered || got != "run_1,/r/packet.json,/r/output.json,\n" {
		t.Errorf("got %q, %+v, %v", got, result, err)
	}
}

func TestWhatAnAgentPrintsIsMasked(t *testing.T) {
	t.Setenv("DEPLOY_KEY", "made-up first\nmade-up second")
	for _, redirect := range []string{"", ">&2"} {
		var log bytes.Buffer
		adapter := open(t, Integration{Adapter: SpawnCLI, Command: `printf 'a %s b' "$DEPLOY_KEY" ` + redirect})
		if _, err := adapter.Dispatch(t.Context(), Job{Log: &log}); err != nil || log.String() != "a *** b" {
			t.Errorf("got %q, %v", &log, err)
		}
	}
}

func TestASecretIsMaskedWhereverTheLogIsCut(t *testing.T) {
	const secret = "made-up-secret"
	const text = "made-up " + secret + secret + " é and no end of line"
	for size := 1; size <= len(text); size++ {
		var got bytes.Buffer
		log := maskedLog{to: &got, masker: process.NewMasker([]string{secret})}
		for piece := range slices.Chunk([]byte(text), size) {
			fmt.Fprintf(&log, "%s", piece)
		}
		if strings.ReplaceAll(got.String(), "******", "***") != "made-up *** é and no end of line" {
			t.Fatalf("in pieces of %d bytes: got %q", size, &got)
		}
	}
}

func TestATimeoutEndsTheWholeProcessGroup(t *testing.T) {
	cue := processtest.NewCue(t)
	adapter := open(t, Integration{Adapter: SpawnCLI, TimeoutSeconds: new(int32(1)), Command: cue.Begin + "\nsleep 300 & wait"})
	_, err := adapter.Dispatch(t.Context(), Job{Log: io.Discard})
	wantError(t, err, "did not finish in 1s")
	cue.AwaitGone()
}

func TestWebhook(t *testing.T) {
	t.Setenv("HOOK_TOKEN", "made-up-token")
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch body, _ := io.ReadAll(r.Body); r.URL.Path {
		case "/echo":
			fmt.Fprintf(w, "%s %s %v", r.Header.Get("Content-Type"), body, r.Header.Get("Authorization") == "Bearer made-up-token")
		case "/302":
			http.Redirect(w, r, "/followed", http.StatusFound)
		case "/307":
			http.Redirect(w, r, "/followed", http.StatusTemporaryRedirect)
		case "/followed":
			t.Error("a redirect was followed")
		case "/large":
			fmt.Fprint(w, strings.Repeat("x", maxReply+1))
		case "/refuse":
			http.Error(w, r.Header.Get("Authorization"), http.StatusForbidden)
		}
	}))
	defer server.Close()
	// The server listens on one family of addresses, and the name may stand for both.
	origin := strings.Replace(server.URL, "127.0.0.1", "localhost", 1)
	post := func(ctx context.Context, path, mode string) (Result, error) {
		return open(t, Integration{Adapter: Webhook, Endpoint: origin + path, Mode: mode, TokenEnv: "HOOK_TOKEN"}).Dispatch(ctx, Job{Packet: []byte("{}")})
	}

	for _, c := range []struct{ path, mode, output string }{{"/echo", "sync", "application/json {} true"}, {"/echo", "", ""}, {"/blank", "sync", ""}} {
		if result, err := post(t.Context(), c.path, c.mode); err != nil || !result.Delivered || string(result.Output) != c.output {
			t.Errorf("%+v: got %q, %v", c, result.Output, err)
		}
	}
	for path, says := range map[string]string{"/302": "redirects", "/307": "redirects", "/large": "over 1 MiB", "/refuse?key=made-up": "403"} {
		_, err := post(t.Context(), path, "sync")
		if wantError(t, err, says); strings.Contains(fmt.Sprint(err), "made-up") {
			t.Errorf("a secret is in %v", err)
		}
	}
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := post(ended, "/echo", ""); !errors.Is(err, ErrInterrupted) {
		t.Error(err)
	}
}

func TestAReplyLosesItsTokenAndNothingElse(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, "test made-up-token")
	}))
	defer server.Close()
	for token, want := range map[string]string{"made-up-token": "test ***", "test": "test made-up-token"} {
		t.Setenv("HOOK", token)
		adapter := open(t, Integration{Adapter: Webhook, Endpoint: server.URL, Mode: "sync", TokenEnv: "HOOK"})
		if result, err := adapter.Dispatch(t.Context(), Job{}); err != nil || string(result.Output) != want {
			t.Errorf("%s: got %q, %v", token, result.Output, err)
		}
	}
}

func TestBadSettingsAreRefusedBeforeAnyWork(t *testing.T) {
	for text, says := range map[string]string{
		"adapter: smoke":                                                       `x.yaml: adapter is "smoke"`,
		"adapter: manual\ndefault: [1]":                                        "x.yaml:2:",
		"adapter: manual\ntimeout_seconds: 0":                                  "1 or more",
		"adapter: spawn-cli":                                                   "command is empty",
		"adapter: webhook":                                                     "must be a URL",
		"adapter: webhook\nendpoint: http://agents.invalid":                    "use https",
		"adapter: webhook\nendpoint: https://agents.invalid\nmode: both":       "async or sync",
		"adapter: webhook\nendpoint: https://agents.invalid\ntoken_env: UNSET": "UNSET, which is empty",
	} {
		in, err := Parse("x.yaml", []byte(text))
		if err == nil {
			_, err = in.Open()
		}
		wantError(t, err, says)
	}
}

func TestChoose(t *testing.T) {
	file := filepath.Join(t.TempDir(), "mine.yaml")
	if err := os.WriteFile(file, []byte("\ufeffadapter: manual\r\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	all := []Integration{{Name: "first", File: "a.yaml"}, {Name: "by-hand", Adapter: Manual}, {Name: "usual", Default: true}}
	for _, c := range []struct {
		installed    int
		choice, want string
	}{{3, "", "usual"}, {2, "", "by-hand"}, {1, "", "first"}, {0, "", Manual}, {3, "first", "first"}, {3, "a", "first"}, {3, file, "mine"}} {
		if got, err := Choose(c.choice, func() ([]Integration, error) { return all[:c.installed], nil }); err != nil || got.Name != c.want {
			t.Errorf("%+v: got %q, %v", c, got.Name, err)
		}
	}
	_, err := Choose("other", func() ([]Integration, error) { return all, nil })
	wantError(t, err, "one of: claude, codex, manual, first, by-hand, usual")
}
