package store

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"time"
)

type job struct {
	run    func(*Tx) error
	expect Expect
	write  bool
	// partial has it run even if some of its flows are locked.
	partial bool
	err     error
	done    chan struct{}
}

func (s *Store) do(ctx context.Context, j *job) error {
	defer s.waiting.Add(-1)
	if s.waiting.Add(1) > maxWaiting {
		return ErrBusy
	}
	for {
		if err := s.take(ctx, j); !errors.Is(err, errLocked) {
			return err
		}
		select {
		case <-time.After(askAgain):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// take has the loop take j, and waits for what comes of it.
func (s *Store) take(ctx context.Context, j *job) error {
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
		s.batch(false, reads)
		s.batch(true, writes)
	}
}

// batch runs jobs in one transaction. If the database fails, they all do.
func (s *Store) batch(write bool, jobs []*job) {
	if len(jobs) == 0 {
		return
	}
	tx := s.newTx(write)
	reached := tx.check(s.conn.begin(write))
	if reached && (s.failed || s.full) {
		s.upSince = s.Now()
	}
	s.failed = !reached
	expected := make([]Expect, len(jobs))
	for i, j := range jobs {
		expected[i] = j.expect
	}
	tx.expect(expected...)
	for _, j := range jobs {
		if !j.partial && slices.ContainsFunc(j.expect.Flows, tx.Locked) {
			j.err = errLocked
		} else if tx.err == nil {
			j.err = tx.run(j.run)
		}
		tx.wanted -= j.expect.Offers
	}
	tx.commit()
	if write {
		s.full = s.conn.full(tx.err)
	}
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
	s.stuck.age(tx.Now)
}

func (tx *Tx) run(fn func(*Tx) error) (err error) {
	// A bug met by one request must not take the hub down, nor store half a change.
	defer func() {
		if p := recover(); p != nil {
			tx.err = fmt.Errorf("internal error: %v\n%s", p, debug.Stack())
		}
	}()
	tx.Now = tx.store.Now()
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
	offering := false
	for _, fam := range tx.families {
		if tx.writing && tx.err == nil {
			tx.saveRevision(fam)
			// Even an old offer is news to a claim that passed it over because it was locked.
			offering = offering || fam.offersBy(tx.Now)
		}
	}
	if tx.err != nil || !tx.check(tx.store.conn.commit(offering)) {
		tx.store.conn.rollback()
		return
	}
	for root, fam := range tx.families {
		fam.tx = nil
		tx.store.families.put(root, fam)
	}
}
