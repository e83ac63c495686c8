package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
	"github.com/ncruces/go-sqlite3/driver"
)

// Backup copies the SQLite database at path, as it is at one moment, to a new file. Hubs can go on
// writing. It does not migrate the database, so it is safe before an upgrade. The copy appears whole or not at all.
func Backup(ctx context.Context, path, to string) error {
	if _, err := os.Lstat(to); err == nil {
		return fmt.Errorf("%s is there already; name a new file", to)
	} else if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	db, err := driver.Open(sqliteURI(path, url.Values{"mode": {"rw"}}))
	if err != nil {
		return err
	}
	defer db.Close()
	dir, err := os.Open(filepath.Dir(to))
	if err != nil {
		return err
	}
	defer dir.Close()
	temp, err := filepath.Abs(dir.Name())
	if err != nil {
		return err
	}
	file, err := renameio.NewPendingFile(to, renameio.WithTempDir(temp), renameio.WithPermissions(0o600))
	if err != nil {
		return err
	}
	defer file.Cleanup() //nolint:errcheck // the failure that leaves it is the one to report
	if _, err := db.ExecContext(ctx, `VACUUM INTO $1`, file.Name()); err != nil {
		return fmt.Errorf("cannot copy %s to %s: %w", path, to, err)
	}
	if err := file.CloseAtomicallyReplace(); err != nil {
		return err
	}
	return dir.Sync()
}
