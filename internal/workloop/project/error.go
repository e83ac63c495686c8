package project

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
)

// A FileError is a problem with one file. It holds no absolute path, so it may be journaled.
type FileError struct {
	Name string // relative to .ox-agent
	Line int    // 0 if it concerns the whole file
	Err  error
}

func (e *FileError) Error() string { return fmt.Sprintf("%s: %v", e.Place(), e.Err) }

// Place returns the file's path from the top of the repository, and any line after a colon.
func (e *FileError) Place() string {
	if e.Line > 0 {
		return fmt.Sprintf("%s:%d", path.Join(Dir, e.Name), e.Line)
	}
	return path.Join(Dir, e.Name)
}

func (e *FileError) Unwrap() error { return e.Err }

// Errorf returns a [*FileError] about the whole of a file.
func Errorf(name, format string, args ...any) error {
	return &FileError{Name: name, Err: fmt.Errorf(format, args...)}
}

// fileError names the file in an error of the operating system. It returns nil for nil.
func fileError(name string, err error) error {
	if err == nil {
		return nil
	}
	return &FileError{Name: name, Err: cause(err)}
}

// cause drops the system call and the path from err.
func cause(err error) error {
	switch e := err.(type) { //nolint:errorlint // Only the outermost layer is peeled.
	case *fs.PathError:
		return cause(e.Err)
	case *os.LinkError:
		return cause(e.Err)
	}
	return err
}

// restorable adds the remedy to the error about a missing file that init provides.
func restorable(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%w; `owenwork init --repair` restores it", err)
	}
	return err
}
