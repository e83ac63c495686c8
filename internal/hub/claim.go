package hub

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"time"

	"owenwork/internal/engine"
	"owenwork/internal/hub/store"
	"owenwork/internal/protocol"
	"owenwork/internal/workflow"
)

const (
	maxClaim = 256
	// MaxWait is the longest that a claim is parked.
	MaxWait = 2 * time.Minute
)

// A claim is one request for orders.
type claim struct {
	protocol.WhatsNextRequest
	by     Principal
	orders []protocol.Handout
	// woken receives the fate of the transaction that ended the claim's wait.
	woken chan error
}

func (c *claim) servesQueue(q store.Queue) bool {
	return (q.Runner == "" || q.Runner == c.by.Name) &&
		allows(c.by.Pools, q.Pool) && allows(c.ServePools, q.Pool) && allows(c.Kinds, q.Kind)
}

func (c *claim) serves(f *store.Flow, step *workflow.Step) bool {
	return c.by.Scope == f.Scope && (c.Workflow == "" || c.Workflow == f.ID || c.Workflow == f.Root().ID) &&
		slices.ContainsFunc(queues(f, step), c.servesQueue)
}

func (c *claim) expect() store.Expect {
	expect := store.Expect{Request: c.key(), Offers: c.room()}
	if c.Workflow != "" {
		expect.Flows = []string{c.Workflow}
	}
	return expect
}

func (c *claim) room() int { return c.Limit - len(c.orders) }

// key is what a repeat of the claim finds its runs by.
func (c *claim) key() string {
	if c.RequestID == "" {
		return ""
	}
	return store.Key(c.by.Name + "/" + c.RequestID)
}

// WhatsNext claims across instances, sweeps one instance, or lists the inbox.
func (h *Hub) WhatsNext(ctx context.Context, p Principal, req protocol.WhatsNextRequest) (*protocol.WhatsNextResponse, error) {
	c := &claim{WhatsNextRequest: req, by: p, orders: []protocol.Handout{}, woken: make(chan error, 1)}
	switch {
	case req.Limit < 0 || req.WaitMs < 0:
		return nil, badRequest("limit and wait_ms cannot be negative")
	case req.Claim:
		c.Limit = min(max(c.Limit, 1), maxClaim)
		if err := h.await(ctx, c); err != nil {
			return nil, explain(err)
		}
		return &protocol.WhatsNextResponse{Reply: replyf("%d order(s)", len(c.orders)), Orders: c.orders, Claimed: true}, nil
	case req.Workflow != "":
		return h.sweep(ctx, c)
	default:
		return h.inbox(ctx, c)
	}
}

// await fills a claim with at least one order, or leaves it empty when its wait is over.
func (h *Hub) await(ctx context.Context, c *claim) error {
	wait, cancel := context.WithTimeout(ctx, time.Duration(min(c.WaitMs, MaxWait.Milliseconds()))*time.Millisecond)
	defer cancel()
	for {
		parked := false
		err := h.store.UpdateExpecting(ctx, c.expect(), func(tx *store.Tx) error {
			if err := h.fill(tx, c); err != nil {
				return err
			}
			if len(c.orders) == 0 && c.WaitMs > 0 && h.parked.full() {
				return protocol.Later(http.StatusTooManyRequests, "%d runners are waiting at this hub already; start another hub", maxParked)
			}
			// Parking inside the transaction leaves no gap for an offer to slip through.
			parked = len(c.orders) == 0 && wait.Err() == nil && h.parked.add(c)
			return nil
		})
		if parked {
			if err != nil {
				cancel()
			}
			err = cmp.Or(h.parked.wait(wait, c), err)
		}
		if parked && err == nil && c.by.token != "" {
			// It may have been revoked while it waited.
			if _, err = h.authenticate(context.WithoutCancel(ctx), c.by.token); err != nil {
				h.abandon(c)
			}
		}
		switch {
		case err != nil:
			return err
		case ctx.Err() != nil:
			if c.RequestID == "" { // otherwise the caller will ask for them again
				h.abandon(c)
			}
			return ctx.Err()
		case !parked || len(c.orders) > 0 || wait.Err() != nil:
			return nil
		}
	}
}

