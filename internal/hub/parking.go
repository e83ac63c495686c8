package hub

import (
	"context"
	"slices"
	"sync"

	"owenwork/internal/hub/store"
)

// maxParked bounds the memory and the sockets that waiting runners take.
const maxParked = 20_000

// parking holds the claims that wait for work, longest first. Whoever removes
// a claim from it owes that claim one send on woken.
type parking struct {
	mu     sync.Mutex
	claims []*claim
	closed bool
	// filling has the claims that an open transaction is handing orders to.
	filling map[*store.Tx][]*claim
}

// add parks c, unless the hub is stopping.
func (p *parking) add(c *claim) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.closed {
		p.claims = append(p.claims, c)
	}
	return !p.closed
}

func (p *parking) any() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.claims) > 0
}

func (p *parking) full() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.claims) >= maxParked
}

// remove takes out the first claim that matches. The caller holds mu.
func (p *parking) remove(match func(*claim) bool) *claim {
	i := slices.IndexFunc(p.claims, match)
	if i < 0 {
		return nil
	}
	c := p.claims[i]
	p.claims = slices.Delete(p.claims, i, i+1)
	return c
}

// wait returns when c is no longer parked: it was woken, or ctx ended.
func (p *parking) wait(ctx context.Context, c *claim) error {
	select {
	case err := <-c.woken:
		return err
	case <-ctx.Done():
	}
	p.mu.Lock()
	removed := p.remove(func(other *claim) bool { return other == c })
	p.mu.Unlock()
	if removed != nil {
		return nil
	}
	return <-c.woken // a transaction has it, and is about to end
}

// take returns a matching claim for tx to add an order to, or nil. The claim
// is woken when tx ends. Idle runners come before those that tx has already served.
func (p *parking) take(tx *store.Tx, match func(*claim) bool) *claim {
	p.mu.Lock()
	defer p.mu.Unlock()
	c := p.remove(match)
	if c == nil {
		if i := slices.IndexFunc(p.filling[tx], match); i >= 0 {
			return p.filling[tx][i]
		}
		return nil
	}
	if p.filling == nil {
		p.filling = map[*store.Tx][]*claim{}
	}
	p.filling[tx] = append(p.filling[tx], c)
	tx.After(func(err error) {
		p.mu.Lock()
		delete(p.filling, tx)
		p.mu.Unlock()
		c.woken <- err
	})
	return c
}

// wake has one claim that serves queue look again. A claim that is tied to one
// instance may find nothing there, so it does not count as that one.
func (p *parking) wake(queue store.Queue) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for {
		c := p.remove(func(c *claim) bool { return c.servesQueue(queue) })
		if c == nil {
			return
		}
		tied := c.Workflow != ""
		if c.woken <- nil; !tied {
			return
		}
	}
}

// close ends every wait, and lets no more begin.
func (p *parking) close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, c := range p.claims {
		c.woken <- nil
	}
	p.claims, p.closed = nil, true
}
