package workflow

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
)

// nestedName is the file that makes a subdirectory a workflow.
const nestedName = "workflow.yaml"

// Parse compiles the text of one workflow file. The file's name is used only in
// the error, which is an [ErrorList].
func Parse(file string, data []byte) (*Def, error) {
	r := &report{file: file}
	def, _ := compile(r, data)
	if r.failed() {
		return nil, r.list()
	}
	return def, nil
}

// Load reads and compiles one workflow file. The error is an [ErrorList].
func Load(path string) (*Def, error) {
	data, err := read(os.Open(path))
	if err != nil {
		return nil, ErrorList{{File: path, Message: reason(err)}}
	}
	return Parse(path, data)
}

// LoadDir compiles the workflows in the root of fsys and returns them by name.
// They are its *.yaml and *.yml files, other than hidden ones and workflow.yaml,
// and the workflow.yaml of each subdirectory. There may be none.
//
// The error is an [ErrorList] that covers all the files, and names them as if the root were dir.
func LoadDir(fsys fs.FS, dir string) (map[string]*Def, error) {
	return loadDir(fsys, dir, false)
}

// LoadDirLenient is [LoadDir] for conformance tests. It also accepts what the
// language allows but no author can have meant, such as a step that produces nothing.
func LoadDirLenient(fsys fs.FS) (map[string]*Def, error) {
	return loadDir(fsys, ".", true)
}

func loadDir(fsys fs.FS, dir string, lenient bool) (map[string]*Def, error) {
	names, err := workflowFiles(fsys)
	if err != nil {
		return nil, ErrorList{{File: dir, Message: reason(err)}}
	}
	var errs ErrorList
	defs := map[string]*Def{}
	owners := map[string]string{}
	for _, name := range names {
		r := &report{file: filepath.Join(dir, name), lenient: lenient}
		data, err := read(fsys.Open(name))
		if err != nil {
			errs = append(errs, Error{File: r.file, Message: reason(err)})
			continue
		}
		def, nameAt := compile(r, data)
		if owner, taken := owners[def.Name]; taken {
			r.errorf(nameAt, "%s also defines a workflow named %q; rename one of them", owner, def.Name)
		} else if def.Name != "" {
			defs[def.Name], owners[def.Name] = def, r.file
		}
		errs = append(errs, r.list()...)
	}
	if len(errs) > 0 {
		return nil, errs
	}
	return defs, nil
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

// read takes the results of opening a file, and returns no more of it than shows that it is too large.
func read(f fs.File, err error) ([]byte, error) {
	if err != nil {
		return nil, err
	}
	defer f.Close()
	if info, err := f.Stat(); err == nil && info.IsDir() {
		return nil, errors.New("this is a directory; name a workflow file in it")
	}
	return io.ReadAll(io.LimitReader(f, maxSize+1))
}

// reason drops the operation and path from a file error, since an [Error] starts with the path.
func reason(err error) string {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err.Error()
	}
	return err.Error()
}
