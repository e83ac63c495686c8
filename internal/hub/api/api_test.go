package api

import (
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
	hub    *hub.Hub
	url    string
	tokens map[string]string // by caller
}

// newServer serves a new hub, which has a caller named after each role.
func newServer(t *testing.T) server {
	h, err := hub.Open(t.Context(), hub.Config{DB: filepath.Join(t.TempDir(), "hub.db")})
	if err != nil {
		t.Fatal(err)
	}
	listening := httptest.NewServer(Public(h, true, slog.New(slog.NewTextHandler(t.Output(), nil))))
	t.Cleanup(func() {
		listening.Close()
		h.Close()
	})
	s := server{t, h, listening.URL, map[string]string{}}
	for _, role := range []string{"agent", "operator", "admin"} {
		s.enrol(role, protocol.InviteRequest{Name: role, Role: role})
	}
	return s
}

func (s server) invite(req protocol.InviteRequest) (code string) {
	invited, err := s.hub.Invite(s.Context(), hub.Local, req)
	if err != nil {
		s.Fatal(err)
	}
	return invited.Code
}

func (s server) enrol(caller string, req protocol.InviteRequest) {
	_, answer := s.call("", "POST", "/enroll/redeem", strings.NewReader(`{"code":"`+s.invite(req)+`"}`))
	s.tokens[caller] = answer["token"].(string)
}

// call returns the status and the body, which must be one JSON object.
func (s server) call(caller, method, path string, body io.Reader) (int, map[string]any) {
	s.Helper()
	req, err := http.NewRequest(method, s.url+path, body)
	if err != nil {
		s.Fatal(err)
	}
	if token := s.tokens[caller]; token != "" {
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
		{"create_workflow", strings.NewReader(huge), 413, "33554432 bytes"},
		{"create_workflow", io.MultiReader(strings.NewReader(huge)), 413, "33554432 bytes"}, // of unstated length
	} {
		status, answer := s.call("admin", "POST", "/api/"+c.path, c.body)
		if message, _ := answer["message"].(string); status != c.status || !strings.Contains(message, c.cause) {
			t.Errorf("%s: %d %v, want %d and %q", c.path, status, answer, c.status, c.cause)
		}
	}
}
