package up

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"

	"owenwork/internal/protocol"
	"owenwork/internal/runner/state"
)

var errLocked = errors.New("locked")

// A folder is what `up` keeps of an instance outside the store. It exists from
// the first run until `up` has reported that the instance is over.
type folder string

func folderOf(db, id string) folder { return folder(filepath.Join(db+"-up", id)) }

func (f folder) hubFile() string  { return filepath.Join(string(f), "hub.json") }
func (f folder) stateDir() string { return filepath.Join(string(f), "exec") }
func (f folder) lockFile() string { return filepath.Join(string(f), "lock") }

// stopFile holds the digest of the working tree when `up` last stopped of its own accord.
func (f folder) stopFile() string { return filepath.Join(string(f), "stopped") }

// finishedOnce stands for the digest of an instance that was done, and that a person has reopened.
const finishedOnce = "unknown"

// cutShort reports whether an `up` is running here, or was killed.
func (f folder) cutShort() bool { return exists(string(f)) && !exists(f.stopFile()) }

func (f folder) lock(ctx context.Context) (*flock.Flock, error) {
	if err := os.MkdirAll(string(f), 0o700); err != nil {
		return nil, err
	}
	// An `up` that was killed a moment ago may not have let go yet.
	wait, cancel := context.WithTimeout(ctx, 500*time.Millisecond)
	defer cancel()
	lock := flock.New(f.lockFile())
	_, err := lock.TryLockContext(wait, 5*time.Millisecond)
	if errors.Is(err, context.DeadlineExceeded) {
		return nil, errLocked
	}
	return lock, err
}

// Running reports whether an `up` is serving the instance id of the store at db.
func Running(db, id string) bool {
	// An `up` that starts at this moment waits for the lock.
	lock := flock.New(folderOf(db, id).lockFile(), flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	free, err := lock.TryRLock()
	return err == nil && !free
}

// Working reports whether a command or an agent of the instance is alive, as one may be after its `up` was killed.
func Working(db, id string) bool { return state.Dir(folderOf(db, id).stateDir()).Busy() }

// announce tells the instance's children, old and new, where the hub is.
func (f folder) announce(endpoint protocol.Endpoint) error {
	data, err := json.Marshal(endpoint)
	if err != nil {
		return err
	}
	return renameio.WriteFile(f.hubFile(), data, 0o600, renameio.WithTempDir(string(f)))
}

func (f folder) markStopped(tree string) error {
	return renameio.WriteFile(f.stopFile(), []byte(tree), 0o600, renameio.WithTempDir(string(f)))
}
