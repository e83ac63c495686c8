package store

import (
	"context"
	"database/sql"
	"embed"
	"fmt"

	"github.com/pressly/goose/v3"
)

//go:embed migrations/*.sql
var migrations embed.FS

// migrate brings db up to date, with each migration as translate gives it. The caller holds a lock.
func migrate(ctx context.Context, kind goose.Dialect, db *sql.DB, translate func(string) string) error {
	files, err := migrations.ReadDir("migrations")
	if err != nil {
		return err
	}
	steps := make([]*goose.Migration, len(files))
	for i, file := range files {
		steps[i] = goose.NewGoMigration(int64(i+1), &goose.GoFunc{RunTx: func(ctx context.Context, tx *sql.Tx) error {
			text, err := migrations.ReadFile("migrations/" + file.Name())
			if err == nil {
				_, err = tx.ExecContext(ctx, translate(string(text)))
			}
			return err
		}}, nil)
	}
	provider, err := goose.NewProvider(kind, db, nil, goose.WithGoMigrations(steps...))
	if err != nil {
		return err
	}
	current, latest, err := provider.GetVersions(ctx)
	switch {
	case err != nil:
		return err
	case current > latest:
		return fmt.Errorf("it has format %d and this owenwork knows only up to %d; upgrade owenwork", current, latest)
	case current < latest:
		_, err = provider.Up(ctx)
	}
	return err
}
