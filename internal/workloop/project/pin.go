package project

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
)

// PinsFile records where each installed skill came from and what it held.
const PinsFile = "remote-skills.lock"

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

// pinsFile keeps each pin as it was written, with any keys that we do not know.
type pinsFile struct {
	SchemaVersion int                        `json:"schema_version"`
	Skills        map[string]json.RawMessage `json:"skills"`
}

// Pins returns the pins by their skills' directories. Each names only files of its own skill.
func (p *Project) Pins() (map[string]Pin, error) {
	file, _, err := p.readPins()
	if err != nil {
		return nil, err
	}
	pins := map[string]Pin{}
	for dir, text := range file.Skills {
		var pin Pin
		if err := cmp.Or(CheckName("skill directory", dir), json.Unmarshal(text, &pin)); err != nil {
			return nil, Errorf(PinsFile, "%w", err)
		}
		for name := range pin.Files {
			if CheckPath(name) != nil || !strings.HasPrefix(name, "skills/"+dir+"/") {
				return nil, Errorf(PinsFile, "%q is not a file of skill %s; remove that entry", name, dir)
			}
		}
		pins[dir] = pin
	}
	return pins, nil
}

// SetPin records the pin of the skill in dir, or with nil removes it. The caller holds [AssetsLock].
func (p *Project) SetPin(dir string, pin *Pin) error {
	file, _, err := p.readPins()
	if err != nil {
		return err
	}
	if pin == nil {
		delete(file.Skills, dir)
	} else if file.Skills[dir], err = json.Marshal(pin); err != nil {
		return err
	}
	return p.writePins(file)
}

// PinsMerged reports whether a merge has left remote-skills.lock in a form that only we can read.
func (p *Project) PinsMerged() bool {
	_, merged, _ := p.readPins()
	return merged
}

// TidyPins makes remote-skills.lock JSON again after a merge. The caller holds [AssetsLock].
func (p *Project) TidyPins() error {
	file, _, err := p.readPins()
	if err != nil {
		return err
	}
	return p.writePins(file)
}

// Each pin is written on a line of its own, after this indent. Git's union of two
// such files has the wrong commas, but every pin in it is whole.
const pinIndent = "    "

func (p *Project) readPins() (file pinsFile, merged bool, err error) {
	err = p.ReadJSON(PinsFile, &file)
	if file.Skills == nil {
		file.Skills = map[string]json.RawMessage{}
	}
	if errors.Is(err, fs.ErrNotExist) {
		return file, false, nil
	}
	if _, invalid := errors.AsType[*json.SyntaxError](err); !invalid {
		return file, false, err
	}
	text, _ := p.ReadText(PinsFile)
	for line := range strings.Lines(string(text)) {
		member := "{" + strings.TrimRight(line, ",\n") + "}"
		if strings.HasPrefix(line, "<<<<<<<") || strings.HasPrefix(line, pinIndent) && json.Unmarshal([]byte(member), &file.Skills) != nil {
			return file, false, err
		}
	}
	if len(file.Skills) == 0 {
		return file, false, err
	}
	return file, true, nil
}

func (p *Project) writePins(file pinsFile) error {
	file.SchemaVersion = SchemaVersion
	data, err := p.encodeOver(PinsFile, file)
	if err != nil {
		return err
	}
	// Whatever is indented further than a pin, or closes one, joins the line above.
	for _, deeper := range []string{"\n" + pinIndent + pinIndent, "\n" + pinIndent + "  "} {
		data = bytes.ReplaceAll(data, []byte(deeper), nil)
	}
	return p.WriteFile(PinsFile, bytes.ReplaceAll(data, []byte("\n"+pinIndent+"}"), []byte("}")))
}

// CheckPin returns an error if the skill in dir is pinned and differs from what
// was installed. An added file counts, because an agent would read it too.
func (p *Project) CheckPin(dir string) error {
	pins, err := p.Pins()
	if err != nil {
		return err
	}
	pin, pinned := pins[dir]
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
