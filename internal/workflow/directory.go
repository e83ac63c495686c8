package workflow

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
)

// nestedName is the file that makes a subdirectory a workflow.
const nestedName = "workflow.yaml"

// A file is a workflow file that has yet to be read.
type file struct {
	path     string
	open     func() (fs.File, error)
	readBody bodyReader
}

// A directory holds workflows, which find each other there by name.
type directory struct {
	path string
	fsys fs.FS
	// bodies returns the reader for the workflow in a subdirectory, or in ".".
	bodies func(sub string) bodyReader
	byName map[string][]file // filled on first use
}

func directoryOnDisk(dir string) *directory {
	return &directory{
		path:   dir,
		fsys:   os.DirFS(dir),
		bodies: func(sub string) bodyReader { return bodiesOnDisk(filepath.Join(dir, sub)) },
	}
}

func directoryIn(fsys fs.FS) *directory {
	return &directory{
		path: ".",
		fsys: fsys,
		bodies: func(sub string) bodyReader {
			return func(name string) ([]byte, error) { return readRegular(fsys, path.Join(sub, name)) }
		},
	}
}

func (d *directory) files() ([]file, error) {
	names, err := workflowFiles(d.fsys)
	files := make([]file, len(names))
	for i, name := range names {
		files[i] = file{
			path:     filepath.Join(d.path, name),
			open:     func() (fs.File, error) { return d.fsys.Open(name) },
			readBody: d.bodies(path.Dir(name)),
		}
	}
	return files, err
}

// defining returns the files that define the named workflow.
func (d *directory) defining(name string) []file {
	if d.byName == nil {
		d.index()
	}
	return d.byName[name]
}

// index compiles nothing, so that a mistake matters only in a file that is needed.
func (d *directory) index() {
	d.byName = map[string][]file{}
	files, _ := d.files() // A directory that cannot be listed has no workflows to offer.
	var nameless []file
	for _, f := range files {
		if name := f.declaredName(); name != "" {
			d.byName[name] = append(d.byName[name], f)
		} else {
			nameless = append(nameless, f)
		}
	}
	// A file too broken to give its name is probably the one that its path
	// suggests, and its mistakes say more than "no such workflow" would.
	for _, f := range nameless {
		if name := f.likelyName(); d.byName[name] == nil {
			d.byName[name] = []file{f}
		}
	}
}

func (f file) declaredName() string {
	data, err := read(f.open())
	if err != nil {
		return ""
	}
	unheard := new(report)
	root, _ := readTree(unheard, data)
	return value{node: root, report: unheard}.field("name").text()
}

func (f file) likelyName() string {
	base := filepath.Base(f.path)
	if base == nestedName {
		return filepath.Base(filepath.Dir(f.path))
	}
	return strings.TrimSuffix(base, filepath.Ext(base))
}

func workflowFiles(fsys fs.FS) ([]string, error) {
	entries, err := fs.ReadDir(fsys, ".")
	if err != nil {
		return nil, err
	}
	var names []string
	for _, entry := range entries {
		name := entry.Name()
		if strings.HasPrefix(name, ".") {
			continue
		}
		// Stat, unlike the entry, follows links. A broken one is kept so that it gets reported.
		info, err := fs.Stat(fsys, name)
		switch ext := path.Ext(name); {
		case err == nil && info.IsDir():
			nested := path.Join(name, nestedName)
			if info, err := fs.Stat(fsys, nested); err == nil && info.Mode().IsRegular() {
				names = append(names, nested)
			}
		case name == nestedName, ext != ".yaml" && ext != ".yml":
		case err != nil || info.Mode().IsRegular(): // Opening a named pipe would block.
			names = append(names, name)
		}
	}
	return names, nil
}
