package store

import (
	"cmp"
	"maps"
	"slices"
)

// A board is what a transaction has read of one scope's offers, so that its claims share their queries.
// It follows the transaction's own changes. What time or another hub brings meanwhile is for the next one.
type board struct {
	// ready has the queues that had a claimable offer, by the range of keys that was searched.
	ready map[keyRange][]readyQueue
	// kept says whether any offer is for one runner only. It is nil until that has been asked.
	kept   *bool
	fronts map[Queue]front
}

type keyRange struct{ after, before string }

// keysFor spans the queues that are kept for runner, or with "" for nobody.
func keysFor(runner string) keyRange { return keyRange{runner + ":", runner + ";"} }

type readyQueue struct {
	Queue
	oldest int64
}

// A front is the oldest claimable offers of a queue.
type front struct {
	offers []Offer
	all    bool
}

func (tx *Tx) board(scope string) *board {
	if tx.boards[scope] == nil {
		tx.boards[scope] = &board{ready: map[keyRange][]readyQueue{}, fronts: map[Queue]front{}}
	}
	return tx.boards[scope]
}

func (b *board) added(queue Queue) {
	keys := keysFor(queue.Runner)
	maps.DeleteFunc(b.ready, func(r keyRange, known []readyQueue) bool {
		return r.after <= keys.after && keys.before <= r.before &&
			!slices.ContainsFunc(known, func(q readyQueue) bool { return q.Queue == queue })
	})
	if queue.Runner != "" {
		b.kept = new(true)
	}
	b.fronts[queue] = front{offers: b.fronts[queue].offers}
}

func (b *board) removed(offer Offer) {
	for queue, f := range b.fronts {
		f.offers = slices.DeleteFunc(f.offers, func(o Offer) bool { return o == offer })
		b.fronts[queue] = f
	}
}

// ReadyQueues returns the queues in scope that have a claimable offer, the one with the oldest first.
// A queue that the transaction has emptied may still be among them.
func (tx *Tx) ReadyQueues(scope string) []Queue {
	return oldestFirst(tx.readyQueues(scope, keyRange{"", "\U0010FFFF"}))
}

// ReadyQueuesFor is [Tx.ReadyQueues] without those that are kept for other runners.
func (tx *Tx) ReadyQueuesFor(scope, runner string) []Queue {
	b, open := tx.board(scope), keysFor("")
	if b.kept == nil {
		// It travels with the first search of the open queues, which is the one below.
		b.kept = new(false)
		tx.send(`SELECT EXISTS (SELECT 1 FROM offers WHERE scope = $1 AND queue < $2)
			OR EXISTS (SELECT 1 FROM offers WHERE scope = $1 AND queue > $3)`, []any{scope, open.after, open.before}, []any{b.kept}, func() {})
	}
	ready := tx.readyQueues(scope, open)
	if *b.kept {
		ready = slices.Concat(ready, tx.readyQueues(scope, keysFor(runner)))
	}
	return oldestFirst(ready)
}

// readyQueues seeks from queue to queue, so their lengths cost nothing.
func (tx *Tx) readyQueues(scope string, keys keyRange) []readyQueue {
	b := tx.board(scope)
	ready, known := b.ready[keys]
	if known {
		return ready
	}
	var key string
	var oldest int64
	tx.scan(`WITH RECURSIVE q (name) AS (
			SELECT (SELECT queue FROM offers WHERE scope = $1 AND queue > $2 ORDER BY queue LIMIT 1)
			UNION ALL
			SELECT (SELECT queue FROM offers WHERE scope = $1 AND queue > name ORDER BY queue LIMIT 1) FROM q WHERE name < $3)
		SELECT name, (SELECT ready_at FROM offers WHERE scope = $1 AND queue = name ORDER BY ready_at LIMIT 1) FROM q WHERE name < $3`,
		[]any{scope, keys.after, keys.before}, []any{&key, &oldest}, func() {
			if oldest <= tx.Now.UnixMilli() {
				ready = append(ready, readyQueue{parseQueue(key), oldest})
			}
		})
	b.ready[keys] = ready
	return ready
}

func oldestFirst(ready []readyQueue) []Queue {
	slices.SortStableFunc(ready, func(a, b readyQueue) int { return cmp.Compare(a.oldest, b.oldest) })
	queues := make([]Queue, len(ready))
	for i, q := range ready {
		queues[i] = q.Queue
	}
	return queues
}

// Offers returns the oldest claimable offers of a queue in scope. A writer is given none of a family
// that another hub has locked, but may be given one that has just been withdrawn.
func (tx *Tx) Offers(scope string, queue Queue, limit int) []Offer {
	b := tx.board(scope)
	f := b.fronts[queue]
	if len(f.offers) < limit && !f.all {
		f = tx.readFront(scope, queue, max(limit, min(tx.wanted, maxBatch)))
		b.fronts[queue] = f
	}
	return slices.Clone(f.offers[:min(limit, len(f.offers))])
}

func (tx *Tx) readFront(scope string, queue Queue, limit int) front {
	var offers []Offer
	var offer Offer
	var h head
	tx.scan(`SELECT i.id, o.step, `+headColumns+` FROM offers o JOIN instances i ON i.seq = o.instance`+withRoot+`
		WHERE o.scope = $1 AND o.queue = $2 AND o.ready_at <= $3 ORDER BY o.ready_at, o.instance, o.position
		LIMIT $4 + 0`+tx.ifWriting(tx.store.dialect.lockIfFree),
		[]any{scope, queue.key(), tx.Now.UnixMilli(), limit}, h.into(&offer.Flow, &offer.Step),
		func() { offers, tx.heads[offer.Flow] = append(offers, offer), h })
	return front{offers, len(offers) < limit}
}
