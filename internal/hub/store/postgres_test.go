package store

import (
	"context"
	"errors"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"owenwork/internal/hub/store/storetest"
)

func TestPostgresCommitsAreSyncedWhateverTheSessionsDefault(t *testing.T) {
	update(t, open(t, storetest.Postgres(t)+"&synchronous_commit=off"), func(tx *Tx) error {
		if got := column[string](tx, "SHOW synchronous_commit"); got[0] != "on" {
			t.Errorf("synchronous_commit is %v", got)
		}
		return nil
	})
}

func TestALostConnectionFailsOnlyTheTransactionThatItCutsShort(t *testing.T) {
	db := storetest.Postgres(t)
	s := started(t, db)
	storetest.Disconnect(t, db)
	update(t, s, func(tx *Tx) error { return provide(tx, `{"kept":true}`) })

	err := s.Update(t.Context(), func(tx *Tx) error {
		defer storetest.Disconnect(t, db)
		return provide(tx, `{"kept":false}`)
	})
	if !errors.Is(err, ErrUnavailable) {
		t.Errorf("Update returned %v", err)
	}
	wantInput(t, s, `{"kept":true}`)
}

func TestAFrozenWriterLosesItsLocksAndCannotCommit(t *testing.T) {
	t.Parallel()
	db := storetest.Postgres(t)
	frozen, other := started(t, db), open(t, db)
	var overtook error
	err := frozen.Update(t.Context(), func(tx *Tx) error {
		overtook = other.Update(t.Context(), func(tx *Tx) error { return provide(tx, `{"by":"other"}`) }, "wf")
		return provide(tx, `{"by":"frozen"}`)
	}, "wf")
	if overtook != nil || !errors.Is(err, ErrUnavailable) {
		t.Errorf("the other writer got %v, and the frozen one %v", overtook, err)
	}
	wantInput(t, frozen, `{"by":"other"}`)
}

func TestAFlowThatAnotherWriterKeepsHoldsUpNoOther(t *testing.T) {
	db := storetest.Postgres(t)
	slow, other := started(t, db), open(t, db)
	update(t, slow, func(tx *Tx) error { return start(tx, "free") })
	var waiting sync.WaitGroup
	var waited error
	update(t, slow, func(tx *Tx) error {
		err := provide(tx, `{"by":"slow"}`)
		waiting.Go(func() {
			waited = other.Update(t.Context(), func(tx *Tx) error { return provide(tx, `{"by":"other"}`) }, "wf")
		})
		// If these waited for the lock, the server would end this session, and its commit would fail.
		for range 10 {
			err = errors.Join(err, other.UpdateFree(t.Context(), func(tx *Tx) error {
				if !tx.Locked("wf") || tx.Locked("free") || tx.Locked("absent") {
					t.Errorf("the locked flows are %v", tx.locked)
				}
				return provideTo(tx, "free", `{"n":1}`)
			}, "wf", "free", "wf", "absent"))
		}
		return err
	})
	if waiting.Wait(); waited != nil {
		t.Errorf("the writer that had to wait got %v", waited)
	}
	wantInput(t, slow, `{"by":"other"}`)
}

func TestNothingCachedOutlivesAFailoverThatLostCommits(t *testing.T) {
	db := storetest.Postgres(t)
	a, b := started(t, db), open(t, db)
	update(t, a, func(tx *Tx) error { return provide(tx, `{"lost":true}`) })
	// The flow comes to the same revision by another history.
	storetest.Disconnect(t, db)
	update(t, b, func(tx *Tx) error { tx.Delete("wf"); return start(tx, "wf") })
	update(t, b, func(tx *Tx) error { return provide(tx, `{"lost":false}`) })
	wantInput(t, a, `{"lost":false}`)
}

var anyone = Queue{Pool: "default", Kind: "agent"}

func offer(tx *Tx, id string) error {
	f, err := tx.Flow(id)
	if err == nil {
		tx.Offer(f, "s", []Queue{anyone}, tx.Now)
	}
	return err
}

func TestAListenerHearsOfOffersAndComesBackAfterACut(t *testing.T) {
	db := storetest.Postgres(t)
	writer, listener := started(t, db), open(t, db)
	ctx, stop := context.WithCancel(t.Context())
	var listening sync.WaitGroup
	defer listening.Wait()
	defer stop()
	heard := make(chan struct{}, 1000)
	listening.Go(func() { listener.Listen(ctx, func() { heard <- struct{}{} }) })
	hear := func(what string) {
		select {
		case <-heard:
		case <-time.After(time.Minute):
			t.Fatal("heard nothing " + what)
		}
	}
	for range 2 {
		hear("on connecting, though it may have missed something")
		update(t, writer, func(tx *Tx) error { return offer(tx, "wf") })
		hear("of an offer")
		storetest.Disconnect(t, db)
	}
}

