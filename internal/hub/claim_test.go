package hub_test

import (
	"context"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"owenwork/internal/hub"
	"owenwork/internal/protocol"
)

var mixed = "steps:\n" +
	command("plain", "", "a", "") +
	command("gpu", "", "b", ", labels: [gpu, big]") +
	command("routed", "", "c", ", x: {owenwork: {routing: conductor}}") +
	"- {name: agent, produces: [d]}\n- {name: approve, executor: human, produces: [e]}\n"

func steps(orders []protocol.Handout) (names string) {
	for _, order := range orders {
		names += order.Step + " "
	}
	return names
}

func TestAClaimGetsOnlyWhatItAskedForAndMayHave(t *testing.T) {
	for want, c := range map[string]struct {
		req   protocol.WhatsNextRequest
		pools []string
	}{
		"gpu agent plain routed ": {},
		"gpu plain ":              {req: protocol.WhatsNextRequest{Kinds: []string{"command"}}},
		"agent ":                  {req: protocol.WhatsNextRequest{Kinds: []string{"agent", "human"}}},
		"gpu ":                    {req: protocol.WhatsNextRequest{ServePools: []string{"big", "gpu"}}},
		"agent plain routed ":     {pools: []string{"default"}},
		"":                        {req: protocol.WhatsNextRequest{ServePools: []string{"gpu"}}, pools: []string{"default"}},
	} {
		scenario(t, mixed, func(b *bench) {
			c.req.Claim, c.req.Limit = true, 10
			p := hub.Principal{Name: "runner", Role: hub.Agent, Pools: c.pools}
			equal(b, steps(ok(b.hub.WhatsNext(b.ctx, p, c.req))(b).Orders), want)
		})
	}
}

func TestAClaimTakesTheOldestUpToItsLimit(t *testing.T) {
	scenario(t, oneAgent, func(b *bench) {
		b.pass(time.Millisecond)
		second, third := b.start(), b.start()
		equal(b, b.claim(protocol.WhatsNextRequest{Workflow: third})[0].Workflow, third)
		b.start()
		orders := b.claim(protocol.WhatsNextRequest{Limit: 2})
		equal(b, fmt.Sprint(len(orders), orders[0].Workflow, orders[1].Workflow), fmt.Sprint(2, b.id, second))
	})
}

func TestARepeatedRequestChangesNothing(t *testing.T) {
	scenario(t, mixed, func(b *bench) {
		claim := protocol.WhatsNextRequest{RequestID: "one"}
		first := b.claim(claim)
		start := protocol.StartRequest{Name: "test", RequestID: "one"}
		id := ok(b.hub.Start(b.ctx, person, start))(b).Workflow
		b.restart(0)
		again := b.claim(claim)
		equal(b, fmt.Sprint(len(again), again[0].Run), fmt.Sprint(1, first[0].Run))
		equal(b, ok(b.hub.Start(b.ctx, person, start))(b).Workflow, id)
	})
}

// park starts a waiting claim, and returns where its orders will arrive.
func (b *bench) park(ctx context.Context, req protocol.WhatsNextRequest) chan []protocol.Handout {
	orders := make(chan []protocol.Handout, 1)
	req.Claim, req.WaitMs = true, time.Minute.Milliseconds()
	go func() {
		defer close(orders)
		if response, err := b.hub.WhatsNext(ctx, runner, req); err == nil {
			orders <- response.Orders
		}
	}()
	synctest.Wait()
	return orders
}

func TestOneNewOrderWakesOneWaiterAtOnce(t *testing.T) {
	scenario(t, testThenDeploy(""), func(b *bench) {
		run := b.take("test")
		wrongKind := b.park(b.ctx, protocol.WhatsNextRequest{Kinds: []string{"agent"}})
		first, second := b.park(b.ctx, protocol.WhatsNextRequest{}), b.park(b.ctx, protocol.WhatsNextRequest{})
		began := time.Now()
		b.submit(run, "tested", passed, "green closed")
		equal(b, steps(<-first), "deploy ")
		equal(b, time.Since(began), 0)
		equal(b, steps(<-second)+steps(<-wrongKind), "")
		equal(b, time.Since(began), time.Minute)
	})
}

