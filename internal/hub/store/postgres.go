package store

import (
	"context"
	"database/sql"
	"errors"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
)

const (
	// answerWithin bounds a round trip, which a server that has gone silent would hang.
	answerWithin  = 20 * time.Second
	connectWithin = 5 * time.Second
	// planLife is how long a plan is kept. The server would keep one that its tables have outgrown until it next analyses them.
	planLife = time.Second
	// maxPipeline bounds the statements that wait in memory for the next round trip.
	maxPipeline = 1000

	// lockWithin outlasts a frozen hub's session.
	lockWithin = `'15s'`

	// Every query has an index, which a plan made while its table was small must not pass over.
	// A hub that freezes or is cut off must not keep its locks, and a commit must be on disk.
	sessionSettings = `SET enable_seqscan = off; SET enable_bitmapscan = off; SET enable_hashjoin = off; SET enable_mergejoin = off;
		SET jit = off; SET plan_cache_mode = force_generic_plan;
		SET idle_in_transaction_session_timeout = '10s'; SET tcp_user_timeout = '10s'; SET lock_timeout = ` + lockWithin + `;
		SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'`
)

// postgresTypes reads a migration, which is written for SQLite. Text sorts by its bytes in both.
func postgresTypes(migration string) string {
	return strings.NewReplacer(
		"INTEGER PRIMARY KEY AUTOINCREMENT", "BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY",
		"INTEGER", "BIGINT", "REAL", "DOUBLE PRECISION", "TEXT", `TEXT COLLATE "C"`, "BLOB", "BYTEA", "WITHOUT ROWID", "",
	).Replace(migration)
}

// postgres is a connection that is made again when it breaks. It saves up
// statements, and sends them together when an answer is needed.
type postgres struct {
	config  *pgx.ConnConfig
	clock   *clock
	conn    *pgx.Conn
	pending *pgx.Batch
	planned time.Time
	// connected is called before the first transaction of each connection.
	connected func()
}

// openPostgres connects to the database at url, and migrates it if need be.
func openPostgres(ctx context.Context, url string, clock *clock, connected func()) (*postgres, error) {
	config, err := pgx.ParseConfig(url)
	if invalid, ok := errors.AsType[*pgconn.ParseConfigError](err); ok {
		invalid.ConnString = Name(url)
	}
	if err != nil {
		return nil, err
	}
	if config.ConnectTimeout == 0 {
		config.ConnectTimeout = connectWithin
	}
	if config.RuntimeParams["application_name"] == "" {
		config.RuntimeParams["application_name"] = "owenwork"
	}
	if config.ValidateConnect == nil { // a standby would answer reads with what is out of date, and pass for healthy
		config.ValidateConnect = pgconn.ValidateConnectTargetSessionAttrsPrimary
	}
	if err := migratePostgres(ctx, config); err != nil {
		return nil, err
	}
	p := &postgres{config: config, clock: clock, connected: connected}
	err = p.begin(false) // sets the clock
	if p.rollback(); err != nil {
		return nil, errors.Join(err, p.close())
	}
	return p, nil
}

func migratePostgres(ctx context.Context, config *pgx.ConnConfig) error {
	db := stdlib.OpenDB(*config)
	defer db.Close()
	// goose's own lock does not cover the making of its table.
	lock, err := db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer lock.Rollback() //nolint:errcheck // closing frees the lock too
	if _, err := lock.ExecContext(ctx, lockByName, []string{"migration"}); err != nil {
		return err
	}
	return migrate(ctx, goose.DialectPostgres, db, postgresTypes)
}

func (p *postgres) begin(write bool) error {
	if p.conn != nil {
		// A connection that broke while it was idle shows it only now.
		if err := p.start(write); err == nil {
			return nil
		}
		p.close()
	}
	ctx, cancel := context.WithTimeout(context.Background(), answerWithin)
	defer cancel()
	var err error
	if p.conn, err = pgx.ConnectConfig(ctx, p.config); err != nil {
		return err
	}
	if _, err := p.conn.Exec(ctx, sessionSettings); err != nil {
		return errors.Join(err, p.close())
	}
	p.connected()
	return p.start(write)
}

