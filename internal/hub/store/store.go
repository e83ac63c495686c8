// Package store keeps a hub's state in a SQL database.
//
// One goroutine owns the connection. It runs whatever transactions are waiting
// as one, so they share a sync to disk, and answers each only when that is
// done. Instances are cached between transactions and checked by revision, so
// any number of processes can share a database.
//
// The SQL is written once, in what SQLite and PostgreSQL have in common.
package store

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"owenwork/internal/workflow"
)

const (
	// maxBatch bounds how long one transaction can keep other processes from writing.
	maxBatch = 256
	// maxWaiting is how many callers may wait their turn.
	maxWaiting = 8192
	// askAgain is how often a caller tries for a flow that another process is slow to unlock.
	askAgain = 50 * time.Millisecond
)

var (
	// ErrNotFound is returned for an instance or a definition that does not exist.
	ErrNotFound = errors.New("not found")
	// ErrUnavailable wraps a failure of the database. All of the change was stored, or none.
	ErrUnavailable = errors.New("the hub's database failed")
	// ErrBusy says that too many callers are waiting. Nothing was changed.
	ErrBusy = errors.New("the hub is overloaded")

	errLocked = errors.New("another process has the flow")
)

// Config says which database to open.
type Config struct {
	// DB is the path of a SQLite database, or the URL of a PostgreSQL one.
	DB string
	// LeaseTTL is the default for its instances.
	LeaseTTL time.Duration
	// FakeTime is for a test in a synctest bubble, whose clock is not the
	// server's, and stands still while anything listens to the network.
	FakeTime bool
}

// A Store is an open database. It is safe for concurrent use.
type Store struct {
	jobs     chan *job
	waiting  atomic.Int64
	closing  chan struct{}
	closed   chan struct{}
	leaseTTL time.Duration
	clock    clock
	dialect  dialect
	observer atomic.Pointer[func(Activity)]

	// Only the loop touches these.
	conn    conn
	upSince time.Time
	// failed says that the last transaction could not begin, and full that the last write found no room.
	failed, full bool
	families     cache[*family]
	defs         cache[*workflow.Def]
	// stuck has the flows that are not worth waiting for: see [Tx.expect].
	stuck cache[struct{}]
}

// Open opens a database, and creates or migrates its tables if need be.
func Open(ctx context.Context, config Config) (*Store, error) {
	s := &Store{
		jobs:     make(chan *job),
		closing:  make(chan struct{}),
		closed:   make(chan struct{}),
		leaseTTL: config.LeaseTTL,
		clock:    clock{fixed: config.FakeTime},
	}
	var err error
	if !IsURL(config.DB) {
		s.conn, err = openSQLite(ctx, config.DB)
	} else if err = CheckURL(config.DB); err == nil {
		// A standby that has taken over may lack the latest commits, and would use their revisions again.
		s.conn, err = openPostgres(ctx, config.DB, &s.clock, func() { s.families = cache[*family]{} })
	}
	if err != nil {
		return nil, fmt.Errorf("cannot open the hub's database %s: %w", Name(config.DB), err)
	}
	s.dialect, s.upSince = s.conn.dialect(), s.Now()
	go s.loop()
	return s, nil
}

// Close finishes the transaction under way and refuses any more.
func (s *Store) Close() error {
	close(s.closing)
	<-s.closed
	return s.conn.close()
}

// Now returns the database's time, to the millisecond.
func (s *Store) Now() time.Time { return s.clock.now() }

// Listen calls heard soon after any process has left work on offer, until ctx ends. It is only
// a hint to look: SQLite gives none, and PostgreSQL none while its connection is down.
func (s *Store) Listen(ctx context.Context, heard func()) {
	for p, ok := s.conn.(*postgres); ok && !s.clock.fixed && ctx.Err() == nil; {
		p.listen(ctx, heard)
		select {
		case <-ctx.Done():
		case <-time.After(time.Second):
		}
	}
}

// View runs fn on committed state, which it must not change or keep.
// Naming the flows that it will ask for saves it a query.
func (s *Store) View(ctx context.Context, fn func(*Tx) error, flows ...string) error {
	return s.do(ctx, &job{run: fn, expect: Expect{Flows: flows}})
}

// Update runs fn and returns once its changes are durable. They are stored even
// if fn then returns an error, so it must make its checks first. It should name the
// flows that it will ask for: waiting for another can deadlock, which fails the transaction.
func (s *Store) Update(ctx context.Context, fn func(*Tx) error, flows ...string) error {
	return s.UpdateExpecting(ctx, Expect{Flows: flows}, fn)
}

// UpdateExpecting is [Store.Update] for a function that can say more of what it will ask for.
func (s *Store) UpdateExpecting(ctx context.Context, expect Expect, fn func(*Tx) error) error {
	return s.do(ctx, &job{run: fn, expect: expect, write: true})
}

// UpdateFree is [Store.Update] for chores, which must not wait for a hub that has frozen.
// fn leaves for another time the flows that are [Tx.Locked].
func (s *Store) UpdateFree(ctx context.Context, fn func(*Tx) error, flows ...string) error {
	return s.do(ctx, &job{run: fn, expect: Expect{Flows: flows}, write: true, partial: true})
}
