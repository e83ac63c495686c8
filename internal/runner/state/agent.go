package state

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
	"golang.org/x/sys/unix"

	"owenwork/internal/protocol"
)

// KindAgent is the Kind of an [Agent].
const KindAgent = "agent"

// An Agent is the record of an order that a proxy has passed to its conductor.
// It holds all that is needed to write the order's agent file again.
type Agent struct {
	protocol.RunRef
	// PID is always 0. owenloop's runner passes over a record without one.
	PID       int             `json:"pid"`
	SpawnedAt protocol.Millis `json:"spawnedAt"`
	Kind      string          `json:"kind"`
	Origin    string          `json:"origin"`
	Owner     string          `json:"owner"`
	// PickupBy is when the hub takes the order back if it has heard nothing.
	PickupBy protocol.Millis `json:"pickupBy"`

	Def    string   `json:"def"`
	Hash   string   `json:"hash"`
	Step   string   `json:"step"`
	Key    string   `json:"key,omitempty"`
	Prompt string   `json:"prompt,omitempty"`
	Owes   []string `json:"owes,omitempty"`
	// Name is that of the order's agent file, if it has one.
	Name string `json:"agent,omitempty"`
}

// A Stage is how far an [Agent]'s order has come, as this machine can see it.
type Stage int

// The stages of an order.
const (
	// Waiting is before anyone has picked it up.
	Waiting Stage = iota
	// Held is while a hold or an exec has it.
	Held
	// Left is after its last hold has ended, with or without a word to the hub.
	Left
	// Gone is when its record is no more.
	Gone
)

// PickUp tells the proxy that passed run to its conductor that this process holds
// it, until it calls leave or dies. If no proxy here did, it does nothing.
//
// It cannot fail: a proxy that is not told only frees the order's place too early.
func (d Dir) PickUp(run string) (leave func()) {
	file, err := os.OpenFile(d.pickupPath(run), os.O_WRONLY, 0)
	if err != nil {
		return func() {}
	}
	// Shared, since an order may have several holds. The mark comes second, so
	// that a marked file which is not locked has been left.
	if flockFile(file, unix.LOCK_SH) == nil {
		_, _ = file.WriteString("\n")
	}
	return func() { _ = file.Close() }
}

// Stage returns the stage of the order that [Dir.SaveAgent] recorded for run.
func (d Dir) Stage(run string) Stage {
	switch info, err := os.Lstat(d.linkPath(run)); {
	case err != nil:
		return Gone
	case !info.Mode().IsRegular(): // an exec has replaced the record with its own
		if slot, err := d.Take(d.SlotOf(run)); err == nil {
			slot.Close()
			return Gone
		}
		return Held
	}
	file, err := os.Open(d.pickupPath(run))
	if err != nil {
		return Waiting
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || info.Size() == 0 {
		return Waiting
	}
	if flockFile(file, unix.LOCK_EX|unix.LOCK_NB) != nil {
		return Held
	}
	return Left
}

// SaveAgent writes a record, in place of any earlier one of its run.
func (d Dir) SaveAgent(a *Agent) error {
	data, err := protocol.Marshal(a)
	if err != nil {
		return err
	}
	if err := renameio.WriteFile(d.linkPath(a.Run), data, 0o600, renameio.WithTempDir(string(d))); err != nil {
		return err
	}
	file, err := os.OpenFile(d.pickupPath(a.Run), os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	return file.Close()
}

// RemoveAgent forgets a run, unless an exec has taken it over.
func (d Dir) RemoveAgent(run string) {
	_ = os.Remove(d.pickupPath(run))
	if link := d.linkPath(run); d.SlotOf(run) == link {
		_ = os.Remove(link)
	}
}

// Agents returns the records that [Dir.SaveAgent] wrote, passing over any that cannot be read.
func (d Dir) Agents() ([]*Agent, error) {
	entries, err := os.ReadDir(string(d))
	var agents []*Agent
	for _, entry := range entries {
		if !entry.Type().IsRegular() || filepath.Ext(entry.Name()) != recordExt {
			continue
		}
		a := new(Agent)
		data, rerr := os.ReadFile(d.join("", entry.Name()))
		if rerr == nil && json.Unmarshal(data, a) == nil && a.Kind == KindAgent {
			agents = append(agents, a)
		} else if !errors.Is(rerr, fs.ErrNotExist) {
			err = errors.Join(err, rerr)
		}
	}
	return agents, err
}

func (d Dir) pickupPath(run string) string { return d.join(filesDir, fileName(run)+pickupExt) }
