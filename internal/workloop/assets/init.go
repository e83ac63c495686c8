package assets

import (
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"

	"owenwork/internal/workloop/project"
)

// ErrExists is returned by [Init] for a directory that has a project already.
var ErrExists = errors.New("already exists; `owenwork init --repair` restores what it lacks")

// Init makes a project in dir. It is built beside its place and renamed into
// it, so nobody ever opens half of one.
func Init(dir string) error {
	target := filepath.Join(dir, project.Dir)
	if _, err := os.Lstat(target); err == nil {
		return fmt.Errorf("%s %w", target, ErrExists)
	}
	draft := target + "-" + rand.Text()[:8]
	if err := os.MkdirAll(draft, 0o777); err != nil {
		return err
	}
	defer os.RemoveAll(draft)
	p, err := project.Open(dir, filepath.Base(draft))
	if err != nil {
		return err
	}
	defer p.Close()
	if err := populate(p); err != nil {
		return err
	}
	// Without this, a power cut could leave a project whose files are all empty.
	if err := p.SyncAll(); err != nil {
		return err
	}
	if err := os.Rename(draft, target); errors.Is(err, os.ErrExist) {
		return fmt.Errorf("%s %w", target, ErrExists)
	} else if err != nil {
		return err
	}
	parent, err := os.Open(p.Root())
	if err != nil {
		return err
	}
	defer parent.Close()
	return parent.Sync()
}

func populate(p *project.Project) error {
	l := newLock()
	for name, data := range bundle() {
		l.Files[name] = project.DigestOf(data)
	}
	files := seeds(p)
	maps.Copy(files, bundle())
	for _, file := range gitFiles {
		files[file.name] = file.extend(nil)
	}
	for name, data := range files {
		if err := p.CreateFile(name, data); err != nil {
			return err
		}
	}
	if err := makeDirs(p); err != nil {
		return err
	}
	return p.WriteJSON(LockFile, l)
}

// makeDirs makes the directories that start empty. We need none of them, but Ox-Agent does.
func makeDirs(p *project.Project) error {
	for _, dir := range []string{
		"context/decisions", "context/standards", "discussions", "state/input", "state/snapshots", "work/active", "work/archived",
		"runtime/cache", "runtime/locks", "runtime/packets", "runtime/runs",
	} {
		if err := p.MkdirAll(dir); err != nil {
			return err
		}
	}
	return nil
}

// seeds returns the files that are written once and never replaced.
func seeds(p *project.Project) fileSet {
	files := parseTemplates("seeds").render(struct {
		Name   string
		Range  project.Range
		Skills []string
	}{filepath.Base(p.Root()), project.CurrentRange, Skills()})
	files["state/events.ndjson"] = nil
	return files
}

// MissingSeeds returns the names of the seeds that the project lacks.
func MissingSeeds(p *project.Project) []string {
	var missing []string
	for _, name := range seeds(p).names() {
		if !p.Exists(name) {
			missing = append(missing, name)
		}
	}
	return missing
}
