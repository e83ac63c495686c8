package store

import (
	"cmp"
	"slices"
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
	}
	f.offers[step], f.changed = readyAt, true
}

// Withdraw takes a step off its queues, if it is on any.
func (tx *Tx) Withdraw(f *Flow, step string) {
	if _, ok := f.offers[step]; ok {
		tx.exec(`DELETE FROM offers WHERE instance = $1 AND step = $2`, f.seq, step)
		delete(f.offers, step)
		f.changed = true
	}
}

// WithdrawAll takes every step of a flow off its queues, and returns when each was ready.
func (tx *Tx) WithdrawAll(f *Flow) map[string]time.Time {
	offers := f.offers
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

// ReadyQueues returns the queues in scope that have a claimable offer, the one with the oldest first.
func (tx *Tx) ReadyQueues(scope string) []Queue {
	return tx.readyQueues(scope, [2]string{"", "\U0010FFFF"})
}

// ReadyQueuesFor is [Tx.ReadyQueues] without those that are kept for other runners.
func (tx *Tx) ReadyQueuesFor(scope, runner string) []Queue {
	return tx.readyQueues(scope, [2]string{":", ";"}, [2]string{runner + ":", runner + ";"})
}

// readyQueues seeks from queue to queue, so their lengths cost nothing. It looks between each pair of keys.
func (tx *Tx) readyQueues(scope string, ranges ...[2]string) []Queue {
	type head struct {
		key     string
		readyAt int64
	}
	var heads []head
	var h head
	for _, keys := range ranges {
		tx.send(`WITH RECURSIVE q (name) AS (
				SELECT (SELECT queue FROM offers WHERE scope = $1 AND queue > $2 ORDER BY queue LIMIT 1)
				UNION ALL
				SELECT (SELECT queue FROM offers WHERE scope = $1 AND queue > name ORDER BY queue LIMIT 1) FROM q WHERE name < $3)
			SELECT name, (SELECT ready_at FROM offers WHERE scope = $1 AND queue = name ORDER BY ready_at LIMIT 1) FROM q WHERE name < $3`,
			[]any{scope, keys[0], keys[1]}, []any{&h.key, &h.readyAt}, func() {
				if h.readyAt <= tx.Now.UnixMilli() {
					heads = append(heads, h)
				}
			})
	}
	tx.flush()
	slices.SortStableFunc(heads, func(a, b head) int { return cmp.Compare(a.readyAt, b.readyAt) })
	queues := make([]Queue, len(heads))
	for i, h := range heads {
		queues[i] = parseQueue(h.key)
	}
	return queues
}

// Offers returns the oldest claimable offers of a queue in scope. A writer is given none of a family
// that another hub has locked, but may be given one that has just been withdrawn.
func (tx *Tx) Offers(scope string, queue Queue, limit int) []Offer {
	var offers []Offer
	var offer Offer
	var h head
	tx.scan(`SELECT i.id, o.step, `+headColumns+` FROM offers o JOIN instances i ON i.seq = o.instance`+withRoot+`
		WHERE o.scope = $1 AND o.queue = $2 AND o.ready_at <= $3 ORDER BY o.ready_at, o.instance, o.position
		LIMIT $4 + 0`+tx.ifWriting(tx.store.dialect.lockIfFree),
		[]any{scope, queue.key(), tx.Now.UnixMilli(), limit}, h.into(&offer.Flow, &offer.Step),
		func() { offers, tx.heads[offer.Flow] = append(offers, offer), h })
	return offers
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