func TestAWriterPassesOverALockedFamilyAndFindsItAfterALaterCommit(t *testing.T) {
	db := storetest.Postgres(t)
	a, b := started(t, db), open(t, db)
	update(t, a, func(tx *Tx) error { return errors.Join(start(tx, "later"), offer(tx, "wf")) })
	want := func(flows string) {
		var got []string
		err := b.Update(t.Context(), func(tx *Tx) error {
			for _, offer := range tx.Offers("", anyone, 10) {
				got = append(got, offer.Flow)
			}
			return nil
		})
		if err != nil || strings.Join(got, " ") != flows {
			t.Errorf("offered %q (%v), want %s", got, err, flows)
		}
	}
	update(t, a, func(tx *Tx) error {
		_, err := tx.Flow("wf")
		err = errors.Join(err, b.Update(t.Context(), func(tx *Tx) error { return offer(tx, "later") }))
		want("later")
		return err
	})
	want("wf later")
}

func TestPlansStayCheapWhenTheTablesOutgrowTheirStatistics(t *testing.T) {
	const n = 1000
	db := storetest.Postgres(t)
	a, b := open(t, db), open(t, db)
	update(t, a, func(tx *Tx) error {
		tx.exec(`ANALYZE instances, artifacts, artifact_values, runs, offers`)
		return nil
	})
	// cost counts the entries of tables and indexes that the server reads for a claim's queries.
	cost := func(id string) (entries int) {
		update(t, b, func(tx *Tx) error {
			const read = `SELECT sum(pg_stat_get_xact_tuples_returned(oid))::int FROM pg_class WHERE relnamespace = current_schema()::regnamespace`
			before := column[int](tx, read)[0]
			tx.expect(Expect{Flows: []string{id}, Tag: "other", Request: "other"})
			tx.Tagged("tag", false)
			tx.ClaimedBy("request")
			tx.ReadyQueuesFor("", "runner")
			tx.Offers("", anyone, 1)
			if _, err := tx.Flow(id); err != nil {
				tx.readArtifacts(new(news), 0) // has it planned all the same
			}
			entries = column[int](tx, read)[0] - before
			return nil
		})
		return entries
	}
	cost("none")
	update(t, a, func(tx *Tx) error {
		def := manyInputs(t, n)
		tx.Keep(def)
		_, err := tx.Start(Start{ID: "large", Def: def})
		return err
	})
	if got := cost("large"); got > 3*n {
		t.Errorf("loading %d artifacts read %d entries", n, got)
	}

	update(t, a, func(tx *Tx) (err error) {
		for i := range n {
			err = errors.Join(err, start(tx, strconv.Itoa(i)), offer(tx, strconv.Itoa(i)))
		}
		return errors.Join(err, provideTo(tx, "large", `{"n":1}`))
	})
	b.conn.(*postgres).planned = time.Now().Add(-planLife)
	if got := cost("large"); got > 50 {
		t.Errorf("one change among %d artifacts and as many offers read %d entries", n, got)
	}
}

func TestTheClockMovesOnlyAsFarAsTheDatabaseProvesItWrong(t *testing.T) {
	var c clock
	now := time.Now()
	for _, step := range []struct{ told, heard, want time.Duration }{
		{told: time.Millisecond, heard: time.Minute, want: 0}, // frozen while the answer waited
		{told: time.Hour, heard: time.Second, want: time.Hour - time.Second},
		{told: time.Hour, heard: time.Minute, want: time.Hour - time.Second},
		{told: -time.Hour, heard: time.Second, want: -time.Hour},
	} {
		if c.set(now, now.Add(step.told), now.Add(step.heard)); time.Duration(c.skew.Load()) != step.want {
			t.Errorf("after %+v the skew is %v", step, time.Duration(c.skew.Load()))
		}
	}
	if behind := time.Since(c.now()); behind < time.Hour {
		t.Errorf("the clock is only %v behind", behind)
	}
}

func TestNoErrorShowsAPassword(t *testing.T) {
	// A socket in an empty folder refuses at once.
	nowhere := "/db?host=" + url.QueryEscape(t.TempDir())
	for _, db := range []string{
		"postgres://ann:hunter2@" + nowhere,
		"postgresql://ann:hunter2%40x@" + nowhere + "&sslmode=wrong",
		"postgres://ann@" + nowhere + "&password=hunter2&sslpassword=hunter2",
		"postgres://ann@" + nowhere + "&pass%77ord=hunter2&connect_timeout=soon",
		"postgres://ann@" + nowhere + "&password=x`: hunter2&port=none",
		"postgres://ann@" + nowhere + "&password=x#hunter2",
		"postgres://ann@" + nowhere + "&password=x&hunter2",
		"postgres://ann@" + nowhere + "&password=hunter2%",
		"postgres://ann:1/hunter2@" + nowhere,
		"postgres://ann:1?hunter2@" + nowhere,
		"postgres://ann:x@hunter2@" + nowhere,
		"postgres://ann:hunter2%zz@" + nowhere,
		"postgres://ann:hunter2" + nowhere,
		"postgres:/ann:hunter2@" + nowhere,
		"mysql://ann:hunter2@" + nowhere,
		"dbname=db password=hunter2",
	} {
		if _, err := Open(t.Context(), Config{DB: db}); err == nil || strings.Contains(err.Error()+Name(db), "hunter2") {
			t.Errorf("%s is named %s, and gives %v", db, Name(db), err)
		}
	}
	if got := Name("postgres://ann:x@db:5/hub?sslmode=require&password=y"); got != "postgres://ann@db:5/hub?sslmode=require" {
		t.Errorf("the name %s would not open the same database", got)
	}
}
