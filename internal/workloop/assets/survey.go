package assets

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"owenwork/internal/workloop/project"
)

// A State is how an asset compares with the lock and the bundle.
type State int

// The states of an asset.
const (
	Current  State = iota // as it was written, and there is nothing newer
	Missing               // not there
	Modified              // edited since it was written
	Outdated              // as it was written, but the bundle has changed
	Retired               // as it was written, but no longer bundled
	Unlisted              // someone's own file, under a bundled name
)

// An Asset is a file that is bundled, or that the lock lists.
type Asset struct {
	Name  string
	State State
	// NotExecutable is set for a script that has lost its execute bit.
	NotExecutable bool

	locked    project.Digest // empty if the lock does not list it
	inherited bool
}

// Locked reports whether the lock lists the asset.
func (a Asset) Locked() bool { return a.locked != "" }

// Bundled reports whether this program has the asset to write.
func (a Asset) Bundled() bool { return bundle()[a.Name] != nil }

// Survey returns the project's assets in name order. If the lock is unreadable
// it lists nothing; [CheckLock] says why.
func Survey(p *project.Project) ([]Asset, error) {
	l, _ := readLock(p)
	return survey(p, l)
}

// CheckLock returns an error if assets.lock cannot be read.
func CheckLock(p *project.Project) error {
	if _, err := readLock(p); err != nil {
		return fmt.Errorf("%w; restore it from git, or let `owenwork doctor --fix` write a new one", err)
	}
	return nil
}

func survey(p *project.Project, l *lock) ([]Asset, error) {
	names := slices.AppendSeq(bundle().names(), maps.Keys(l.Files))
	slices.Sort(names)
	var all []Asset
	for _, name := range slices.Compact(names) {
		a := Asset{Name: name, locked: l.Files[name], inherited: slices.Contains(l.Inherited, name)}
		if err := a.inspect(p); err != nil {
			return nil, err
		}
		all = append(all, a)
	}
	return all, nil
}

func (a *Asset) inspect(p *project.Project) error {
	data, err := p.ReadFile(a.Name)
	if errors.Is(err, fs.ErrNotExist) {
		a.State = Missing
		return nil
	}
	if err != nil {
		return err
	}
	want, bundled := bundle()[a.Name]
	switch unedited := a.locked.Matches(data); {
	case unedited && a.inherited:
		a.State = Current
	case bundled && project.DigestOf(want).Matches(data):
		a.State, a.inherited = Current, false
	case !a.Locked():
		a.State = Unlisted
	case !unedited:
		a.State = Modified
	case bundled:
		a.State = Outdated
	default:
		a.State = Retired
	}
	if strings.Contains(a.Name, "/scripts/") && bytes.HasPrefix(data, []byte("#!")) {
		info, err := p.Stat(a.Name)
		if err != nil {
			return err
		}
		a.NotExecutable = info.Mode()&0o100 == 0
	}
	return nil
}
