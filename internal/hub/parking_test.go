package hub_test

import (
	"context"
	"net/http"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"owenwork/internal/protocol"
)

func TestAnOrderFromAnyHubMakesOnlyOneParkedClaimLook(t *testing.T) {
	scenario(t, oneAgent, func(b *bench) {
		b.take("write")
		other := &bench{T: b.T, ctx: b.ctx, db: b.db}
		other.open(false)
		defer other.close()
		ctx, cancel := context.WithCancel(b.ctx)
		var claims sync.WaitGroup
		defer claims.Wait()
		defer cancel()
		for range 100 {
			claims.Go(func() { _, _ = b.hub.WhatsNext(ctx, runner, protocol.WhatsNextRequest{Claim: true, WaitMs: 60_000}) })
		}
		synctest.Wait()
		for _, at := range []*bench{b, other} {
			// A claim that looks and finds nothing goes to the back of the line.
			before := b.hub.Parked()
			at.start()
			b.pass(time.Second)
			if after := b.hub.Parked(); !slices.Equal(after, before[1:]) {
				b.Fatalf("of %d claims, %d are parked, or not in their old order", len(before), len(after))
			}
		}
	})
}

func TestAHubWithNoRoomToParkSaysToComeBackButStillHandsOutWork(t *testing.T) {
	scenario(t, oneAgent, func(b *bench) {
		b.close()
		b.open(false)
		b.hub.Crowd()
		req := protocol.WhatsNextRequest{Claim: true, WaitMs: 1000}
		equal(b, len(b.claim(req)), 1)
		_, err := b.hub.WhatsNext(b.ctx, runner, req)
		b.refused(http.StatusTooManyRequests, "start another hub", err)
		equal(b, protocol.RetryAfter(err), time.Second)
	})
}
