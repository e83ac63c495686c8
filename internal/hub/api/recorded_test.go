package api

import (
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"owenwork/internal/hub"
	"owenwork/internal/protocol"
)

type exchange struct {
	Request struct {
		Method, Path, Body string
	}
	Response struct {
		Status int
		Body   map[string]any
	}
}

var recordedID = regexp.MustCompile(`(wf|run)_[0-9a-f]{24}`)

func TestRecordedRequestsGetUsableAnswers(t *testing.T) {
	const summary = `{name: draft, body: Write a one-line summary., produces: [{name: summary, schema: {required: [text]}}]`
	for _, c := range []struct {
		file, step string
		claimed    bool // by a request before the recording
		// differs lists the fields in which our hub answers differently on purpose.
		differs []string
	}{
		{"command-order", `{name: say, worker: command, command: "echo hello; echo careful >&2; sleep 0.3", produces: [greeting]`, false, []string{"changed"}},
		{"command-failing", `{name: build, worker: command, command: "sleep 1.2; echo broken >&2; exit 3", produces: [binary]`, true, []string{"outcome"}},
		{"hold-mcp", summary, true, nil},
		{"hold-release", summary, true, nil},
	} {
		t.Run(c.file, func(t *testing.T) {
			s := newServer(t)
			ids := map[string]string{"wf": s.start("name: greet\ninputs: [{name: seed}]\nsteps:\n- " + c.step + ", consumes: [seed]}")}
			send := func(method, path, body string) (int, map[string]any) {
				body = recordedID.ReplaceAllStringFunc(body, func(id string) string { return ids[id[:strings.IndexByte(id, '_')]] })
				status, answer := s.call("agent", method, path, strings.NewReader(body))
				if orders, _ := answer["orders"].([]any); len(orders) > 0 {
					ids["run"] = orders[0].(map[string]any)["run"].(string)
				}
				return status, answer
			}
			if c.claimed {
				send("POST", "/api/whats_next", fmt.Sprintf(`{"workflow":%q}`, ids["wf"]))
			}

			data, err := os.ReadFile("testdata/" + c.file + ".jsonl")
			if err != nil {
				t.Fatal(err)
			}
			for line := range strings.Lines(string(data)) {
				var e exchange
				if err := json.Unmarshal([]byte(line), &e); err != nil {
					t.Fatal(err)
				}
				status, answer := send(e.Request.Method, e.Request.Path, e.Request.Body)
				if status != e.Response.Status {
					t.Fatalf("%s: %d %v", e.Request.Path, status, answer)
				}
				free := append([]string{"text", "hash", "cursor", "lastSeen", "claimedAt", "heartbeatAt", "submit_hint", "workflow", "run"}, c.differs...)
				covers(t, e.Request.Path, "", answer, e.Response.Body, free)
			}
		})
	}
}

func (s server) start(yaml string) string {
	published, err := s.hub.Publish(s.Context(), hub.Local, protocol.PublishRequest{YAML: yaml})
	if err != nil || !published.OK {
		s.Fatal(published, err)
	}
	seed := map[string]json.RawMessage{"seed": []byte(`{"note":"go"}`)}
	started, err := s.hub.Start(s.Context(), hub.Local, protocol.StartRequest{Name: published.Name, Provide: seed})
	if err != nil {
		s.Fatal(err)
	}
	return started.Workflow
}

// covers checks that got has all that want has. A free field need only have the same type.
func covers(t *testing.T, where, field string, got, want any, free []string) {
	t.Helper()
	if fmt.Sprintf("%T", got) != fmt.Sprintf("%T", want) {
		t.Errorf("%s: got %v, want something like %v", where, got, want)
		return
	}
	switch want := want.(type) {
	case map[string]any:
		for key := range want {
			covers(t, where+"."+key, key, got.(map[string]any)[key], want[key], free)
		}
	case []any:
		if len(got.([]any)) != len(want) {
			t.Errorf("%s: got %v, want %v", where, got, want)
			return
		}
		for i := range want {
			covers(t, where, field, got.([]any)[i], want[i], free)
		}
	default:
		if got != want && !slices.Contains(free, field) {
			t.Errorf("%s: got %v, want %v", where, got, want)
		}
	}
}
