package credentials

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
)

const fileVersion = 2

// file keeps the entries in credentials.json.
type file struct{ dir string }

// contents leaves each hub's slots raw, so that a write keeps what it does not understand.
type contents struct {
	Version any                        `json:"version"`
	Hubs    map[string]json.RawMessage `json:"hubs"`
}

func (c contents) slots(origin string) map[Slot]json.RawMessage {
	var slots map[Slot]json.RawMessage
	if json.Unmarshal(c.Hubs[origin], &slots) != nil || slots == nil {
		return map[Slot]json.RawMessage{}
	}
	return slots
}

func (f file) String() string { return f.path() }

func (f file) path() string { return filepath.Join(f.dir, "credentials.json") }

// read takes a missing file, or one of another version, for an empty one.
func (f file) read() (contents, error) {
	empty := contents{Version: fileVersion, Hubs: map[string]json.RawMessage{}}
	if f.dir == "" {
		return empty, errNoHome
	}
	data, err := os.ReadFile(f.path())
	if errors.Is(err, fs.ErrNotExist) {
		return empty, nil
	} else if err != nil {
		return empty, fmt.Errorf("cannot read the credentials: %w", err)
	}
	var c contents
	// The parser's own message is left out, since it could quote part of a token.
	if json.Unmarshal(bytes.TrimPrefix(data, []byte("\ufeff")), &c) != nil || c.Hubs == nil {
		return empty, fmt.Errorf(`%s is not a UTF-8 JSON object with an object "hubs"; repair it, or remove it and join again`, f.path())
	}
	if c.Version != float64(fileVersion) {
		return empty, nil
	}
	return c, nil
}

func (f file) token(_ context.Context, origin string, slot Slot) (string, error) {
	c, err := f.read()
	if err != nil {
		return "", err
	}
	return tokenIn(c.slots(origin)[slot])
}

func (f file) checkWritable(context.Context) error {
	if info, err := os.Lstat(f.path()); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s is a link or a directory, and a token goes only into a plain file; move it away", f.path())
	}
	_, err := f.read()
	return err
}

func (f file) put(_ context.Context, origin string, slot Slot, entry []byte) error {
	c, err := f.read()
	if err != nil {
		return err
	}
	slots := c.slots(origin)
	slots[slot] = entry
	if c.Hubs[origin], err = json.Marshal(slots); err != nil {
		return err
	}
	data, err := json.MarshalIndent(c, "", "  ")
	if err != nil {
		return err
	}
	// Not renameio.WriteFile, which would keep the mode of a file that others can read.
	pending, err := renameio.NewPendingFile(f.path(), renameio.WithTempDir(f.dir), renameio.WithStaticPermissions(0o600))
	if err != nil {
		return err
	}
	defer func() { _ = pending.Cleanup() }()
	if _, err := pending.Write(append(data, '\n')); err != nil {
		return err
	}
	return pending.CloseAtomicallyReplace()
}
