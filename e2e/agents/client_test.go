package agents

import (
	"path/filepath"
	"testing"

	"owenwork/internal/protocol"
	"owenwork/internal/runner/hubtest"
)

func (m *machine) driveFromTypeScript(flags ...string) {
	script, err := filepath.Abs("testdata/conductor.cjs")
	m.check(err)
	m.env = append(m.env, "NODE_PATH="+filepath.Join(m.clis, "node_modules"))
	const want = `{"server":"owenwork-proxy","tools":["set_dispatch_cap","submit","whats_next"],"closed":{"cap":0,"free":0},"cancelled":true,` +
		`"free":1,"fields":["order","agent"],"submitted":{"outcome":"green","closed":true},"after":{"orders":[],"cap":2,"free":2}}`
	if got := m.output(m.command("node", append([]string{script, "owenwork", "proxy", "--mcp", "--settle-margin", "0"}, flags...)...)); got != want {
		m.Errorf("the client saw\n%s, want\n%s", got, want)
	}
}

func TestTheTypeScriptClientConductsAtOurHub(t *testing.T) {
	m := newMachine(t)
	m.joinHub()
	m.driveFromTypeScript()
	m.expectEssay()
}

func TestTheTypeScriptClientConductsAtAPlainHub(t *testing.T) {
	m := newMachine(t)
	draft := hubtest.Agent("draft", "")
	draft.Owes = []protocol.Owed{{Path: "essay"}}
	hub := hubtest.New(t, hubtest.Plain, draft)
	m.env = append(m.env, "OWENWORK_TOKEN="+hubtest.Token)
	m.driveFromTypeScript("--origin", hub.Listen().Origin)
	hub.AwaitReceipt("draft")
}
