// Package state keeps the runner's orders on disk, so that they outlive any one process.
//
//	slots/ID           the record of one exec process, which keeps it locked for as long as it lives
//	RUN.json           a link to the slot that has the run; making it is what reserves the run;
//	                   or, for an order that a conductor has, its record as a plain file
//	files/             each slot's packet and spare link, each run's output, and the file that a run's holds lock
//	logs/RUN.log       what went wrong with a run, if anything did
//	owners/ID          locked by each live proxy
//
// A slot and its packet serve one order after another, because overwriting a
// file costs a fraction of what creating, syncing and removing one does.
package state

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

const (
	slotsDir  = "slots"
	filesDir  = "files"
	logsDir   = "logs"
	ownersDir = "owners"

	recordExt = ".json"
	packetExt = ".packet.json"
	spareExt  = ".link"
	outputExt = ".output"
	pickupExt = ".pickup"
)

// A Dir is the absolute path of a state directory. Any number of processes may share one.
type Dir string

// Open creates what is missing of the state directory at path.
func Open(path string) (Dir, error) {
	const remedy = "name one with OWENWORK_STATE_DIR or the stateDir setting"
	if path == "" {
		return "", errors.New("there is no HOME to keep a state directory in; " + remedy)
	}
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	for _, sub := range []string{slotsDir, filesDir, logsDir, ownersDir} {
		if err := os.MkdirAll(filepath.Join(path, sub), 0o700); err != nil {
			return "", fmt.Errorf("the state directory is not usable: %w; %s", err, remedy)
		}
	}
	return Dir(path), nil
}

// OutputPath is the file in which a run's command may leave a value.
func (d Dir) OutputPath(run string) string { return d.join(filesDir, fileName(run)+outputExt) }

func (d Dir) linkPath(run string) string { return d.join("", fileName(run)+recordExt) }

func (d Dir) join(sub, name string) string { return filepath.Join(string(d), sub, name) }

// fileName makes a run's id, which a hub chose, safe to put before an extension.
func fileName(run string) string {
	return strings.Map(func(r rune) rune {
		if r == '.' || r == '-' || '0' <= r && r <= '9' || 'A' <= r && r <= 'Z' || 'a' <= r && r <= 'z' {
			return r
		}
		return '_'
	}, run)
}

// SlotOf returns the path of the slot that has reserved run. If the run's record
// is a plain file, as owenloop's runner writes it, that file is the slot.
func (d Dir) SlotOf(run string) string {
	link := d.linkPath(run)
	if target, err := os.Readlink(link); err == nil {
		return d.join(slotsDir, filepath.Base(target))
	}
	return link
}

// Slots returns the path of every slot, and removes what belongs to none.
func (d Dir) Slots() ([]string, error) {
	top, err := os.ReadDir(string(d))
	if err != nil {
		return nil, err
	}
	var paths []string
	for _, entry := range top {
		switch path := d.join("", entry.Name()); {
		case filepath.Ext(path) != recordExt:
		case entry.Type().IsRegular():
			paths = append(paths, path)
		case missing(path):
			_ = os.Remove(path)
		}
	}
	files, _ := os.ReadDir(d.join(filesDir, ""))
	for _, entry := range files {
		owner := d.linkPath(strings.TrimSuffix(entry.Name(), filepath.Ext(entry.Name())))
		if slot, _, _ := strings.Cut(entry.Name(), "."); entry.Name() == slot+packetExt || entry.Name() == slot+spareExt {
			owner = d.join(slotsDir, slot)
		}
		if missing(owner) {
			_ = os.RemoveAll(d.join(filesDir, entry.Name()))
		}
	}
	// The links are not enough: a power cut may keep a synced slot and lose its link.
	slots, err := os.ReadDir(d.join(slotsDir, ""))
	for _, entry := range slots {
		paths = append(paths, d.join(slotsDir, entry.Name()))
	}
	return paths, err
}

func missing(path string) bool {
	_, err := os.Stat(path)
	return errors.Is(err, fs.ErrNotExist)
}
