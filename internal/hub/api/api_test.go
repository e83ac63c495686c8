package api

import (
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"owenwork/internal/hub"
	"owenwork/internal/protocol"
)

type server struct {
	*testing.T
	hub *hub.Hub
	url string
}

// newServer serves a new hub, at which each role's name is a token for that role.
func newServer(t *testing.T) server {
	h, err := hub.Open(t.Context(), hub.Config{DB: filepath.Join(t.TempDir(), "hub.db")})
	if err != nil {
		t.Fatal(err)
	}
	byRole := func(ctx context.Context, token string) (hub.Principal, error) {
		for role := hub.Agent; role < hub.Admin; role++ {
			if token == role.String() {
				return hub.Principal{Name: token, Role: role}, nil
			}
		}
		return OneToken("admin", hub.Local)(ctx, token)
	}
	s := httptest.NewServer(Handler(h, byRole, slog.New(slog.NewTextHandler(t.Output(), nil))))
	t.Cleanup(func() {
		s.Close()
		h.Close()
	})
	return server{t, h, s.URL}
}

// call returns the status and the body, which must be one JSON object.
func (s server) call(token, method, path string, body io.Reader) (int, map[string]any) {
	s.Helper()
	req, err := http.NewRequest(method, s.url+path, body)
	if err != nil {
		s.Fatal(err)
	}
	if token != "" {
		req.Header.Set("Authorization", "Bearer "+token)
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		s.Fatal(err)
	}
	defer resp.Body.Close()
	var answer map[string]any
	if err := json.NewDecoder(resp.Body).Decode(&answer); err != nil {
		s.Fatalf("%s %s: %v", method, path, err)
	}
	return resp.StatusCode, answer
}

func TestEveryRouteNeedsATokenAndItsRole(t *testing.T) {
	s := newServer(t)
	for _, route := range routes(s.hub) {
		method, path, ok := strings.Cut(strings.ReplaceAll(route.pattern, "{name}", "x"), " ")
		if !ok {
			method, path = "GET", "/anything/else"
		}
		for _, token := range []string{"", "wrong"} {
			if status, answer := s.call(token, method, path, nil); status != http.StatusUnauthorized || answer["error"] != "unauthorized" {
				t.Errorf("%s with the token %q: %d %v", route.pattern, token, status, answer)
			}
		}
		for role := hub.Agent; role <= hub.Admin; role++ {
			status, answer := s.call(role.String(), method, path, nil)
			if (status == http.StatusForbidden) != (role < route.role) || status >= http.StatusInternalServerError {
				t.Errorf("%s as %s: %d %v", route.pattern, role, status, answer)
			}
		}
	}
}

func TestABadBodyIsRefusedWithItsCause(t *testing.T) {
	s := newServer(t)
	huge := `{"yaml":"` + strings.Repeat("x", protocol.MaxRequest) + `"}`
	for _, c := range []struct {
		path   string
		body   io.Reader
		status int
		cause  string
	}{
		{"submit", strings.NewReader(`{"workflow":`), 400, "not the JSON"},
		{"submit", strings.NewReader(`{"workflow":7}`), 400, "workflow"},
		{"submit", strings.NewReader(strings.Repeat("[", 1<<20)), 400, "depth"},
		{"get_order", strings.NewReader(`{"run":"r","new_field":1}`), 400, "workflow is required"},
		{"release", strings.NewReader(`{"workflow":"w","run":"r","session":"s"}`), 400, "either"},
		{"create_workflow", strings.NewReader(huge), 413, "32 MiB"},
		{"create_workflow", io.MultiReader(strings.NewReader(huge)), 413, "32 MiB"}, // of unstated length
	} {
		status, answer := s.call("admin", "POST", "/api/"+c.path, c.body)
		if message, _ := answer["message"].(string); status != c.status || !strings.Contains(message, c.cause) {
			t.Errorf("%s: %d %v, want %d and %q", c.path, status, answer, c.status, c.cause)
		}
	}
}
