package e2e

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"testing"
)

const surveySteps = `
  - {name: find, body: Find them., produces: [{name: "source[]", schema: {required: [url]}}]}
  - {name: read, body: "Read ${KEY}.", consumes: ["source[$i]"], produces: ["source[$i].note"]}
  - name: decide
    body: Decide.
    consumes: ["source[*].note"]
    produces: [report, followup]
`

// agent claims the next order, and opens an MCP session on it.
func (h *servedHub) agent() *holder {
	h.s.t.Helper()
	return h.hold(h.claimForAgent(), "--mcp").initialize()
}

func TestAgentsEmitMapRetractAndSkipThroughTheTools(t *testing.T) {
	t.Parallel()
	h := newSandbox(t).serve()
	id := h.begin(surveySteps)
	find := h.agent()
	find.call("get_order", `{}`, `"collection":true`, "source.sealed is a collection")
	find.call("submit", `{"path": "source.sealed", "value": {"sources": []}}`, `"error"`, "as members")
	find.call("submit", `{"path": "source", "members": []}`, `"error"`, "source.sealed")
	find.call("emit", `{"members": [{"url": "a"}]}`, "both required")
	find.call("emit", `{"members": [{}], "offset": 0}`, "schema-rejected", `"count":0`)
	for range 2 {
		find.call("emit", `{"members": [{"url": "a"}], "offset": 0}`, `"outcome":"emitted"`, `"count":1`)
	}
	find.call("emit", `{"members": [{"url": "b"}], "offset": 0}`, `"error"`, "other members")
	find.call("emit", `{"members": [{"url": "b"}], "offset": 5}`, `"error"`, "emitted 1")

	first := h.agent() // ahead of the seal
	first.call("get_order", `{}`, `"key":"source[0]"`, `"index":0`, "Read source[0].")
	first.call("emit", `{"members": [{}], "offset": 0}`, `"error"`)
	first.call("submit", `{"path": "source[0].note", "value": {}}`, `"closed":true`)
	find.call("submit", `{"path": "source.sealed", "members": "[{\"url\": \"b\"}]"}`, "green", `"closed":true`)

	second := h.agent()
	second.call("retract", `{"path": "source[1]", "text": "a dead link"}`, `"ok":true`, `"closed":true`)

	decide := h.agent()
	decide.call("set_alarm", `{"after": "1h"}`, `"ok":false`, "idle trigger")
	decide.call("skip", `{"path": "followup", "text": "all is clear"}`, `"ok":true`, `"closed":false`)
	decide.call("submit", `{"path": "report", "value": {}}`, `"closed":true`)
	h.awaitDone(id)
	for _, c := range []*holder{find, first, second, decide} {
		c.hangUp(0)
	}
}

func TestAnAgentSetsTheAlarmOfItsIdleStep(t *testing.T) {
	t.Parallel()
	h := newSandbox(t).serve()
	h.begin(`
  - {name: sign, executor: human, produces: [signed]}
  - {name: remind, body: Remind them., on: [idle], idleAfter: 1s, produces: [reminder]}
`)
	c := h.agent()
	c.call("get_order", `{}`, `"cause":"idle"`)
	c.call("set_alarm", `{"after": "soon"}`, `"error"`, "duration")
	c.call("set_alarm", `{"after": "48h"}`, `"ok":true`, "remind is due at")
	c.call("set_alarm", `{"after": ""}`, `"ok":true`)
	c.hangUp(0)
}

func TestAToolSaysThatTheHubLacksItsRoute(t *testing.T) {
	t.Parallel()
	h, order := essayOrder(t)
	origin, err := url.Parse(h.origin)
	check(t, err)
	routes := http.NewServeMux()
	for _, route := range []string{"get_order", "heartbeat", "release"} {
		routes.Handle("/api/"+route, httputil.NewSingleHostReverseProxy(origin))
	}
	older := httptest.NewServer(routes)
	defer older.Close()
	c := h.s.startHolder("hold", "--mcp", "--order", order.String(), "--origin", older.URL).initialize()
	c.call("skip", `{"path": "essay", "text": "no"}`, "this hub cannot skip")
	c.call("submit", `{"path": "essay", "members": []}`, "takes no members")
	c.hangUp(0)
}
