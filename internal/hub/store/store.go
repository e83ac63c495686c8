// Package store keeps a hub's state in a SQL database.
//
// One goroutine owns the connection. It runs whatever transactions are waiting
// as one, so they share a sync to disk, and answers each only when that is
// done. Instances are cached between transactions and checked by revision, so
// any number of processes can share a database.
package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"runtime/debug"
	"time"

	"owenwork/internal/workflow"
)

// maxBatch bounds how long one transaction can keep other processes from writing.
const maxBatch = 256

var (
	// ErrNotFound is returned for an instance or a definition that does not exist.
	ErrNotFound = errors.New("not found")
	// ErrUnavailable wraps a failure of the database. Nothing was changed.
	ErrUnavailable = errors.New("the hub's database failed")
)

// A Store is an open database. It is safe for concurrent use.
type Store struct {
	db       *sql.DB
	jobs     chan *job
	closing  chan struct{}
	closed   chan struct{}
	leaseTTL time.Duration

	// Only the loop touches these.
	conn       *sql.Conn
	statements map[string]*sql.Stmt
	families   cache[*family]
	defs       cache[*workflow.Def]
}

type job struct {
	run   func(*Tx) error
	write bool
	err   error
	done  chan struct{}
}

// Open opens the SQLite database at path. Its instances get leaseTTL as their default.
func Open(ctx context.Context, path string, leaseTTL time.Duration) (*Store, error) {
	db, err := openSQLite(ctx, path)
	if err != nil {
		return nil, fmt.Errorf("cannot open the hub's database %s: %w", path, err)
	}
	conn, err := db.Conn(ctx)
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	s := &Store{
		db:         db,
		jobs:       make(chan *job),
		closing:    make(chan struct{}),
		closed:     make(chan struct{}),
		leaseTTL:   leaseTTL,
		conn:       conn,
		statements: map[string]*sql.Stmt{},
	}
	go s.loop()
	return s, nil
}

// Close finishes the transaction under way and refuses any more.
func (s *Store) Close() error {
	close(s.closing)
	<-s.closed
	for _, statement := range s.statements {
		statement.Close()
	}
	return errors.Join(s.conn.Close(), s.db.Close())
}

// View runs fn on committed state, which it must not change or keep.
func (s *Store) View(ctx context.Context, fn func(*Tx) error) error {
	return s.do(ctx, &job{run: fn})
}

// Update runs fn and returns once its changes are durable. They are stored even
// if fn then returns an error, so it must make its checks first.
func (s *Store) Update(ctx context.Context, fn func(*Tx) error) error {
	return s.do(ctx, &job{run: fn, write: true})
}

func (s *Store) do(ctx context.Context, j *job) error {
	j.done = make(chan struct{})
	select {
	case s.jobs <- j:
		<-j.done
		return j.err
	case <-s.closing:
		return fmt.Errorf("%w: it is closed", ErrUnavailable)
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (s *Store) loop() {
	defer close(s.closed)
	for {
		var reads, writes []*job
		var j *job
		select {
		case j = <-s.jobs:
		case <-s.closing:
			return
		}
		for j != nil {
			if j.write {
				writes = append(writes, j)
			} else {
				reads = append(reads, j)
			}
			j = nil
			if len(writes) < maxBatch && len(reads) < maxBatch {
				select {
				case j = <-s.jobs:
				default:
				}
			}
		}
		// Reads go first, so that they need not wait for the disk.
		s.batch(beginRead, reads)
		s.batch(beginWrite, writes)
	}
}

// batch runs jobs in one transaction. If the database fails, they all do.
func (s *Store) batch(begin string, jobs []*job) {
	if len(jobs) == 0 {
		return
	}
	tx := &Tx{store: s, writing: begin == beginWrite, families: map[string]*family{}}
	tx.exec(begin)
	for _, j := range jobs {
		if tx.err == nil {
			j.err = tx.run(j.run)
		}
	}
	tx.commit()
	for _, j := range jobs {
		if tx.err != nil {
			j.err = tx.err
		}
		close(j.done)
	}
	for _, fn := range tx.after {
		fn(tx.err)
	}
	s.families.age(tx.Now)
	s.defs.age(tx.Now)
}

func (tx *Tx) run(fn func(*Tx) error) (err error) {
	// A bug met by one request must not take the hub down, nor store half a change.
	defer func() {
		if p := recover(); p != nil {
			tx.err = fmt.Errorf("internal error: %v\n%s", p, debug.Stack())
		}
	}()
	tx.Now = time.UnixMilli(time.Now().UnixMilli()).UTC()
	err = fn(tx)
	for _, fam := range tx.used {
		for _, f := range fam.members[0].Family() {
			tx.save(f)
		}
	}
	tx.used = tx.used[:0]
	return err
}

func (tx *Tx) commit() {
	for _, fam := range tx.families {
		if tx.writing && tx.err == nil {
			tx.saveRevision(fam)
		}
	}
	if tx.exec("COMMIT"); tx.err != nil {
		// SQLite may have rolled back already, and then says so.
		_, _ = tx.store.conn.ExecContext(context.Background(), "ROLLBACK")
		return
	}
	for root, fam := range tx.families {
		fam.tx = nil
		tx.store.families.put(root, fam)
	}
}