// start begins a transaction, and sets the clock by the server's. A reader sees
// one snapshot. A writer locks what it reads, and so must see the latest of it.
func (p *postgres) start(write bool) error {
	p.pending = new(pgx.Batch)
	if write {
		p.pending.Queue(`BEGIN ISOLATION LEVEL READ COMMITTED`)
	} else {
		p.pending.Queue(`BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY`)
	}
	asked := time.Now()
	if asked.Sub(p.planned) > planLife {
		p.pending.Queue(`DISCARD PLANS`)
		p.planned = asked
	}
	p.pending.Queue(`SELECT clock_timestamp()`).QueryRow(func(row pgx.Row) error {
		var told time.Time
		err := row.Scan(&told)
		if err == nil {
			p.clock.set(asked, told, time.Now())
		}
		return err
	})
	return p.flush()
}

func (p *postgres) send(s statement) error {
	for i, arg := range s.args {
		s.args[i] = storable(arg)
	}
	queued := p.pending.Queue(s.query, s.args...)
	if s.into != nil {
		queued.Query(func(rows pgx.Rows) error { return s.read(rows) })
	}
	if p.pending.Len() >= maxPipeline {
		return p.flush()
	}
	return nil
}

func (p *postgres) flush() error {
	if p.pending.Len() == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), answerWithin)
	defer cancel()
	batch := p.pending
	p.pending = new(pgx.Batch)
	return p.conn.SendBatch(ctx, batch).Close()
}

func (p *postgres) commit(announce bool) error {
	p.pending.Queue(`COMMIT`)
	if announce {
		// Not before: transactions that notify take turns at the disk.
		p.pending.Queue(`NOTIFY owenwork`)
	}
	return p.flush()
}

func (p *postgres) rollback() {
	if p.conn == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), answerWithin)
	defer cancel()
	if _, err := p.conn.Exec(ctx, `ROLLBACK`); err != nil {
		p.close()
	}
}

func (p *postgres) close() error {
	if p.conn == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), connectWithin)
	defer cancel()
	_ = p.conn.Close(ctx) // it is closed even if the server does not hear of it
	p.conn = nil
	return nil
}

const lockByName = `SELECT pg_advisory_xact_lock(hashtextextended(current_schema() || '/' || name, 0)) FROM unnest($1::text[]) AS name`

func (p *postgres) dialect() dialect {
	return dialect{
		lock:       ` FOR NO KEY UPDATE OF r`,
		lockIfFree: ` FOR NO KEY UPDATE OF r SKIP LOCKED`,
		lockByName: lockByName,
		among:      `= ANY($1)`,

		waitBriefly: `SET LOCAL lock_timeout = '250ms'`,
		waitAsUsual: `SET LOCAL lock_timeout = ` + lockWithin,
	}
}

// The server's codes for errors that the store deals with.
const (
	diskFull    = "53100"
	readOnly    = "25006"
	lockTimeout = "55P03"
)

func codeOf(err error) string {
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok {
		return failure.Code
	}
	return ""
}

// full counts a refusal to write, which is how providers keep a disk from filling.
func (p *postgres) full(err error) bool { return codeOf(err) == diskFull || codeOf(err) == readOnly }

// listen calls heard at each announcement, until ctx ends or the connection breaks.
func (p *postgres) listen(ctx context.Context, heard func()) {
	conn, err := pgx.ConnectConfig(ctx, p.config)
	if err != nil {
		return
	}
	defer conn.Close(ctx)
	for _, err = conn.Exec(ctx, `LISTEN owenwork`); err == nil; _, err = conn.WaitForNotification(ctx) {
		heard()
	}
}

// storable replaces what PostgreSQL allows in no text. Otherwise one request's
// odd id would fail all those that share its transaction.
func storable(arg any) any {
	clean := func(s string) string { return strings.ToValidUTF8(strings.ReplaceAll(s, "\x00", "\uFFFD"), "\uFFFD") }
	switch arg := arg.(type) {
	case string:
		return clean(arg)
	case sql.NullString:
		return sql.NullString{String: clean(arg.String), Valid: arg.Valid}
	case []string:
		all := make([]string, len(arg))
		for i, s := range arg {
			all[i] = clean(s)
		}
		return all
	}
	return arg
}