// abandon hands back orders that will never reach their claim's caller. If that fails, they lapse.
func (h *Hub) abandon(c *claim) {
	for _, order := range c.orders {
		req := protocol.ReleaseRequest{Workflow: order.Workflow, Run: order.Run}
		_, _ = h.Release(context.Background(), c.by, req)
	}
}

// fill gives a claim what it got before, or else what is on offer.
func (h *Hub) fill(tx *store.Tx, c *claim) error {
	var only *store.Flow
	if c.Workflow != "" {
		var err error
		if only, err = served(tx, c.by, c.Workflow); err != nil {
			return err
		}
		c.Workflow = only.ID
	}
	if err := h.repeat(tx, c); err != nil || len(c.orders) > 0 {
		return err
	}
	for _, queue := range tx.ReadyQueuesFor(c.by.Scope, c.by.Name) {
		if c.room() == 0 || !c.servesQueue(queue) {
			continue
		}
		var offers []store.Offer
		if only != nil && only.Scope == "" {
			for _, f := range only.Family() {
				if f == only || only == f.Root() {
					offers = append(offers, tx.OffersOf(f, queue, c.room())...)
				}
			}
		} else {
			offers = tx.Offers(c.by.Scope, queue, c.room())
		}
		for _, offer := range offers {
			if c.room() == 0 {
				break
			}
			f, err := tx.Flow(offer.Flow)
			if err != nil {
				return err
			}
			if f.Offers(offer.Step) {
				h.offer(tx, f, f.Def().Step(offer.Step), c)
				h.reconcile(tx, f)
			} else {
				tx.Withdraw(f, offer.Step) // so that the next claim is not given it too
			}
		}
	}
	if c.room() == 0 && h.parked.any() {
		h.nudge.send() // there may be more than this claim had room for
	}
	return nil
}

func (h *Hub) repeat(tx *store.Tx, c *claim) error {
	if c.RequestID == "" {
		return nil
	}
	for _, id := range tx.ClaimedBy(c.key()) {
		f, err := tx.Flow(id)
		if err != nil {
			return err
		}
		for _, run := range f.Leases() {
			if f.Run(run.ID).Request == c.key() {
				c.orders = append(c.orders, h.handout(f, run))
			}
		}
	}
	return nil
}

// handOver gives a firing to c if that has room, or else to a parked claim that serves it.
func (h *Hub) handOver(tx *store.Tx, f *store.Flow, step *workflow.Step, firing engine.Firing, c *claim) bool {
	takes := func(c *claim) bool { return c.room() > 0 && c.serves(f, step) }
	if c == nil || !takes(c) {
		c = h.parked.take(tx, takes)
	}
	if c != nil {
		h.grant(tx, f, c, f.Claim(firing, newRunID(), tx.Now))
	}
	return c != nil
}

func (h *Hub) grant(tx *store.Tx, f *store.Flow, c *claim, run *engine.Run) {
	share, ok := share(f, f.Def().Step(run.Step))
	tracked := f.Track(run, c.by.Name, c.key())
	if !ok { // a sweep claims all at once, and its earlier runs have taken what there was
		end(f, tracked, engine.Released, "the budget had no share for it", tx.Now)
		return
	}
	tracked.Meter.Share = share
	if root := f.Root(); root.Runner == "" && (root.Def().SameRunner || f.Def().SameRunner) {
		keep(tx, f, c.by.Name)
	}
	h.watchLease(f, tracked)
	c.orders = append(c.orders, h.handout(f, run))
}

// served returns a flow that p may take orders from.
func served(tx *store.Tx, p Principal, id string) (*store.Flow, error) {
	f, err := find(tx, id)
	if err == nil && f.Scope != p.Scope {
		return nil, forbidden("%s is not served here: an instance that `owenwork up` started runs only under that `up`", f.ID)
	}
	return f, err
}
