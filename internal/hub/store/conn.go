package store

import (
	"context"
	"database/sql"
	"embed"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/pressly/goose/v3"
)

// A conn is all that differs between SQLite and PostgreSQL. It has one transaction at a time.
type conn interface {
	begin(write bool) error
	// send runs a statement, now or by the next flush or commit, and in order.
	send(statement) error
	flush() error
	// commit with announce tells the processes that listen.
	commit(announce bool) error
	rollback()
	// full reports whether err says that the database has no room.
	full(err error) bool
	dialect() dialect
	close() error
}

// A dialect has the SQL for locks. SQLite's is empty: its one writer has them all.
type dialect struct {
	// lock and lockIfFree end a query, and lock the rows that it finds in the table called r.
	lock, lockIfFree string
	lockByName       string
	// waitBriefly has a wait for a lock fail soon, and waitAsUsual undoes that.
	waitBriefly, waitAsUsual string
	// among compares with a list in $1.
	among string
}

// A statement is a query, and where its rows go: each fills into, and then each is called.
type statement struct {
	query      string
	args, into []any
	each       func()
}

type rows interface {
	Next() bool
	Scan(...any) error
	Err() error
}

func (s statement) read(rows rows) error {
	for rows.Next() {
		if err := rows.Scan(s.into...); err != nil {
			return err
		}
		s.each()
	}
	return rows.Err()
}

// A clock tells the database's time, so that hubs agree on when a lease ends.
type clock struct {
	skew  atomic.Int64
	fixed bool
}

func (c *clock) now() time.Time {
	return time.UnixMilli(time.Now().Add(time.Duration(c.skew.Load())).UnixMilli()).UTC()
}

// set takes the time that the database told at some moment between asked and
// heard. It moves the clock only as far as that proves it wrong, so a slow answer does no harm.
func (c *clock) set(asked, told, heard time.Time) {
	if !c.fixed {
		c.skew.Store(min(max(c.skew.Load(), int64(told.Sub(heard))), int64(told.Sub(asked))))
	}
}

//go:embed migrations/*.sql
var migrations embed.FS

// migrate brings db up to date, with each migration as translate gives it. The caller holds a lock.
func migrate(ctx context.Context, kind goose.Dialect, db *sql.DB, translate func(string) string) error {
	files, err := migrations.ReadDir("migrations")
	if err != nil {
		return err
	}
	steps := make([]*goose.Migration, len(files))
	for i, file := range files {
		steps[i] = goose.NewGoMigration(int64(i+1), &goose.GoFunc{RunTx: func(ctx context.Context, tx *sql.Tx) error {
			text, err := migrations.ReadFile("migrations/" + file.Name())
			if err == nil {
				_, err = tx.ExecContext(ctx, translate(string(text)))
			}
			return err
		}}, nil)
	}
	provider, err := goose.NewProvider(kind, db, nil, goose.WithGoMigrations(steps...))
	if err != nil {
		return err
	}
	current, latest, err := provider.GetVersions(ctx)
	switch {
	case err != nil:
		return err
	case current > latest:
		return fmt.Errorf("it has format %d and this owenwork knows only up to %d; upgrade owenwork", current, latest)
	case current < latest:
		_, err = provider.Up(ctx)
	}
	return err
}
