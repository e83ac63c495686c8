package assets

import (
	"maps"
	"slices"
	"strings"

	"owenwork/internal/workloop/project"
)

// LockFile records what each asset held when it was written, which is how an edit is told from an old version.
const LockFile = "assets.lock"

// ourBundle marks a lock that this program wrote. Ox-Agent drops the mark when it rewrites one.
const ourBundle = "owenwork"

type lock struct {
	SchemaVersion int                       `json:"schema_version"`
	Files         map[string]project.Digest `json:"files"`
	Bundle        string                    `json:"bundle"`
	// Inherited lists the files that came from Ox-Agent's bundle. They differ
	// from ours without being out of date, so a sync leaves them alone.
	Inherited []string `json:"inherited,omitempty"`
}

func newLock() *lock {
	return &lock{SchemaVersion: project.SchemaVersion, Files: map[string]project.Digest{}, Bundle: ourBundle}
}

// readLock returns an empty lock along with any error, so that no file counts as ours.
func readLock(p *project.Project) (*lock, error) {
	l := new(lock)
	if err := p.ReadJSON(LockFile, l); err != nil {
		return newLock(), err
	}
	// A lock decides what a sync deletes, so it may speak only of assets.
	maps.DeleteFunc(l.Files, func(name string, _ project.Digest) bool { return !isAsset(name) })
	if l.Bundle != ourBundle {
		l.Inherited = slices.Sorted(maps.Keys(l.Files))
	}
	return l, nil
}

func isAsset(name string) bool {
	dir, _, nested := strings.Cut(name, "/")
	return nested && project.CheckPath(name) == nil &&
		slices.Contains([]string{"integrations", "lifecycle", "pipelines", "schemas", "skills", "workflows"}, dir)
}

func (l *lock) equal(other *lock) bool {
	return maps.Equal(l.Files, other.Files) && slices.Equal(l.Inherited, other.Inherited)
}
