// Package skills lists a project's skills, and installs others from git at a pinned commit.
package skills

import (
	"maps"
	"slices"
	"strings"

	"owenwork/internal/workloop/assets"
	"owenwork/internal/workloop/project"
)

// A Status says where a skill came from and whether it is as it came.
type Status string

// The statuses of a skill.
const (
	Current    Status = "current"    // bundled, and as it was written
	Outdated   Status = "outdated"   // bundled, and this program has a newer one
	Modified   Status = "modified"   // bundled or installed, and edited since
	Incomplete Status = "incomplete" // bundled, and a file is missing
	Local      Status = "project"    // the project's own
	Remote     Status = "remote"     // installed, and as it was pinned
	Invalid    Status = "invalid"    // its manifest cannot be read
)

// An Entry describes one skill.
type Entry struct {
	Dir        string `json:"dir"`
	Name       string `json:"name,omitempty"`
	Version    string `json:"version,omitempty"`
	Enabled    bool   `json:"enabled"`
	Status     Status `json:"status"`
	Compatible bool   `json:"compatible"`
	Source     string `json:"source,omitempty"`
	SHA        string `json:"sha,omitempty"`
}

// List describes every skill that is there, or that a lock says should be, in order of directory.
func List(p *project.Project) ([]Entry, error) {
	config, err := p.Config()
	if err != nil {
		return nil, err
	}
	pins, err := p.Pins()
	if err != nil {
		return nil, err
	}
	statuses, err := statuses(p, pins)
	if err != nil {
		return nil, err
	}
	entries := []Entry{}
	for _, dir := range slices.Sorted(maps.Keys(statuses)) {
		entry := Entry{Dir: dir, Status: statuses[dir], Source: pins[dir].Source, SHA: pins[dir].SHA}
		skill, err := p.Skill(dir)
		if err == nil {
			entry.Name, entry.Version, entry.Compatible = skill.Name, skill.Version, skill.CheckCompatible() == nil
		} else if skill = (&project.Skill{Dir: dir}); entry.Status != Incomplete {
			entry.Status = Invalid
		}
		entry.Enabled = config.Enables(skill)
		entries = append(entries, entry)
	}
	return entries, nil
}

func statuses(p *project.Project, pins map[string]project.Pin) (map[string]Status, error) {
	dirs, err := p.SkillDirs()
	if err != nil {
		return nil, err
	}
	all, err := assets.Survey(p)
	if err != nil {
		return nil, err
	}
	statuses := map[string]Status{}
	for _, dir := range dirs {
		statuses[dir] = Local
	}
	// A bundled skill has the status of its worst file.
	rank := func(s Status) int { return slices.Index([]Status{Local, Current, Outdated, Modified, Incomplete}, s) }
	for _, a := range all {
		name, inSkills := strings.CutPrefix(a.Name, "skills/")
		dir, _, _ := strings.Cut(name, "/")
		if status := statusOf(a.State); inSkills && a.Locked() && rank(status) > rank(statuses[dir]) {
			statuses[dir] = status
		}
	}
	for dir := range pins {
		if statuses[dir] = Remote; p.CheckPin(dir) != nil {
			statuses[dir] = Modified
		}
	}
	return statuses, nil
}

func statusOf(state assets.State) Status {
	switch state {
	case assets.Current:
		return Current
	case assets.Missing:
		return Incomplete
	case assets.Outdated, assets.Retired:
		return Outdated
	default:
		return Modified
	}
}
