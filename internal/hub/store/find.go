package store

import (
	"slices"
	"time"
)

// Each of these returns the ids of flows.

// WithPrefix finds up to two flows whose id starts with prefix.
func (tx *Tx) WithPrefix(prefix string) []string {
	// No character of an id sorts after "~".
	return column[string](tx, `SELECT id FROM instances WHERE id >= $1 AND id < $2 LIMIT 2`, prefix, prefix+"~")
}

// Tagged finds the newest flow with the tag, or "". With unfinished, it passes over the others.
func (tx *Tx) Tagged(tag string, unfinished bool) string {
	var id string
	if tag == "" || !tx.mayBeUsed(byTag, Key(tag)) {
		return ""
	}
	tx.scan(`SELECT id FROM instances WHERE tag = $1 AND NOT (finished AND $2) ORDER BY seq DESC LIMIT 1`,
		[]any{Key(tag), unfinished}, []any{&id}, nil)
	return id
}

// Newest finds the latest flows that no other has called.
func (tx *Tx) Newest(limit int) []string {
	return column[string](tx, `SELECT id FROM instances WHERE root IS NULL ORDER BY seq DESC LIMIT $1 + 0`, limit)
}

// Unfinished finds the latest flows that are neither done nor cancelled.
func (tx *Tx) Unfinished(limit int) []string {
	return column[string](tx, `SELECT id FROM instances WHERE NOT finished ORDER BY seq DESC LIMIT $1 + 0`, limit)
}

// Due finds flows in scope whose DueAt lies before t.
func (tx *Tx) Due(scope string, t time.Time, limit int) []string {
	return column[string](tx, `SELECT id FROM instances WHERE scope = $1 AND due_at < $2 LIMIT $3 + 0`, scope, t.UnixMilli(), limit)
}

// ClaimedBy finds the flows that have a live run with the given Request.
func (tx *Tx) ClaimedBy(request string) []string {
	if !tx.mayBeUsed(byRequest, request) {
		return nil
	}
	return slices.Compact(column[string](tx, `SELECT id FROM runs JOIN instances i ON i.seq = instance WHERE request = $1 ORDER BY instance`, request))
}

// HeldBy finds the flows that have a live run held by a session.
func (tx *Tx) HeldBy(session string) []string {
	return column[string](tx, `SELECT DISTINCT id FROM runs JOIN instances i ON i.seq = instance WHERE session = $1`, Key(session))
}

// Leased finds the flows of some of the live runs, of which it looks at no more than limit.
func (tx *Tx) Leased(limit int) []string {
	return column[string](tx, `SELECT id FROM instances WHERE seq IN
		(SELECT instance FROM runs WHERE request >= '' LIMIT $1 + 0)`, limit)
}
