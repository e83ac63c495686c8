package store

import (
	"crypto/sha256"
	"database/sql"
	"encoding/json"
	"fmt"
	"time"

	"owenwork/internal/protocol"
)

// A Tx is a transaction. The first failure of the database sticks: later calls
// do nothing and find nothing, and the transaction ends with that error.
type Tx struct {
	// Now is the time of the operation, to the millisecond.
	Now time.Time

	store    *Store
	writing  bool
	heads    map[string]head    // by the id of any member
	families map[string]*family // taken from the cache; a rollback never returns them
	used     []*family          // by the operation under way
	locked   map[string]bool
	after    []func(error)
	err      error

	// What its operations share, to save queries.
	boards   map[string]*board  // by scope
	wanted   int                // how many offers the operations still to run may take
	unused   map[string]bool    // names that are locked, and known to find nothing
	latest   map[string]Version // by name
	attended map[attendee]bool
}

func (s *Store) newTx(write bool) *Tx {
	return &Tx{
		store: s, writing: write, heads: map[string]head{}, families: map[string]*family{},
		boards: map[string]*board{}, unused: map[string]bool{}, latest: map[string]Version{}, attended: map[attendee]bool{},
	}
}

// After has fn called when the transaction has ended, with nil if it committed.
func (tx *Tx) After(fn func(error)) { tx.after = append(tx.after, fn) }

// UpSince returns when the store was opened, or last came back from being out of reach or full.
func (tx *Tx) UpSince() time.Time { return tx.store.upSince }

func (tx *Tx) check(err error) bool {
	if err != nil && tx.err == nil {
		tx.err = fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	return tx.err == nil
}

// exec runs a statement. Like any failure, its own may show only later in the transaction.
func (tx *Tx) exec(query string, args ...any) { tx.send(query, args, nil, nil) }

// send is [Tx.scan] for rows that are not needed before [Tx.flush], so that queries can share a round trip.
func (tx *Tx) send(query string, args, into []any, each func()) {
	if tx.err == nil {
		tx.check(tx.store.conn.send(statement{query, args, into, each}))
	}
}

func (tx *Tx) flush() bool { return tx.err == nil && tx.check(tx.store.conn.flush()) }

// scan runs query, and for each row fills into and calls each, which may be nil
// and must not use the transaction's SQL. It reports whether there was a row.
func (tx *Tx) scan(query string, args, into []any, each func()) bool {
	found := false
	tx.send(query, args, into, func() {
		if found = true; each != nil {
			each()
		}
	})
	return tx.flush() && found
}

// column returns the values of a query that has one column.
func column[T any](tx *Tx, query string, args ...any) []T {
	var value T
	var values []T
	tx.scan(query, args, []any{&value}, func() { values = append(values, value) })
	return values
}

func (tx *Tx) encode(v any) string {
	doc, err := protocol.Marshal(v)
	tx.check(err)
	return string(doc)
}

func (tx *Tx) decode(doc []byte, v any) { tx.check(json.Unmarshal(doc, v)) }

// Key returns text that a client chose in a form that any index can hold.
func Key(text string) string {
	if len(text) <= 1000 && storable(text) == text {
		return text
	}
	return fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(text)))
}

func orNull(s string) sql.NullString { return sql.NullString{String: s, Valid: s != ""} }

func first[T any](list []T) *T {
	if len(list) == 0 {
		return nil
	}
	return &list[0]
}
