package store

import (
	"context"
	"database/sql"
	"errors"
	"net/url"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"github.com/ncruces/go-sqlite3"
	"github.com/ncruces/go-sqlite3/driver"
	"github.com/pressly/goose/v3"
)

// sqlite is one connection, with its compiled statements.
type sqlite struct {
	db         *sql.DB
	conn       *sql.Conn
	statements map[string]*sql.Stmt
}

// openSQLite opens the database at path, creating and migrating it if need be.
func openSQLite(ctx context.Context, path string) (*sqlite, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	// SQLite does not wait for its lock to turn WAL on, and goose takes none.
	lock := flock.New(path+"-lock", flock.SetPermissions(0o600))
	if _, err := lock.TryLockContext(ctx, 5*time.Millisecond); err != nil {
		return nil, err
	}
	defer lock.Close()

	query := url.Values{
		"_pragma": {"journal_mode(WAL)", "synchronous(FULL)", "fullfsync(1)", "temp_store(MEMORY)"},
		// Values are private, so the database and its log take the lock's mode.
		"modeof": {lock.Path()},
	}
	db, err := driver.Open(sqliteURI(path, query))
	if err != nil {
		return nil, err
	}
	if err := migrate(ctx, goose.DialectSQLite3, db, func(text string) string { return text }); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	conn, err := db.Conn(ctx)
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return &sqlite{db, conn, map[string]*sql.Stmt{}}, nil
}

func sqliteURI(path string, query url.Values) string {
	// SQLite does not read "+" as a space.
	uri := url.URL{Scheme: "file", Path: path, RawQuery: strings.ReplaceAll(query.Encode(), "+", "%20")}
	return uri.String()
}

func (c *sqlite) begin(write bool) error {
	if write {
		// A read that later asks for the write lock fails instead of waiting.
		return c.send(statement{query: "BEGIN IMMEDIATE"})
	}
	return c.send(statement{query: "BEGIN DEFERRED"})
}

// send compiles each query once. SQLite compiles one again at every use if
// its limit is a bare parameter, which is why ours say "LIMIT $1 + 0".
func (c *sqlite) send(s statement) (err error) {
	compiled := c.statements[s.query]
	if compiled == nil {
		// To SQLite $2 is a name, and takes the first argument if it comes first. ?2 is a number.
		if compiled, err = c.conn.PrepareContext(context.Background(), strings.ReplaceAll(s.query, "$", "?")); err != nil {
			return err
		}
		c.statements[s.query] = compiled
	}
	if s.into == nil {
		_, err := compiled.Exec(s.args...)
		return err
	}
	rows, err := compiled.Query(s.args...) //nolint:rowserrcheck // read does
	if err != nil {
		return err
	}
	defer rows.Close()
	return s.read(rows)
}

func (c *sqlite) flush() error { return nil }

func (c *sqlite) commit(bool) error { return c.send(statement{query: "COMMIT"}) }

// rollback ignores the error, by which SQLite says that it has rolled back already.
func (c *sqlite) rollback() { _ = c.send(statement{query: "ROLLBACK"}) }

func (c *sqlite) full(err error) bool { return errors.Is(err, sqlite3.FULL) }

func (c *sqlite) dialect() dialect { return dialect{} }

func (c *sqlite) close() error {
	for _, compiled := range c.statements {
		compiled.Close()
	}
	return errors.Join(c.conn.Close(), c.db.Close())
}
