package store

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/sync/errgroup"

	"owenwork/internal/hub/store/storetest"
	"owenwork/internal/workflow"
)

func TestStoresThatOpenANewDatabaseTogetherMigrateItOnce(t *testing.T) {
	storetest.Each(t, func(t *testing.T, empty func() string) {
		db := empty()
		var group errgroup.Group
		for range 8 {
			group.Go(func() error {
				s, err := Open(t.Context(), Config{DB: db})
				if err != nil {
					return err
				}
				return s.Close()
			})
		}
		if err := group.Wait(); err != nil {
			t.Fatal(err)
		}
		update(t, open(t, db), func(tx *Tx) error {
			if got := column[int](tx, `SELECT version_id FROM goose_db_version ORDER BY 1`); len(got) < 2 || len(slices.Compact(got)) != len(got) {
				t.Errorf("applied the versions %v", got)
			}
			return nil
		})
	})
}

func TestWritersOnTwoStoresNeitherDeadlockNorLoseAChange(t *testing.T) {
	storetest.Each(t, func(t *testing.T, empty func() string) {
		db := empty()
		stores, ids := []*Store{started(t, db), open(t, db)}, []string{"wf", "x", "y", "z"}
		update(t, stores[0], func(tx *Tx) error { return errors.Join(start(tx, "x"), start(tx, "y"), start(tx, "z")) })
		const writers, rounds = 16, 20
		var group errgroup.Group
		for i := range writers {
			group.Go(func() (err error) {
				for round := 0; round < rounds && err == nil; round++ {
					id := ids[(i/2+round)%len(ids)]
					err = stores[i%2].Update(t.Context(), func(tx *Tx) error {
						return provideTo(tx, id, fmt.Sprintf(`{"writer":%d,"round":%d}`, i, round))
					}, id)
				}
				return err
			})
		}
		if err := group.Wait(); err != nil {
			t.Fatal(err)
		}
		update(t, stores[1], func(tx *Tx) error {
			for _, id := range ids {
				if f, err := tx.Flow(id); err != nil || f.Artifact("in").Version != 1+writers*rounds/len(ids) { // it began with a value
					t.Errorf("%s is %+v (%v)", id, f.Artifact("in"), err)
				}
			}
			return nil
		})
	})
}

// counting counts the rows that a store reads.
type counting struct {
	conn
	rows int
}

func (c *counting) send(s statement) error {
	each := s.each
	s.each = func() { c.rows++; each() }
	return c.conn.send(s)
}

func manyInputs(t *testing.T, n int) *workflow.Def {
	inputs := make([]string, n)
	for i := range inputs {
		inputs[i] = fmt.Sprintf("{name: in%d}", i)
	}
	def, err := workflow.Parse("w.yaml", []byte("{name: w, inputs: [{name: in}, "+strings.Join(inputs, ", ")+"], steps: [{name: s, consumes: [in], produces: [out]}]}"))
	if err != nil {
		t.Fatal(err)
	}
	return def
}

func TestCatchingUpReadsOnlyWhatChanged(t *testing.T) {
	def := manyInputs(t, 500)
	storetest.Each(t, func(t *testing.T, empty func() string) {
		db := empty()
		a, b := open(t, db), open(t, db)
		update(t, a, func(tx *Tx) error {
			tx.Keep(def)
			_, err := tx.Start(Start{ID: "wf", Def: def, Provide: map[string]json.RawMessage{"in": []byte(`{}`)}})
			return err
		})
		wantInput(t, b, `{}`)
		counted := &counting{conn: b.conn}
		update(t, b, func(*Tx) error { b.conn = counted; return nil })
		update(t, a, func(tx *Tx) error { return provide(tx, `{"n":1}`) })
		update(t, a, func(tx *Tx) error { return provide(tx, `{"n":2}`) })
		if wantInput(t, b, `{"n":2}`); counted.rows > 5 {
			t.Errorf("read %d rows", counted.rows)
		}
	})
}

// unreachable is a database that is down.
type unreachable struct{ conn }

func (unreachable) begin(bool) error { return errors.New("connection refused") }

