package project

import (
	"errors"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
)

// PinsFile records where each installed skill came from and what it held.
const PinsFile = "remote-skills.lock"

// Pins is remote-skills.lock.
type Pins struct {
	SchemaVersion int            `json:"schema_version"`
	Skills        map[string]Pin `json:"skills"` // by directory
}

// A Pin ties an installed skill to a commit.
type Pin struct {
	Name        string            `json:"name"`
	Source      string            `json:"source"`
	Path        string            `json:"path,omitempty"`
	Ref         string            `json:"ref,omitempty"`
	SHA         string            `json:"sha"`
	InstalledAt string            `json:"installed_at"`
	Files       map[string]Digest `json:"files"`
}

// Pins reads remote-skills.lock, which may be absent. Each pin names only files of its own skill.
func (p *Project) Pins() (*Pins, error) {
	pins := &Pins{SchemaVersion: SchemaVersion}
	if err := p.ReadJSON(PinsFile, pins); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	if pins.Skills == nil {
		pins.Skills = map[string]Pin{}
	}
	for dir, pin := range pins.Skills {
		if err := CheckName("skill directory", dir); err != nil {
			return nil, Errorf(PinsFile, "%w", err)
		}
		for name := range pin.Files {
			if CheckPath(name) != nil || !strings.HasPrefix(name, "skills/"+dir+"/") {
				return nil, Errorf(PinsFile, "%q is not a file of skill %s; remove that line", name, dir)
			}
		}
	}
	return pins, nil
}

// CheckPin returns an error if the skill in dir is pinned and differs from what
// was installed. An added file counts, because an agent would read it too.
func (p *Project) CheckPin(dir string) error {
	pins, err := p.Pins()
	if err != nil {
		return err
	}
	pin, pinned := pins.Skills[dir]
	if !pinned {
		return nil
	}
	drift := func(name, what string) error {
		return Errorf(name, "%s since %s was pinned to %.12s; undo that, or pin it again with `owenwork skills install --force`", what, dir, pin.SHA)
	}
	for _, name := range slices.Sorted(maps.Keys(pin.Files)) {
		switch data, err := p.ReadFile(name); {
		case errors.Is(err, fs.ErrNotExist):
			return drift(name, "removed")
		case err != nil:
			return err
		case !pin.Files[name].Matches(data):
			return drift(name, "changed")
		}
	}
	names, err := p.Files("skills/" + dir)
	for _, name := range names {
		if pin.Files[name] == "" && !isLitter(name) {
			return drift(name, "added")
		}
	}
	return err
}

// isLitter reports whether a file is one that a desktop or an interpreter drops unasked.
func isLitter(name string) bool {
	return path.Base(name) == ".DS_Store" || path.Base(path.Dir(name)) == "__pycache__"
}
