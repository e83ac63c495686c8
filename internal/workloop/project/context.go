package project

import (
	"errors"
	"io/fs"
	"path"
	"strings"
	"time"
)

// ContextIndexFile lists the context files for Ox-Agent. We never take its word:
// packets are compiled from [Project.Context].
const ContextIndexFile = "context/index.yaml"

// Context is what the project has written down for its agents, as sorted paths.
type Context struct {
	Standards, Decisions, References []string
}

// Context lists the files under context/ as they are now. It reads none of them.
func (p *Project) Context() (Context, error) {
	names, err := p.contextFiles("context")
	var c Context
	for _, name := range names {
		switch contextKind(name) {
		case "standard":
			c.Standards = append(c.Standards, name)
		case "decision":
			c.Decisions = append(c.Decisions, name)
		case "other":
			c.References = append(c.References, name)
		}
	}
	return c, err
}

// contextFiles leaves out hidden files, and links that do not lead to a file in the project.
func (p *Project) contextFiles(dirs ...string) ([]string, error) {
	var files []string
	for _, dir := range dirs {
		names, err := p.Files(dir)
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			if name == ContextIndexFile || path.Base(name)[0] == '.' {
				continue
			}
			if info, err := p.Stat(name); err == nil && info.Mode().IsRegular() {
				files = append(files, name)
			}
		}
	}
	return files, nil
}

func contextKind(name string) string {
	switch under := func(dir string) bool { return strings.HasPrefix(name, dir) }; {
	case name == "context/project.yaml":
		return "project"
	case under("context/standards/"):
		return "standard"
	case under("context/decisions/"):
		return "decision"
	case under("context/specs/"):
		return "spec"
	case under("discussions/"):
		return "discussion"
	}
	return "other"
}

type contextIndex struct {
	SchemaVersion int            `yaml:"schema_version"`
	GeneratedAt   string         `yaml:"generated_at"`
	Files         []contextEntry `yaml:"files"`
}

type contextEntry struct {
	Path    string         `yaml:"path"`
	SHA256  string         `yaml:"sha256"`
	Bytes   int            `yaml:"bytes"`
	Kind    string         `yaml:"kind"`
	Unknown map[string]any `yaml:",inline"`
}

// IndexChanges counts the files in the context index, and how they differ from the last one.
type IndexChanges struct {
	Files   int `json:"files"`
	Added   int `json:"added"`
	Changed int `json:"changed"`
	Removed int `json:"removed"`
}

// IndexContext brings the context index up to date. It leaves one that is current untouched.
func (p *Project) IndexContext(now time.Time) (IndexChanges, error) {
	var old contextIndex
	_, unreadable := p.ReadYAML(ContextIndexFile, &old)
	known := map[string]contextEntry{}
	for _, entry := range old.Files {
		known[entry.Path] = entry
	}
	names, err := p.contextFiles("context", "discussions")
	if err != nil {
		return IndexChanges{}, err
	}

	var changes IndexChanges
	index := contextIndex{SchemaVersion: SchemaVersion, GeneratedAt: Timestamp(now)}
	for _, name := range names {
		data, err := p.ReadFile(name)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return IndexChanges{}, err
		}
		if isText(data) {
			data = normalize(data)
		}
		was, listed := known[name]
		entry := contextEntry{name, Hash(data), len(data), contextKind(name), was.Unknown}
		if !listed {
			changes.Added++
		} else if was.SHA256 != entry.SHA256 {
			changes.Changed++
		}
		delete(known, name)
		index.Files = append(index.Files, entry)
	}
	changes.Files, changes.Removed = len(index.Files), len(known)
	if unreadable == nil && changes == (IndexChanges{Files: len(old.Files)}) {
		return changes, nil
	}
	return changes, p.WriteYAML(ContextIndexFile, index)
}
