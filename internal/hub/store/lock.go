package store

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

// expect reads the heads of the flows that the transaction is known to need, in one query.
func (tx *Tx) expect(ids []string) {
	if d := tx.store.dialect; d.among != "" && len(ids) > 0 {
		// Without the sum, the order might come from a scan of every instance.
		tx.readHeads(selectHeads+d.among+` ORDER BY r.seq + 0`+tx.ifWriting(d.lock), ids)
	}
}

// head returns the head of a flow's family, if there is such a flow.
func (tx *Tx) head(id string) (head, bool) {
	if _, ok := tx.heads[id]; !ok {
		tx.readHeads(selectHeads+`= $1`+tx.ifWriting(tx.store.dialect.lock), id)
	}
	h, ok := tx.heads[id]
	return h, ok
}

func (tx *Tx) readHeads(query string, arg any) {
	var id string
	var h head
	tx.scan(query, []any{arg}, h.into(&id), func() { tx.heads[id] = h })
}

// lock makes other writers that ask for name wait until this transaction ends.
// It is for a write that depends on what was read, of anything but a flow.
func (tx *Tx) lock(name string) {
	if query := tx.ifWriting(tx.store.dialect.lockByName); query != "" {
		tx.exec(query, name)
	}
}
