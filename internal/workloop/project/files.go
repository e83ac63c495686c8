package project

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/google/renameio/v2"
)

// TempFiles is the gitignore pattern of what a write leaves behind when it is killed.
const TempFiles = "/.*[0-9]"

// ReadFile returns the bytes of a file.
func (p *Project) ReadFile(name string) ([]byte, error) {
	data, err := p.root.ReadFile(name)
	return data, fileError(name, err)
}

// ReadDir returns the entries of a directory in name order, and none if it is missing.
func (p *Project) ReadDir(name string) ([]fs.DirEntry, error) {
	entries, err := fs.ReadDir(p.root.FS(), name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return entries, fileError(name, err)
}

// Stems returns the sorted names, without ext, of the files in dir that end in it.
func (p *Project) Stems(dir, ext string) ([]string, error) {
	entries, err := p.ReadDir(dir)
	var stems []string
	for _, entry := range entries {
		if stem, ok := strings.CutSuffix(entry.Name(), ext); ok && !entry.IsDir() && entry.Name()[0] != '.' {
			stems = append(stems, stem)
		} else if ext == ".yaml" && strings.HasSuffix(entry.Name(), ".yml") {
			// Passing over it would quietly run something else in its place.
			return nil, fmt.Errorf("%s: only files that end in .yaml are read here; rename it", path.Join(Dir, dir, entry.Name()))
		}
	}
	return stems, err
}

// Files returns the sorted names of all but the directories under dir. It does not follow links below dir.
func (p *Project) Files(dir string) ([]string, error) {
	var names []string
	err := fs.WalkDir(p.root.FS(), dir, func(name string, entry fs.DirEntry, err error) error {
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		if err == nil && !entry.IsDir() {
			names = append(names, name)
		}
		return fileError(name, err)
	})
	slices.Sort(names)
	return names, err
}

// Stat describes a file.
func (p *Project) Stat(name string) (fs.FileInfo, error) {
	info, err := p.root.Stat(name)
	return info, fileError(name, err)
}

// Exists reports whether there is anything at name, even a broken link.
func (p *Project) Exists(name string) bool {
	_, err := p.root.Lstat(name)
	return err == nil
}

// OpenFile is [os.OpenFile]. With [os.O_CREATE] it also makes the directory.
func (p *Project) OpenFile(name string, flag int) (*os.File, error) {
	file, err := p.root.OpenFile(name, flag, 0o666)
	if flag&os.O_CREATE != 0 && errors.Is(err, fs.ErrNotExist) {
		if err := p.MkdirAll(path.Dir(name)); err != nil {
			return nil, err
		}
		file, err = p.root.OpenFile(name, flag, 0o666)
	}
	return file, fileError(name, err)
}

// WriteFile replaces a file in one step, keeping its mode, and returns once it is on disk.
func (p *Project) WriteFile(name string, data []byte) error {
	if err := p.MkdirAll(path.Dir(name)); err != nil {
		return err
	}
	if err := renameio.WriteFile(name, data, 0o666, renameio.WithRoot(p.root)); err != nil {
		return fileError(name, err)
	}
	return p.Sync(path.Dir(name))
}

// CreateFile writes a new file without waiting for the disk. It is for a tree
// that nobody can see yet, and that is renamed into place after [Project.SyncAll].
func (p *Project) CreateFile(name string, data []byte) error {
	file, err := p.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	return errors.Join(fileError(name, err), fileError(name, file.Close()))
}

// MkdirAll makes a directory and its parents.
func (p *Project) MkdirAll(name string) error {
	return fileError(name, p.root.MkdirAll(name, 0o777))
}

// Chmod sets the mode of a file.
func (p *Project) Chmod(name string, mode fs.FileMode) error {
	return fileError(name, p.root.Chmod(name, mode))
}

// Rename moves a file or a directory, and returns once the move is on disk.
func (p *Project) Rename(from, to string) error {
	if err := p.MkdirAll(path.Dir(to)); err != nil {
		return err
	}
	if err := p.root.Rename(from, to); err != nil {
		return Errorf(from, "moving it to %s: %w", to, cause(err))
	}
	return p.Sync(path.Dir(to))
}

// RemoveAll removes a file, or a directory with all that it holds. What is missing is no error.
func (p *Project) RemoveAll(name string) error {
	return fileError(name, p.root.RemoveAll(name))
}

// Sync waits until a file, or the entries of a directory, are on disk.
func (p *Project) Sync(name string) error {
	file, err := p.root.Open(name)
	if err != nil {
		return fileError(name, err)
	}
	defer file.Close()
	return fileError(name, file.Sync())
}

// SyncAll waits until every file and directory is on disk.
func (p *Project) SyncAll() error {
	return fs.WalkDir(p.root.FS(), ".", func(name string, _ fs.DirEntry, err error) error {
		if err != nil {
			return fileError(name, err)
		}
		return p.Sync(name)
	})
}