func TestATimerWakesAWaiter(t *testing.T) {
	scenario(t, testThenDeploy(", maxAttempts: 2, reapTtl: 5s"), func(b *bench) {
		b.submit(b.take("test"), "tested", broken, "submitted closed failed")
		began := time.Now()
		order := (<-b.park(b.ctx, protocol.WhatsNextRequest{}))[0]
		equal(b, time.Since(began), time.Second)

		b.order(ref(order))
		equal(b, steps(<-b.park(b.ctx, protocol.WhatsNextRequest{})), "test ")
		equal(b, time.Since(began), 6100*time.Millisecond)
	})
}

func TestAnotherProcessesWorkReachesEveryWaiterThatItIsEnoughFor(t *testing.T) {
	scenario(t, oneAgent, func(b *bench) {
		b.take("write")
		waiters := []chan []protocol.Handout{b.park(b.ctx, protocol.WhatsNextRequest{Workflow: b.id})}
		for range 3 {
			waiters = append(waiters, b.park(b.ctx, protocol.WhatsNextRequest{}))
		}
		other := &bench{T: b.T, ctx: b.ctx, db: b.db}
		other.open(false)
		defer other.close()
		began := time.Now()
		for range 3 {
			other.start()
		}
		for _, waiter := range waiters[1:] {
			equal(b, steps(<-waiter), "write ")
		}
		equal(b, time.Since(began), 100*time.Millisecond)
		equal(b, steps(<-waiters[0]), "")
	})
}

func TestAWaiterThatHasGoneIsGivenNothing(t *testing.T) {
	scenario(t, testThenDeploy(""), func(b *bench) {
		run := b.take("test")
		ctx, hangUp := context.WithCancel(b.ctx)
		gone := b.park(ctx, protocol.WhatsNextRequest{})
		hangUp()
		<-gone
		b.submit(run, "tested", passed, "green closed")
		b.offered("deploy")
	})
}

func TestWakeAndTheInboxSpeakOfWhatTheCallerCouldClaim(t *testing.T) {
	scenario(t, "inputs: [{name: in, seedOwed: true}]\nsteps:\n"+command("test", "in", "tested", ", reapTtl: 1s"), func(b *bench) {
		looks := func(p hub.Principal) string {
			wake := ok(b.hub.Wake(b.ctx, p, 1))(b)
			said := fmt.Sprint(wake.Changed)
			for _, row := range ok(b.hub.WhatsNext(b.ctx, p, protocol.WhatsNextRequest{}))(b).Instances {
				said += fmt.Sprint(" ", *row.Eligible, row.Blocked, row.OwedSeededInputs)
			}
			return said
		}
		equal(b, looks(runner), "false 0 1 [in]")
		b.provide("in", `{}`)
		equal(b, looks(runner), "true 1 0 []")
		equal(b, looks(hub.Principal{Name: "other", Pools: []string{"gpu"}}), "false")
		b.take("test")
		equal(b, looks(runner), "false 0 0 []")
		b.pass(2 * time.Second)
		equal(b, looks(runner), "true 1 0 []")

		swept := ok(b.hub.WhatsNext(b.ctx, runner, protocol.WhatsNextRequest{Workflow: b.id}))(b)
		b.submit(ref(swept.Orders[0]), "tested", passed, "green closed")
		equal(b, looks(runner), "false")
	})
}

func TestStatusNamesAPoolWithWorkAndNoRunner(t *testing.T) {
	scenario(t, mixed, func(b *bench) {
		equal(b, fmt.Sprint(b.status().Unserved), "[big default gpu]")
		ok(b.hub.Presence(b.ctx, runner, protocol.PresenceRequest{Name: "box", ServePools: []string{"gpu"}}))(b)
		equal(b, fmt.Sprint(b.status().Unserved), "[default]")
		b.pass(3*time.Minute + time.Second)
		equal(b, fmt.Sprint(b.status().Unserved), "[big default gpu]")
		equal(b, ok(b.hub.Conductors(b.ctx, person, struct{}{}))(b).Conductors[0].Online, false)
	})
}
