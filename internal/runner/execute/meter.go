package execute

import (
	"context"
	"sync"
	"time"

	"owenwork/internal/budget"
	"owenwork/internal/harness"
	"owenwork/internal/protocol"
)

// lastReport bounds a report that someone who asked us to stop is waiting for.
const lastReport = 2 * time.Second

// A meter tells the hub what an agent has spent so far, and never keeps the agent waiting.
// A report may be lost: the next one is a total, and the final one goes with the result.
type meter struct {
	client *protocol.Client
	run    protocol.RunRef
	latest chan harness.Usage
	stop   func()
}

func startMeter(ctx context.Context, client *protocol.Client, run protocol.RunRef) *meter {
	ctx, cancel := context.WithCancel(ctx)
	var sending sync.WaitGroup
	m := &meter{client: client, run: run, latest: make(chan harness.Usage, 1)}
	sending.Go(func() {
		for usage := range m.latest {
			_, _ = client.Usage(ctx, protocol.UsageRequest{RunRef: run, Used: usage.Amount()})
		}
	})
	// A report that was abandoned could still arrive after the final one, so it is given time to land.
	m.stop = func() {
		m.drop()
		close(m.latest)
		defer cancel()
		defer time.AfterFunc(lastReport, cancel).Stop()
		sending.Wait()
	}
	return m
}

// set replaces any total that has yet to be sent. Only one goroutine may call it.
func (m *meter) set(usage harness.Usage) {
	m.drop()
	m.latest <- usage
}

func (m *meter) drop() {
	select {
	case <-m.latest:
	default:
	}
}

// raise asks for a larger share. If the hub cannot say, the agent stops at the one it has, and loses no attempt.
func (m *meter) raise(ctx context.Context, used budget.Amount) budget.Amount {
	reply, err := m.client.RaiseShare(ctx, protocol.UsageRequest{RunRef: m.run, Used: used})
	if err != nil {
		return budget.Amount{}
	}
	return reply.Share
}

// last reports on a run that has no result, even if ctx has ended. If that fails, the run is charged its share.
func (m *meter) last(ctx context.Context, usage protocol.UsageRequest) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastReport)
	defer cancel()
	_, _ = m.client.Usage(ctx, usage)
}
