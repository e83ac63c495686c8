package store

import (
	"time"

	"owenwork/internal/protocol"
)

// A Notice is one that waits to be delivered.
type Notice struct {
	protocol.Notice
	Seq int64
	// Tries counts this one.
	Tries int
}

// Subscribe has notices kept from now until a time, whichever process makes the change that they tell of.
func (tx *Tx) Subscribe(until time.Time) {
	tx.exec(`INSERT INTO subscription (id, ends) VALUES (1, $1) ON CONFLICT (id) DO UPDATE SET ends = excluded.ends`, until.UnixMilli())
}

// Announce keeps a notice until it is delivered, if there is a subscription.
func (tx *Tx) Announce(notice protocol.Notice) {
	tx.exec(`INSERT INTO notices (due_at, tries, doc) SELECT 0, 0, CAST($1 AS TEXT) FROM subscription WHERE ends > $2`,
		tx.encode(notice), tx.Now.UnixMilli())
}

// NoticeDue reports whether [Tx.TakeNotice] would find one.
func (tx *Tx) NoticeDue() bool {
	return len(column[int64](tx, `SELECT seq FROM notices WHERE due_at <= $1 LIMIT 1`, tx.Now.UnixMilli())) > 0
}

// TakeNotice returns the notice that has been due longest, or nil, and keeps it from other takers until a time.
func (tx *Tx) TakeNotice(until time.Time) *Notice {
	var notice Notice
	var doc []byte
	// The second test of due_at is for another hub that takes it meanwhile.
	if !tx.scan(`UPDATE notices SET due_at = $1, tries = tries + 1
		WHERE seq = (SELECT seq FROM notices WHERE due_at <= $2 ORDER BY due_at, seq LIMIT 1) AND due_at <= $2
		RETURNING seq, tries, doc`, []any{until.UnixMilli(), tx.Now.UnixMilli()}, []any{&notice.Seq, &notice.Tries, &doc}, nil) {
		return nil
	}
	tx.decode(doc, &notice.Notice)
	return &notice
}

// DeferNotice makes a notice due again at a time. With the zero time it keeps its place.
func (tx *Tx) DeferNotice(notice *Notice, until time.Time) {
	tx.exec(`UPDATE notices SET due_at = $1 WHERE seq = $2`, int64(protocol.At(until)), notice.Seq)
}

// DropNotice forgets a notice.
func (tx *Tx) DropNotice(notice *Notice) { tx.exec(`DELETE FROM notices WHERE seq = $1`, notice.Seq) }
