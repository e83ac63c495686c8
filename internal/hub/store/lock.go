package store

import "slices"

// On PostgreSQL a writer locks each family that it reads, by the root's row. Two
// hubs cannot wait for each other if each locks the families that its requests
// name all at once and in order, and after that takes only what is free.

// A head is the row of a family's root.
type head struct {
	id, scope     string
	seq, revision int64
}

const (
	headColumns = `r.id, r.scope, r.seq, r.revision`
	withRoot    = ` JOIN instances r ON r.seq = COALESCE(i.root, i.seq) `
	selectHeads = `SELECT i.id, ` + headColumns + ` FROM instances i` + withRoot + `WHERE i.id `
)

func (h *head) into(before ...any) []any { return append(before, &h.id, &h.scope, &h.seq, &h.revision) }

// ifWriting returns a clause that locks, or for a reader none.
func (tx *Tx) ifWriting(clause string) string {
	if tx.writing {
		return clause
	}
	return ""
}

// expectFlows reads the heads of the flows that the transaction is known to need, in one query.
//
// While a writer waits for a lock, so does every request of its process. So it waits only briefly,
// and never again for the same flow until it has found it free. The flows that it does without are [Tx.Locked].
func (tx *Tx) expectFlows(ids []string) {
	s, d := tx.store, tx.store.dialect
	if len(ids) == 0 || tx.err != nil {
		return
	}
	// Without the sum, the order might come from a scan of every instance.
	query := selectHeads + d.among + ` ORDER BY r.seq + 0`
	if !tx.writing {
		tx.readHeads(query, ids)
		return
	}
	var usual, stuck []string
	for _, id := range ids {
		if _, ok := s.stuck.take(id); ok || slices.Contains(stuck, id) {
			stuck = append(stuck, id)
		} else {
			usual = append(usual, id)
		}
	}
	tx.exec(d.waitBriefly)
	tx.sendHeads(query+d.lock, usual)
	tx.exec(d.waitAsUsual)
	if !tx.flush() && codeOf(tx.err) == lockTimeout {
		s.conn.rollback()
		clear(tx.heads)
		tx.err, stuck = nil, ids
		tx.check(s.conn.begin(true))
	}
	if len(stuck) == 0 {
		return
	}
	tx.sendHeads(query+d.lockIfFree, stuck)
	tx.locked = map[string]bool{}
	for _, id := range column[string](tx, `SELECT id FROM instances WHERE id `+d.among, stuck) {
		if _, ok := tx.heads[id]; !ok {
			tx.locked[id] = true
			s.stuck.put(id, struct{}{})
		}
	}
}

// Locked reports whether another process has a flow that was named to [Store.UpdateFree].
func (tx *Tx) Locked(id string) bool { return tx.locked[id] }

// head returns the head of a flow's family, if there is such a flow.
func (tx *Tx) head(id string) (head, bool) {
	if _, ok := tx.heads[id]; !ok {
		tx.readHeads(selectHeads+`= $1`+tx.ifWriting(tx.store.dialect.lock), id)
	}
	h, ok := tx.heads[id]
	return h, ok
}

func (tx *Tx) readHeads(query string, arg any) {
	tx.sendHeads(query, arg)
	tx.flush()
}

func (tx *Tx) sendHeads(query string, arg any) {
	var id string
	var h head
	tx.send(query, []any{arg}, h.into(&id), func() { tx.heads[id] = h })
}

// lock makes other writers that ask for one of the names wait until this transaction ends.
// It is for a write that depends on what was read, of anything but a flow.
func (tx *Tx) lock(names ...string) {
	if query := tx.ifWriting(tx.store.dialect.lockByName); query != "" {
		tx.exec(query, slices.Sorted(slices.Values(names)))
	}
}
