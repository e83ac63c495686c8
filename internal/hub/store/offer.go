package store

import (
	"strings"
	"time"
)

// A Queue holds the offers of one kind of order in one pool, for one runner or, with none, for any.
type Queue struct{ Runner, Pool, Kind string }

// key is unambiguous because only a kind can have a colon.
func (q Queue) key() string { return q.Runner + ":" + q.Pool + ":" + q.Kind }

func parseQueue(key string) Queue {
	parts := strings.SplitN(key, ":", 3)
	return Queue{parts[0], parts[1], parts[2]}
}

// An Offer is a step of a flow that can be claimed.
type Offer struct{ Flow, Step string }

// Offering reports whether any step of the flow is on offer, now or for later.
func (f *Flow) Offering() bool { return len(f.offers) > 0 }

// Offers reports whether a step is on offer, now or for later.
func (f *Flow) Offers(step string) bool {
	_, ok := f.offers[step]
	return ok
}

func (fam *family) offersBy(t time.Time) bool {
	for _, f := range fam.members {
		for _, readyAt := range f.offers {
			if !readyAt.After(t) {
				return true
			}
		}
	}
	return false
}

// Offer puts a step on queues from readyAt on. A step that is already waiting keeps its place.
func (tx *Tx) Offer(f *Flow, step string, queues []Queue, readyAt time.Time) {
	if old, ok := f.offers[step]; ok && (old.Equal(readyAt) || !old.After(tx.Now) && !readyAt.After(tx.Now)) {
		return
	}
	tx.Withdraw(f, step)
	def := f.Def().Step(step)
	for _, queue := range queues {
		tx.exec(`INSERT INTO offers (instance, step, queue, scope, ready_at, position, several) VALUES ($1, $2, $3, $4, $5, $6, $7)
			ON CONFLICT DO NOTHING`,
			f.seq, step, queue.key(), f.Scope, readyAt.UnixMilli(), def.Index, def.Maps() && def.Parallel > 1)
		tx.board(f.Scope).added(queue)
	}
	f.offers[step], f.changed = readyAt, true
}

// Withdraw takes a step off its queues, if it is on any.
func (tx *Tx) Withdraw(f *Flow, step string) {
	tx.board(f.Scope).removed(Offer{f.ID, step})
	if _, ok := f.offers[step]; ok {
		tx.exec(`DELETE FROM offers WHERE instance = $1 AND step = $2`, f.seq, step)
		delete(f.offers, step)
		f.changed = true
	}
}

// WithdrawAll takes every step of a flow off its queues, and returns when each was ready.
func (tx *Tx) WithdrawAll(f *Flow) map[string]time.Time {
	offers := f.offers
	delete(tx.boards, f.Scope)
	tx.exec(`DELETE FROM offers WHERE instance = $1`, f.seq)
	f.offers, f.changed = map[string]time.Time{}, true
	return offers
}

func (tx *Tx) readOffers(n *news) {
	var step string
	var readyAt int64
	n.offers = map[string]time.Time{}
	tx.send(`SELECT step, ready_at FROM offers WHERE instance = $1`, []any{n.seq}, []any{&step, &readyAt}, func() {
		n.offers[step] = time.UnixMilli(readyAt)
	})
}

// OffersOf returns some claimable offers that one flow has on a queue.
func (tx *Tx) OffersOf(f *Flow, queue Queue, limit int) []Offer {
	var offers []Offer
	for _, step := range column[string](tx, `SELECT step FROM offers WHERE instance = $1 AND queue = $2 AND ready_at <= $3 LIMIT $4 + 0`,
		f.seq, queue.key(), tx.Now.UnixMilli(), limit) {
		offers = append(offers, Offer{f.ID, step})
	}
	return offers
}
