// Package project opens a repository's .ox-agent directory and reads its settings.
//
// Every access goes through one [os.Root], so neither a name nor a committed
// symbolic link leads outside that directory. Names use slashes and are relative
// to it. Git drops empty directories, so a missing one reads as empty and is
// made when something is written to it.
package project

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// Dir is the directory that makes a repository a project.
const Dir = ".ox-agent"

// SchemaVersion is the schema_version of every file that has one.
const SchemaVersion = 1

// ErrNotFound is returned by [Find] when there is no project.
var ErrNotFound = errors.New("there is no " + Dir + " here or in any directory above; run `owenwork init` at the top of the repository")

// A Project is an open .ox-agent directory. It caches nothing and is safe for concurrent use.
type Project struct {
	dir  string
	root *os.Root
}

// Find opens the project of dir or of its nearest ancestor that has one.
func Find(dir string) (*Project, error) {
	dir, err := resolve(dir)
	if err != nil {
		return nil, err
	}
	for {
		if _, err := os.Lstat(filepath.Join(dir, Dir)); !errors.Is(err, fs.ErrNotExist) {
			return Open(dir, Dir)
		}
		if dir == filepath.Dir(dir) {
			return nil, ErrNotFound
		}
		dir = filepath.Dir(dir)
	}
}

// Open opens the directory name in the repository at dir. The name is [Dir],
// except while a new project is being built beside it.
func Open(dir, name string) (*Project, error) {
	dir, err := resolve(dir)
	if err != nil {
		return nil, err
	}
	// Going through the repository refuses a link that leads out of it.
	repository, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer repository.Close()
	root, err := repository.OpenRoot(name)
	if err != nil {
		return nil, fmt.Errorf("%s must be a directory in the repository: %w", filepath.Join(dir, name), cause(err))
	}
	return &Project{dir: dir, root: root}, nil
}

func resolve(dir string) (string, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(dir)
}

// Close releases the directory.
func (p *Project) Close() error { return p.root.Close() }

// Root returns the absolute path of the directory that holds .ox-agent.
func (p *Project) Root() string { return p.dir }

// Abs returns the absolute path of name, to show or to give to another program.
func (p *Project) Abs(name string) string {
	return filepath.Join(p.root.Name(), filepath.FromSlash(name))
}
