package runner

import (
	"testing"

	"owenwork/internal/protocol"
	"owenwork/internal/runner/hubtest"
)

func TestAProxyWithAHarnessWorksForAHubWithNoneOfOurAdditions(t *testing.T) {
	good, bad := hubtest.Agent("good", ""), hubtest.Agent("bad", "")
	good.Owes, bad.Owes = []protocol.Owed{{Path: "essay"}}, []protocol.Owed{{Path: "poem"}}
	m := newMachine(t, hubtest.Plain, good, bad)
	m.proxy("--poll-interval", "20", "--harness", m.writeFile("stub.yaml", `adapter: spawn-cli
command: |
  echo '{"outputs": {"essay": {"step": "mine"}}}' > {output}
`))
	if got := m.hub.AwaitReceipt("good"); got.Step != "mine" {
		t.Errorf("got %+v", got)
	}
	// That hub has no route for a failure, so the order is handed back.
	m.hub.AwaitEnd("bad")
	m.hub.AwaitCalls("release", 1)
}
