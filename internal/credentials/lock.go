package credentials

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"syscall"
	"time"
)

// A lockOwner is what a lock file says. The lock is a file's existence, not
// flock(2), because it has to exclude owenloop's writers too.
type lockOwner struct {
	PID       int    `json:"pid"`
	StartedAt int64  `json:"startedAt"`
	Token     string `json:"token"`
	Host      string `json:"host"`
}

// lock waits until it has made the file at path.
func lock(ctx context.Context, path string) (unlock func(), err error) {
	host, _ := os.Hostname()
	var token [16]byte
	rand.Read(token[:])
	ours, err := json.Marshal(lockOwner{os.Getpid(), time.Now().UnixMilli(), hex.EncodeToString(token[:]), host})
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, millis("OWENLOOP_CRED_LOCK_WAIT_MS", 45*time.Second),
		fmt.Errorf("another program holds %s; remove that file if nothing is storing a credential", path))
	defer cancel()
	for {
		switch err := create(path, ours); {
		case err == nil:
			return func() { removeIfStill(path, ours) }, nil
		case !errors.Is(err, fs.ErrExist):
			return nil, fmt.Errorf("cannot lock the credentials: %w", err)
		}
		if theirs, _ := os.ReadFile(path); stale(path, theirs, host) && removeIfStill(path, theirs) {
			continue
		}
		select {
		case <-time.After(millis("OWENLOOP_CRED_LOCK_POLL_MS", 100*time.Millisecond)):
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

func create(path string, data []byte) error {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = f.Write(data)
	if err = errors.Join(err, f.Close()); err != nil {
		_ = os.Remove(path)
	}
	return err
}

// stale reports whether the lock at path, which holds data, was left behind.
func stale(path string, data []byte, host string) bool {
	var owner lockOwner
	_ = json.Unmarshal(data, &owner) // its owner may not have written it yet
	switch {
	case owner.Host != "" && owner.Host != host:
		return false
	case owner.PID > 0:
		return errors.Is(syscall.Kill(owner.PID, 0), syscall.ESRCH)
	}
	info, err := os.Stat(path)
	return err == nil && time.Since(info.ModTime()) > millis("OWENLOOP_CRED_LOCK_STALE_MS", 30*time.Second)
}

// removeIfStill removes a lock unless someone else has taken it meanwhile.
func removeIfStill(path string, data []byte) bool {
	now, _ := os.ReadFile(path)
	return bytes.Equal(now, data) && os.Remove(path) == nil
}
