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

// fileVersion is a float64, as any number read from JSON is.
const fileVersion float64 = 2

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

// read takes a missing or blank file for an empty one.
func (f file) read() (contents, error) {
	if f.dir == "" {
		return contents{}, errNoHome
	}
	data, err := os.ReadFile(f.path())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return contents{}, fmt.Errorf("cannot read the credentials: %w", err)
	}
	if data = bytes.TrimPrefix(data, []byte("\ufeff")); len(bytes.TrimSpace(data)) == 0 {
		return contents{Version: fileVersion, Hubs: map[string]json.RawMessage{}}, nil
	}
	var c contents
	if err := json.Unmarshal(data, &c); err != nil || c.Hubs == nil {
		// The parser's own message is left out, since it could quote part of a token.
		where := ""
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			where = fmt.Sprintf(" (see line %d)", 1+bytes.Count(data[:max(syntax.Offset-1, 0)], []byte("\n")))
		}
		return c, fmt.Errorf(`%s is not a UTF-8 JSON object with an object "hubs"%s; repair it, or remove it and join again`, f.path(), where)
	}
	return c, nil
}

func (f file) token(_ context.Context, origin string, slot Slot) (string, error) {
	c, err := f.read()
	if err != nil {
		return "", err
	}
	if c.Version != fileVersion {
		return "", ErrAbsent
	}
	return tokenIn(c.slots(origin)[slot])
}

// readToChange refuses a file of another version that has entries, which a write would lose.
func (f file) readToChange() (contents, error) {
	c, err := f.read()
	if err == nil && c.Version != fileVersion && len(c.Hubs) > 0 {
		err = fmt.Errorf(`%s does not have "version": %v, so its tokens would be lost; correct that, or move it away`, f.path(), fileVersion)
	}
	c.Version = fileVersion
	return c, err
}

func (f file) checkWritable(context.Context) error {
	if info, err := os.Lstat(f.path()); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s is a link or a directory, and a token goes only into a plain file; move it away", f.path())
	}
	_, err := f.readToChange()
	return err
}

func (f file) put(_ context.Context, origin string, slot Slot, entry []byte) error {
	c, err := f.readToChange()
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
