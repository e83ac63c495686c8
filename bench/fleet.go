package main

import (
	"context"
	"fmt"
	"sync"
	"time"

	"owenwork/internal/protocol"
)

const (
	parkedRunners = 2000
	// presenceEvery is a proxy's. The runners join over one such period, and are measured over the next.
	presenceEvery = time.Minute
)

// fleet measures what a hub spends on a step, and on a runner that waits. PostgreSQL's own share is not counted.
func fleet(l *lab) []figure {
	return []figure{
		l.stepCost("SQLite", l.sqlite), l.stepCost("PostgreSQL", postgres),
		l.parkedCost("SQLite", l.sqlite), l.parkedCost("PostgreSQL", postgres),
	}
}

func (l *lab) stepCost(store string, empty func() database) figure {
	m := l.medians(func() time.Duration {
		h := l.serve(empty(), trueSteps(shortChain, true))
		defer h.stop()
		c := h.hire(&crew{workflow: "w", last: lastStep(shortChain)}, workers, 1)
		defer c.dismiss()
		before := cpuTime(h.pid)
		c.run(burst)
		return (cpuTime(h.pid) - before) / (burst * shortChain)
	})
	return figure{what: "the hub's CPU, " + store, measured: millis(m[0]) + " a step", holds: true}
}

func (l *lab) parkedCost(store string, empty func() database) figure {
	h := l.serve(empty(), trueSteps(1, false))
	defer h.stop()
	alone := residentMiB(h.pid)
	ctx, cancel := context.WithCancel(context.Background())
	var waiting sync.WaitGroup
	defer waiting.Wait()
	defer cancel()
	pace := time.Tick(presenceEvery / parkedRunners)
	for range parkedRunners {
		client := h.enrol().connect()
		waiting.Go(func() { wait(ctx, client) })
		<-pace
	}
	before := cpuTime(h.pid)
	time.Sleep(presenceEvery)
	rss, cpu := residentMiB(h.pid), 100*(cpuTime(h.pid)-before).Seconds()/presenceEvery.Seconds()
	return figure{
		what:     "2,000 parked runners, " + store,
		measured: fmt.Sprintf("%.0f MiB, %.0f KiB each, %.1f%% CPU", rss, (rss-alone)*1024/parkedRunners, cpu),
		floor:    fmt.Sprintf("%.0f MiB with none", alone),
		target:   "under 200 MiB",
		holds:    rss < 200,
	}
}

// wait makes the calls of a proxy that has no work, until ctx ends.
func wait(ctx context.Context, client *protocol.Client) {
	defer client.Close()
	var announcing sync.WaitGroup
	defer announcing.Wait()
	announcing.Go(func() {
		for ctx.Err() == nil {
			must(client.Presence(context.Background(), protocol.PresenceRequest{Name: "proxy"}))
			select {
			case <-time.After(presenceEvery):
			case <-ctx.Done():
			}
		}
	})
	for ctx.Err() == nil {
		if _, err := client.WhatsNext(ctx, claim(1)); ctx.Err() == nil {
			check(err)
		}
	}
}
