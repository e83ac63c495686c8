// Package storetest gives tests an empty database of each kind.
package storetest

import (
	"context"
	"crypto/rand"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
)

// Variable names the URL of a PostgreSQL database in which tests may make schemas.
const Variable = "OWENWORK_TEST_POSTGRES"

// Each runs fn as a subtest for each kind of store. Each call of empty gives it a new database.
func Each(t *testing.T, fn func(t *testing.T, empty func() string)) {
	t.Helper()
	t.Run("sqlite", func(t *testing.T) { fn(t, func() string { return SQLite(t) }) })
	t.Run("postgres", func(t *testing.T) {
		server(t)
		fn(t, func() string { return Postgres(t) })
	})
}

// SQLite returns a path for a database.
func SQLite(t testing.TB) string { return filepath.Join(t.TempDir(), "hub.db") }

// Postgres returns the URL of a new schema, which is dropped after the test.
// Its connections have the schema's name as their application_name.
func Postgres(t testing.TB) string {
	t.Helper()
	u := server(t)
	admin, schema := u.String(), "test_"+strings.ToLower(rand.Text())
	exec(t, admin, "CREATE SCHEMA "+schema)
	t.Cleanup(func() { exec(t, admin, "DROP SCHEMA "+schema+" CASCADE") })
	query := u.Query()
	query.Set("search_path", schema)
	query.Set("application_name", schema)
	u.RawQuery = query.Encode()
	return u.String()
}

func server(t testing.TB) *url.URL {
	t.Helper()
	if os.Getenv(Variable) == "" {
		if os.Getenv("CI") != "" {
			t.Fatal(Variable + " is not set")
		}
		t.Skip("set " + Variable + " to test on PostgreSQL")
	}
	u, err := url.Parse(os.Getenv(Variable))
	if err != nil {
		t.Fatal(err)
	}
	return u
}

// Disconnect has the server end every connection that was made with a URL from [Postgres].
func Disconnect(t testing.TB, db string) {
	t.Helper()
	exec(t, db, `SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity
		WHERE application_name = current_setting('application_name') AND pid <> pg_backend_pid()`)
}

func exec(t testing.TB, db, sql string) {
	t.Helper()
	ctx := context.Background()
	conn, err := pgx.Connect(ctx, db)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close(ctx)
	if _, err := conn.Exec(ctx, sql); err != nil {
		t.Fatal(err)
	}
}
