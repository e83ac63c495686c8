package store

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"owenwork/internal/hub/store/storetest"
	"owenwork/internal/workflow"
)

func open(t *testing.T, path string) *Store {
	t.Helper()
	s, err := Open(t.Context(), Config{DB: path})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { s.Close() })
	return s
}

func update(t *testing.T, s *Store, fn func(*Tx) error) {
	t.Helper()
	if err := s.Update(t.Context(), fn); err != nil {
		t.Fatal(err)
	}
}

var oneStep = sync.OnceValue(func() *workflow.Def {
	def, err := workflow.Parse("w.yaml", []byte("{name: w, inputs: [{name: in}], steps: [{name: s, consumes: [in], produces: [out]}]}"))
	if err != nil {
		panic(err)
	}
	return def
})

// start starts a flow that has the input "in" and the step "s".
func start(tx *Tx, id string) error {
	tx.Keep(oneStep())
	_, err := tx.Start(Start{ID: id, Def: oneStep()})
	return err
}

// started opens a new database, and starts the flow "wf" in it.
func started(t *testing.T, db string) *Store {
	s := open(t, db)
	update(t, s, func(tx *Tx) error { return start(tx, "wf") })
	return s
}

func provide(tx *Tx, value string) error { return provideTo(tx, "wf", value) }

func provideTo(tx *Tx, id, value string) error {
	f, err := tx.Flow(id)
	if err != nil {
		return err
	}
	return f.Provide("in", []byte(value), tx.Now)
}

func wantInput(t *testing.T, s *Store, want string) {
	t.Helper()
	var got string
	err := s.View(t.Context(), func(tx *Tx) error {
		f, err := tx.Flow("wf")
		if err == nil {
			got = string(f.Artifact("in").Value)
		}
		return err
	})
	if err != nil || got != want {
		t.Fatalf("the input is %s (%v), want %s", got, err, want)
	}
}

func TestCommitsAreSyncedAndFilesArePrivate(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a b+c?d#e%20.db")
	s := started(t, path)
	update(t, s, func(tx *Tx) error {
		if mode, sync := column[string](tx, "PRAGMA journal_mode"), column[int](tx, "PRAGMA synchronous"); mode[0] != "wal" || sync[0] != 2 {
			t.Errorf("journal_mode %v, synchronous %v; want wal and 2, which is FULL", mode, sync)
		}
		return nil
	})
	for _, suffix := range []string{"", "-wal"} {
		if info, err := os.Stat(path + suffix); err != nil {
			t.Error(err)
		} else if info.Mode().Perm() != 0o600 {
			t.Errorf("%s has mode %v", info.Name(), info.Mode())
		}
	}
}

func TestACachedFlowIsCheckedByRevision(t *testing.T) {
	storetest.Each(t, func(t *testing.T, empty func() string) {
		db := empty()
		a, b := started(t, db), open(t, db)
		for i, writer := range []*Store{a, b, b, a} {
			value := `{"n":` + strings.Repeat("1", i+1) + `}`
			update(t, writer, func(tx *Tx) error { return provide(tx, value) })
			wantInput(t, a, value)
			wantInput(t, b, value)
		}
	})
}

func TestAFailedTransactionLeavesNothingEvenInTheCache(t *testing.T) {
	storetest.Each(t, func(t *testing.T, empty func() string) {
		s := started(t, empty())
		update(t, s, func(tx *Tx) error { return provide(tx, `{"kept":true}`) })
		for name, fail := range map[string]func(*Tx){
			"a panic":         func(*Tx) { panic("a bug") },
			"a duplicate key": func(tx *Tx) { tx.exec(`INSERT INTO definitions SELECT * FROM definitions`) },
		} {
			heard := make(chan error, 1)
			err := s.Update(t.Context(), func(tx *Tx) error {
				tx.After(func(err error) { heard <- err })
				defer fail(tx)
				return provide(tx, `{"kept":false}`)
			})
			if wantInput(t, s, `{"kept":true}`); err == nil || <-heard == nil {
				t.Errorf("after %s, Update returned %v or After heard nothing of it", name, err)
			}
		}
	})
}

func TestAFullDatabaseLosesNothingAndWorksAgainWhenThereIsRoom(t *testing.T) {
	s := started(t, storetest.SQLite(t))
	update(t, s, func(tx *Tx) error { return provide(tx, `{"kept":true}`) })
	update(t, s, func(tx *Tx) error { column[int](tx, "PRAGMA max_page_count = 1"); return nil })
	large := `{"text":"` + strings.Repeat("x", 1<<20) + `"}`
	if err := s.Update(t.Context(), func(tx *Tx) error { return provide(tx, large) }); !errors.Is(err, ErrUnavailable) {
		t.Errorf("on a full disk, Update returned %v", err)
	}
	wantInput(t, s, `{"kept":true}`)

	update(t, s, func(tx *Tx) error { column[int](tx, "PRAGMA max_page_count = 100000"); return provide(tx, large) })
	wantInput(t, s, large)
}

func TestANewerDatabaseIsRefused(t *testing.T) {
	storetest.Each(t, func(t *testing.T, empty func() string) {
		db := empty()
		update(t, open(t, db), func(tx *Tx) error {
			tx.exec(`INSERT INTO goose_db_version (version_id, is_applied) VALUES (999, true)`)
			return nil
		})
		wantRefused(t, db, "upgrade owenwork")
	})
}

func wantRefused(t *testing.T, db, want string) {
	t.Helper()
	if _, err := Open(t.Context(), Config{DB: db}); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), Name(db)) {
		t.Errorf("got %v, want the database's name and %q", err, want)
	}
}

func TestWhatIsNotOurDatabaseIsRefusedAndLeftAlone(t *testing.T) {
	text := filepath.Join(t.TempDir(), "notes.txt")
	if err := os.WriteFile(text, []byte("some notes that matter"), 0o644); err != nil {
		t.Fatal(err)
	}
	wantRefused(t, text, "not a database")
	if data, _ := os.ReadFile(text); string(data) != "some notes that matter" {
		t.Errorf("the file now holds %q", data)
	}
}
