package store

import "time"

// instanceTables have rows that belong to the flow in their column "instance".
var instanceTables = []string{"artifacts", "artifact_values", "runs", "offers", "logs", "needs", "overviews"}

// Expired finds the roots of up to limit families that are finished, have nothing left to run, and last
// changed before t. It begins after the cursor, and returns the next. A writer gets only those that it could lock.
func (tx *Tx) Expired(t time.Time, cursor int64, limit int) (ids []string, next int64) {
	var h head
	tx.scan(`SELECT `+headColumns+` FROM instances r
		WHERE r.seq > $1 AND r.root IS NULL AND r.finished AND r.changed_at < $2 AND r.due_at IS NULL
			AND NOT EXISTS (SELECT 1 FROM offers WHERE instance = r.seq)
			AND NOT EXISTS (SELECT 1 FROM instances i WHERE i.root = r.seq AND (i.due_at IS NOT NULL OR NOT i.finished))
		ORDER BY r.seq LIMIT $3 + 0`+tx.ifWriting(tx.store.dialect.lockIfFree),
		[]any{cursor, t.UnixMilli(), limit}, h.into(), func() { ids, tx.heads[h.id] = append(ids, h.id), h })
	return ids, h.seq
}

// Delete removes all that is stored of the family with the given root, and reports
// whether it did. It leaves a family that another request in this transaction has used.
func (tx *Tx) Delete(root string) bool {
	h, ok := tx.head(root)
	if !ok || tx.families[root] != nil {
		return false
	}
	for _, seq := range append(column[int64](tx, `SELECT seq FROM instances WHERE root = $1`, h.seq), h.seq) {
		for _, table := range instanceTables {
			tx.exec(`DELETE FROM `+table+` WHERE instance = $1`, seq)
		}
		tx.exec(`DELETE FROM instances WHERE seq = $1`, seq)
	}
	for id, other := range tx.heads {
		if other.id == root {
			delete(tx.heads, id)
		}
	}
	return true
}
