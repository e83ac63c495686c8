package store

import (
	"context"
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
	families map[string]*family // taken from the cache; a rollback never returns them
	used     []*family          // by the operation under way
	after    []func(error)
	err      error
}

// After has fn called when the transaction has ended, with nil if it committed.
func (tx *Tx) After(fn func(error)) { tx.after = append(tx.after, fn) }

func (tx *Tx) check(err error) bool {
	if err != nil && tx.err == nil {
		tx.err = fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	return tx.err == nil
}

// prepare compiles each query once. SQLite compiles one again at every use if
// its limit is a bare parameter, which is why ours say "LIMIT $1 + 0".
func (tx *Tx) prepare(query string) *sql.Stmt {
	if tx.err != nil {
		return nil
	}
	statement := tx.store.statements[query]
	if statement == nil {
		var err error
		if statement, err = tx.store.conn.PrepareContext(context.Background(), query); !tx.check(err) {
			return nil
		}
		tx.store.statements[query] = statement
	}
	return statement
}

func (tx *Tx) exec(query string, args ...any) {
	if statement := tx.prepare(query); statement != nil {
		_, err := statement.Exec(args...)
		tx.check(err)
	}
}

// scan runs query, and for each row fills into and calls each, which may be nil.
// It reports whether there was a row.
func (tx *Tx) scan(query string, args, into []any, each func()) bool {
	statement := tx.prepare(query)
	if statement == nil {
		return false
	}
	rows, err := statement.Query(args...)
	if !tx.check(err) {
		return false
	}
	defer rows.Close()
	found := false
	for rows.Next() && tx.check(rows.Scan(into...)) {
		if found = true; each != nil {
			each()
		}
	}
	return tx.check(rows.Err()) && found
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

func orNull(s string) sql.NullString { return sql.NullString{String: s, Valid: s != ""} }
