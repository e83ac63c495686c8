package main

import (
	"context"
	"crypto/rand"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/jackc/pgx/v5"
)

const postgresVariable = "OWENWORK_TEST_POSTGRES"

// A database is empty, and is for one measurement.
type database struct {
	// name is a path or a URL. With a URL, schema is the one that it searches.
	name, schema string
	drop         func()
}

func (l *lab) sqlite() database {
	dir := must(os.MkdirTemp(l.root, "store-"))
	return database{name: filepath.Join(dir, "hub.db"), drop: func() { check(os.RemoveAll(dir)) }}
}

func postgres() database {
	ctx, schema := context.Background(), "bench_"+strings.ToLower(rand.Text())
	admin := must(pgx.Connect(ctx, os.Getenv(postgresVariable)))
	var durable bool
	check(admin.QueryRow(ctx, `SELECT current_setting('fsync') = 'on' AND current_setting('synchronous_commit') <> 'off'`).Scan(&durable))
	if !durable {
		panic("the server at " + postgresVariable + " must have fsync and synchronous_commit on")
	}
	must(admin.Exec(ctx, "CREATE SCHEMA "+schema))
	u := must(url.Parse(os.Getenv(postgresVariable)))
	query := u.Query()
	query.Set("search_path", schema)
	u.RawQuery = query.Encode()
	return database{name: u.String(), schema: schema, drop: func() {
		must(admin.Exec(ctx, "DROP SCHEMA "+schema+" CASCADE"))
		check(admin.Close(ctx))
	}}
}
