package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/pflag"

	"owenwork/internal/hub/store"
)

const (
	localDir = ".owenwork"
	localDB  = localDir + "/hub.db"
)

func addDBFlag(flags *pflag.FlagSet, db *string) {
	flags.StringVar(db, "db", "", "the hub's database: a SQLite `PATH`, or a postgres:// URL (default $OWENWORK_DB, else "+localDB+")")
}

// chosenDB returns the store that --db or OWENWORK_DB names, or "", and the --db that a suggested command needs.
func chosenDB(flag string) (db, again string) {
	if flag != "" {
		return flag, store.Name(flag)
	}
	return os.Getenv("OWENWORK_DB"), ""
}

// nearestDB returns the local store of the working directory or the closest one above it, or "".
func nearestDB() (string, error) {
	dir, err := workingDir()
	if err != nil {
		return "", err
	}
	for {
		db := filepath.Join(dir, localDB)
		if _, err := os.Stat(db); err == nil {
			return db, nil
		}
		if dir == filepath.Dir(dir) {
			return "", nil
		}
		dir = filepath.Dir(dir)
	}
}

// storeHere returns the store that is named, else the nearest, else "". It is for the commands that a served hub cannot do.
func storeHere(flag string) (string, error) {
	if db, _ := chosenDB(flag); db != "" {
		return db, nil
	}
	return nearestDB()
}

// prepareDB makes the folder for a store and returns the store's real path, or its URL.
// With no store named it is the working directory's, in a folder that git ignores.
func prepareDB(db string) (string, error) {
	if store.IsURL(db) {
		if err := store.CheckURL(db); err != nil {
			return "", usagef("--db: %w", err)
		}
		return db, nil
	}
	local := db == ""
	if local {
		db = localDB
	}
	dir := filepath.Dir(db)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", fmt.Errorf("cannot make a folder for the hub's database: %w; name another place with --db", err)
	}
	ignore := filepath.Join(dir, ".gitignore")
	if info, err := os.Stat(ignore); local && (errors.Is(err, fs.ErrNotExist) || err == nil && info.Size() == 0) {
		if err := os.WriteFile(ignore, []byte("*\n"), 0o600); err != nil {
			return "", err
		}
	}
	dir, err := realPath(dir)
	return filepath.Join(dir, filepath.Base(db)), err
}

func workingDir() (string, error) { return realPath(".") }

func realPath(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(path)
}
