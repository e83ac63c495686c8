package hub_test

import (
	"testing"

	"owenwork/internal/protocol"
)

func TestAQueuesDepthIsWhatCouldBeClaimed(t *testing.T) {
	scenario(t, fan(", parallel: 5"), func(b *bench) {
		depth := func() int { return ok(b.hub.Load(b.ctx))(b).Pools[protocol.DefaultPool].Orders }
		equal(b, depth(), 1)
		b.seal(b.take("list"), members(7))
		equal(b, depth(), 5)
		first := b.claim(protocol.WhatsNextRequest{Limit: 3})
		equal(b, depth(), 2)
		for _, order := range first {
			b.submit(ref(order), order.ExpectedOutputs[0].Path, passed, "green closed")
		}
		b.restart(0)
		equal(b, depth(), 4)
		b.offered("each", "each", "each", "each")
		equal(b, depth(), 0)
	})
}
