package faults

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"syscall"
	"time"

	"owenwork/internal/runner/lease"
	"owenwork/internal/runner/state"
)

// faultEvery is the mean time between faults. They overlap.
const faultEvery = 600 * time.Millisecond

// A strike harms the process that n picks, and has made that good when it returns.
// It calls begin first, unless it finds no victim.
type strike func(c *cluster, n int, during time.Duration, begin func(victim string))

type fault struct {
	name   string
	weight int
	strike strike
}

var faults = []fault{
	{"hubs killed", 5, restartHub(syscall.SIGKILL)},
	{"hubs drained", 1, restartHub(syscall.SIGTERM)},
	{"hubs frozen", 3, func(c *cluster, n int, during time.Duration, begin func(string)) {
		alone(c.hubs[n%hubCount], begin, func(hub *daemon) { hub.freeze(during) })
	}},
	{"proxies killed", 4, restartProxy(syscall.SIGKILL)},
	{"proxies drained", 1, restartProxy(syscall.SIGTERM)},
	{"proxies frozen", 3, func(c *cluster, n int, during time.Duration, begin func(string)) {
		alone(c.proxies[n%proxyCount], begin, func(proxy *daemon) { proxy.freeze(during) })
	}},
	{"execs killed", 5, onChild(func(child state.Record, _ time.Duration) { child.Signal(syscall.SIGKILL) })},
	{"execs interrupted", 1, onChild(func(child state.Record, _ time.Duration) { child.Signal(syscall.SIGTERM) })},
	{"execs frozen", 4, onChild(func(child state.Record, during time.Duration) {
		child.Signal(syscall.SIGSTOP)
		time.Sleep(leaseTTL + during)
		child.Signal(syscall.SIGCONT)
	})},
	{"commands killed", 2, func(c *cluster, _ int, _ time.Duration, begin func(string)) {
		for _, order := range c.orders() {
			if order.Progress.Group.ID != 0 {
				begin(order.String())
				order.Progress.Group.Kill()
				return
			}
		}
	}},
	// SIGQUIT writes nothing out, so the server recovers from its log as after a crash.
	{"database crashes", 1, restartPostgres(syscall.SIGQUIT)},
	{"database restarts", 1, restartPostgres(syscall.SIGINT)},
}

// inflict deals out faults until ctx ends, and returns when all have been made good.
func (c *cluster) inflict(ctx context.Context, luck *rand.Rand) {
	var deck []fault
	for _, f := range faults {
		for range f.weight {
			deck = append(deck, f)
		}
	}
	var suffering sync.WaitGroup
	defer suffering.Wait()
	for {
		// Dealing from a deck, a short run still meets every kind.
		luck.Shuffle(len(deck), func(i, j int) { deck[i], deck[j] = deck[j], deck[i] })
		for _, f := range deck {
			if !lease.Sleep(ctx, time.Duration(luck.Int64N(int64(2*faultEvery)))) {
				return
			}
			n, during := luck.Int(), span(luck)
			suffering.Go(func() {
				f.strike(c, n, during, func(victim string) {
					c.history.count(f.name)
					c.history.add(event{kind: struck, text: fmt.Sprintf("%s: %s, %v", f.name, victim, during.Round(time.Millisecond))})
				})
			})
		}
	}
}

// alone strikes a daemon, unless it is already suffering.
func alone(d *daemon, begin func(string), harm func(*daemon)) {
	if d.busy.TryLock() {
		defer d.busy.Unlock()
		begin(d.name)
		harm(d)
	}
}

func restartHub(signal syscall.Signal) strike {
	return func(c *cluster, n int, during time.Duration, begin func(string)) {
		alone(c.hubs[n%hubCount], begin, func(*daemon) {
			c.stopHub(n%hubCount, signal)
			time.Sleep(during)
			c.startHub(n % hubCount)
		})
	}
}

func restartProxy(signal syscall.Signal) strike {
	return func(c *cluster, n int, during time.Duration, begin func(string)) {
		alone(c.proxies[n%proxyCount], begin, func(proxy *daemon) {
			proxy.stop(signal)
			time.Sleep(during)
			proxy.start(proxy.command())
		})
	}
}

func restartPostgres(signal syscall.Signal) strike {
	return func(c *cluster, _ int, during time.Duration, begin func(string)) {
		if c.postgres == nil {
			return
		}
		alone(c.postgres.daemon, begin, func(server *daemon) {
			c.storeUp.Lock()
			defer c.storeUp.Unlock()
			server.stop(signal)
			time.Sleep(during)
			c.postgres.up()
		})
	}
}

// onChild strikes an exec that has an order in hand.
func onChild(harm func(state.Record, time.Duration)) strike {
	return func(c *cluster, n int, during time.Duration, begin func(string)) {
		if orders := c.orders(); len(orders) > 0 {
			child := orders[n%len(orders)]
			begin(child.String())
			harm(child, during)
		}
	}
}
