package store

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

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

// started returns the path of a database that holds the flow "wf", which has the input "in".
func started(t *testing.T) (string, *Store) {
	path := filepath.Join(t.TempDir(), "a b+c?d#e%20.db")
	s := open(t, path)
	def, err := workflow.Parse("w.yaml", []byte("{name: w, inputs: [{name: in}], steps: [{name: s, consumes: [in], produces: [out]}]}"))
	if err != nil {
		t.Fatal(err)
	}
	update(t, s, func(tx *Tx) error {
		tx.Keep(def)
		_, err := tx.Start(Start{ID: "wf", Def: def})
		return err
	})
	return path, s
}

func provide(tx *Tx, value string) error {
	f, err := tx.Flow("wf")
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
	path, s := started(t)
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
	path, a := started(t)
	b := open(t, path)
	for i, writer := range []*Store{a, b, b, a} {
		value := `{"n":` + strings.Repeat("1", i+1) + `}`
		update(t, writer, func(tx *Tx) error { return provide(tx, value) })
		wantInput(t, a, value)
		wantInput(t, b, value)
	}
}

func TestAFailedTransactionLeavesNothingEvenInTheCache(t *testing.T) {
	_, s := started(t)
	update(t, s, func(tx *Tx) error { return provide(tx, `{"kept":true}`) })

	var heard error
	err := s.Update(t.Context(), func(tx *Tx) error {
		tx.After(func(err error) { heard = err })
		return errors.Join(provide(tx, `{"kept":false}`), func() error { panic("a bug") }())
	})
	wantInput(t, s, `{"kept":true}`)
	if err == nil || heard == nil {
		t.Errorf("after a panic, Update returned %v and After heard %v", err, heard)
	}

	update(t, s, func(tx *Tx) error { column[int](tx, "PRAGMA max_page_count = 1"); return nil })
	large := `{"text":"` + strings.Repeat("x", 1<<20) + `"}`
	if err := s.Update(t.Context(), func(tx *Tx) error { return provide(tx, large) }); !errors.Is(err, ErrUnavailable) {
		t.Errorf("on a full disk, Update returned %v", err)
	}
	wantInput(t, s, `{"kept":true}`)

	update(t, s, func(tx *Tx) error { column[int](tx, "PRAGMA max_page_count = 100000"); return provide(tx, large) })
	wantInput(t, s, large)
}

func TestWhatIsNotOurDatabaseIsRefusedAndLeftAlone(t *testing.T) {
	newer, s := started(t)
	update(t, s, func(tx *Tx) error {
		tx.exec(`INSERT INTO goose_db_version (version_id, is_applied) VALUES (999, true)`)
		return nil
	})
	text := filepath.Join(t.TempDir(), "notes.txt")
	if err := os.WriteFile(text, []byte("some notes that matter"), 0o644); err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]string{newer: "upgrade owenwork", text: "not a database"} {
		if _, err := Open(t.Context(), Config{DB: path}); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), path) {
			t.Errorf("got %v, want the path and %q", err, want)
		}
	}
	if data, _ := os.ReadFile(text); string(data) != "some notes that matter" {
		t.Errorf("the file now holds %q", data)
	}
}
