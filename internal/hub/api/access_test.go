package api

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"owenwork/internal/protocol"
)

// Each caller tries each route, with a request that names a run which "agent" holds in the pool "default".
func TestWhoMayCallWhat(t *testing.T) {
	callers := []string{"nobody", "revoked", "agent", "another pool's agent", "another agent", "operator", "admin"}
	var (
		public    = [...]int{200, 200, 200, 200, 200, 200, 200}
		anyToken  = [...]int{401, 401, 200, 200, 200, 200, 200}
		ownRun    = [...]int{401, 401, 200, 403, 403, 403, 403}
		operators = [...]int{401, 401, 403, 403, 403, 200, 200}
		admins    = [...]int{401, 401, 403, 403, 403, 403, 200}
	)
	table := map[string]struct {
		fields string // beside workflow and run
		want   [7]int
	}{
		"GET /healthz":               {"", public},
		"POST /enroll/redeem":        {`"code":"ojc_wrong"`, [...]int{404, 404, 404, 404, 404, 404, 404}},
		"POST /api/whats_next":       {"", anyToken},
		"GET /api/wake":              {"", anyToken},
		"POST /api/presence_ping":    {`"name":"box"`, anyToken},
		"GET /api/whoami":            {"", anyToken},
		"GET /api/conductors":        {"", anyToken},
		"GET /api/workflows/{name}":  {"", [...]int{401, 401, 200, 403, 200, 200, 200}},
		"POST /api/get_order":        {"", ownRun},
		"POST /api/heartbeat":        {"", ownRun},
		"POST /api/submit":           {`"path":"out","value":{}`, ownRun},
		"POST /api/release":          {"", ownRun},
		"POST /api/reject":           {`"path":"seed","text":"no"`, ownRun},
		"POST /api/ask":              {`"path":"out","question":"why?"`, ownRun},
		"POST /api/fail":             {`"text":"no"`, ownRun},
		"POST /api/emit":             {`"members":[],"offset":0`, ownRun},
		"POST /api/skip":             {`"path":"out"`, ownRun},
		"POST /api/retract":          {`"path":"seed"`, ownRun},
		"POST /api/alarm":            {"", ownRun},
		"POST /api/raise_share":      {"", ownRun},
		"POST /api/usage":            {"", ownRun},
		"POST /api/append_log":       {`"end":1,"data":"eA=="`, ownRun},
		"POST /api/attempts":         {"", operators},
		"POST /api/read_log":         {"", operators},
		"POST /api/set_budget":       {`"budget":{"tokens":1000}`, operators},
		"POST /api/skip_artifact":    {`"path":"approval"`, operators},
		"POST /api/retract_artifact": {`"path":"seed"`, [...]int{401, 401, 403, 403, 403, 400, 400}},
		"POST /api/create_workflow":  {`"yaml":""`, operators},
		"GET /api/workflows":         {"", operators},
		"POST /api/start_run":        {`"workflow_name":"w"`, operators},
		"GET /api/instances":         {"", operators},
		"GET /api/status/{id}":       {"", operators},
		"GET /api/artifacts/{id}":    {"", operators},
		"GET /api/graph/{id}":        {"", operators},
		"POST /api/dashboard_link":   {"", operators},
		"POST /api/pending_gates":    {"", operators},
		"POST /api/provide_input":    {`"name":"seed","value":{}`, operators},
		"POST /api/accept_artifact":  {`"path":"approval"`, operators},
		"POST /api/reject_artifact":  {`"path":"seed"`, operators},
		"POST /api/retry_artifact":   {`"path":"out"`, operators},
		"POST /api/adopt":            {"", operators},
		"POST /api/cancel_run":       {"", operators},
		"POST /api/stage_enrollment": {`"name":"new"`, admins},
		"GET /api/tokens":            {"", admins},
		"POST /api/prune":            {`"older_than_ms":1000`, admins},
		"POST /api/revoke_token":     {`"name":"revoked"`, admins},
		"/":                          {"", [...]int{401, 401, 404, 404, 404, 404, 404}},
	}

	s := newServer(t)
	s.enrol("another pool's agent", protocol.InviteRequest{Name: "far", Pools: []string{"gpu"}})
	s.enrol("another agent", protocol.InviteRequest{Name: "near"})
	s.enrol("revoked", protocol.InviteRequest{Name: "revoked", Role: "admin"})
	s.call("admin", "POST", "/api/revoke_token", strings.NewReader(`{"name":"revoked"}`))
	sweep := func(caller, id string) []any {
		_, answer := s.call(caller, "POST", "/api/whats_next", strings.NewReader(fmt.Sprintf(`{"workflow":%q}`, id)))
		return answer["orders"].([]any)
	}

	for _, route := range append(routes(s.hub), publicRoutes(s.hub, false)...) {
		row, ok := table[route.pattern]
		if !ok {
			t.Errorf("%s has no row in this test", route.pattern)
		}
		for i, caller := range callers {
			id := s.start("{name: w, inputs: [{name: seed}], steps: [{name: s, consumes: [seed], produces: [out]}, {name: h, executor: human, produces: [approval]}]}")
			if orders := sweep("another pool's agent", id); len(orders) > 0 {
				t.Fatalf("another pool's agent was served %v", orders)
			}
			body := fmt.Sprintf(`{"workflow":%q,"run":%q,%s}`, id, sweep("agent", id)[0].(map[string]any)["run"], row.fields)
			method, path, ok := strings.Cut(strings.NewReplacer("{name}", "w", "{id}", id).Replace(route.pattern), " ")
			if !ok {
				method, path = "GET", "/anything/else"
			}
			if status, answer := s.call(caller, method, path, strings.NewReader(strings.Replace(body, ",}", "}", 1))); status != row.want[i] {
				t.Errorf("%s by %s: %d %v, want %d", route.pattern, caller, status, answer, row.want[i])
			}
		}
	}
}

func TestWrongCodesAreLimitedByAddressAndRightOnesAreNot(t *testing.T) {
	s := newServer(t)
	redeem := func(forwardedFor, code string) *http.Response {
		body, _ := json.Marshal(protocol.RedeemRequest{Code: code})
		req, _ := http.NewRequest(http.MethodPost, s.url+"/enroll/redeem", strings.NewReader(string(body)))
		req.Header.Set("X-Forwarded-For", forwardedFor)
		resp, err := http.DefaultClient.Do(req)
		if err != nil {
			t.Fatal(err)
		}
		return resp
	}
	want := func(status int, forwardedFor, code string) http.Header {
		t.Helper()
		resp := redeem(forwardedFor, code)
		defer resp.Body.Close()
		if resp.StatusCode != status {
			t.Fatalf("from %s: %s, want %d", forwardedFor, resp.Status, status)
		}
		return resp.Header
	}
	for i := range 2 * guessBurst {
		want(http.StatusOK, "192.0.2.1", s.invite(protocol.InviteRequest{Name: fmt.Sprint("box", i)}))
	}
	for i := range guessBurst {
		want(http.StatusNotFound, fmt.Sprintf("claimed-%d, 192.0.2.1", i), "ojc_wrong")
	}
	good := s.invite(protocol.InviteRequest{Name: "late"})
	if header := want(http.StatusTooManyRequests, "192.0.2.1", good); header.Get("Retry-After") == "" {
		t.Error("there is no Retry-After")
	}
	want(http.StatusOK, "192.0.2.2", good)
}