func TestUpSinceIsTheEndOfTheLastOutage(t *testing.T) {
	db := storetest.SQLite(t)
	synctest.Test(t, func(t *testing.T) {
		s, opened := open(t, db), time.Now()
		wantUpSince := func(want time.Time) func(*Tx) error {
			return func(tx *Tx) error {
				if !tx.UpSince().Equal(want) {
					t.Errorf("up since %v, want %v", tx.UpSince(), want)
				}
				return nil
			}
		}
		time.Sleep(time.Hour)
		update(t, s, wantUpSince(opened))
		up := s.conn
		s.conn = unreachable{up}
		if err := s.Update(t.Context(), nil); !errors.Is(err, ErrUnavailable) {
			t.Errorf("Update returned %v", err)
		}
		time.Sleep(time.Hour)
		s.conn = up
		update(t, s, wantUpSince(time.Now()))
	})
}

func TestTimeWithoutRoomCountsAsAnOutage(t *testing.T) {
	db := storetest.SQLite(t)
	synctest.Test(t, func(t *testing.T) {
		s := started(t, db)
		update(t, s, func(tx *Tx) error { column[int](tx, "PRAGMA max_page_count = 1"); return nil })
		large := `{"text":"` + strings.Repeat("x", 1<<20) + `"}`
		if err := s.Update(t.Context(), func(tx *Tx) error { return provide(tx, large) }); !errors.Is(err, ErrUnavailable) {
			t.Errorf("Update returned %v", err)
		}
		back := time.Now().Add(time.Hour)
		for range 2 {
			time.Sleep(time.Hour)
			update(t, s, func(tx *Tx) error {
				if !tx.UpSince().Equal(back) {
					t.Errorf("up since %v, want %v", tx.UpSince(), back)
				}
				return nil
			})
		}
	})
}

func TestAnyTextFindsWhatItWasGivenTo(t *testing.T) {
	long := ""
	for range 500 {
		long += rand.Text() // it must not compress
	}
	storetest.Each(t, func(t *testing.T, empty func() string) {
		update(t, started(t, empty()), func(tx *Tx) error {
			for i, text := range []string{"a\x00", "a\xff", "a\uFFFD", "a'; --", long + "1", long + "2"} {
				id := fmt.Sprint("wf", i)
				if _, err := tx.Flow(text); !errors.Is(err, ErrNotFound) || tx.Tagged(text, false) != "" {
					t.Errorf("%.20q found something: %v", text, err)
				}
				if _, err := tx.Start(Start{ID: id, Tag: text, Def: oneStep()}); err != nil || tx.Tagged(text, false) != id {
					t.Errorf("%.20q does not find its flow: %v", text, err)
				}
			}
			return nil
		})
	})
}

func TestPruningKnowsEveryTableThatBelongsToAFlow(t *testing.T) {
	update(t, open(t, storetest.SQLite(t)), func(tx *Tx) error {
		got := column[string](tx, `SELECT t.name FROM sqlite_schema t, pragma_table_info(t.name) c
			WHERE t.type = 'table' AND c.name = 'instance' ORDER BY 1`)
		if want := slices.Sorted(slices.Values(instanceTables)); !slices.Equal(got, want) {
			t.Errorf("the tables are %q, but instanceTables has %q", got, want)
		}
		return nil
	})
}

func TestCallersBeyondTheLimitAreRefusedAtOnce(t *testing.T) {
	db := storetest.SQLite(t)
	synctest.Test(t, func(t *testing.T) {
		s, stuck := open(t, db), make(chan struct{})
		view := func() error { return s.View(context.Background(), func(*Tx) error { <-stuck; return nil }) }
		var callers sync.WaitGroup
		for range maxWaiting {
			callers.Go(func() {
				if err := view(); err != nil {
					t.Error(err)
				}
			})
		}
		synctest.Wait()
		if err := view(); !errors.Is(err, ErrBusy) {
			t.Errorf("one more caller got %v", err)
		}
		close(stuck)
		if callers.Wait(); view() != nil {
			t.Error("it stayed overloaded")
		}
	})
}
