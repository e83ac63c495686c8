package hub_test

import (
	"fmt"
	"testing"

	"owenwork/internal/protocol"
)

func TestABundleComesWithAllThatItCalls(t *testing.T) {
	scenario(t, oneAgent, func(b *bench) {
		for _, yaml := range []string{
			"{name: leaf, outputs: [x], steps: [{name: write, body: Write., produces: [x]}]}",
			"{name: branch, outputs: [y], steps: [{name: down, calls: leaf, produces: [y]}]}",
			"{name: trunk, steps: [{name: out, calls: branch, produces: [z]}]}",
		} {
			equal(b, ok(b.hub.Publish(b.ctx, person, protocol.PublishRequest{YAML: yaml}))(b).Error, "")
		}
		trunk := ok(b.hub.Bundle(b.ctx, runner, "trunk", ""))(b)
		branch := trunk.Children[trunk.Pins[0].Hash]
		leaf := trunk.Children[branch.Pins[0].Hash]
		equal(b, fmt.Sprintln(len(trunk.Children), trunk.Pins[0].Call, branch.Steps[0].Calls, *leaf.Steps[0].Body), "2 out leaf Write.\n")
	})
}
