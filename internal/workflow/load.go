package workflow

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
)

// Parse compiles the text of a workflow that needs no other file, as tests do.
// The file's name is used only in the error, which is an [ErrorList].
func Parse(file string, data []byte) (*Def, error) {
	return ParseWith(file, data, nil, func(string) *Def { return nil })
}

// ParseWith is [Parse] for a workflow that has left its directory. It takes the
// text of body files by path, and asks published for each workflow that is
// included or called; nil means that there is none. Given [Def.BodyFiles] and
// [Def.Needs], it yields the hash that [Load] did.
func ParseWith(file string, data []byte, bodyFiles map[string]string, published func(name string) *Def) (*Def, error) {
	readBody := func(path string) ([]byte, error) {
		text, ok := bodyFiles[path]
		if !ok {
			return nil, errors.New("it did not come with the workflow")
		}
		return []byte(text), nil
	}
	workflows := newCatalog(func(name string) (*Def, error) {
		if def := published(name); def != nil {
			return def, nil
		}
		return nil, fmt.Errorf("no workflow named %q has been published; push it first", name)
	})
	r := &report{file: file}
	if def, _ := compile(r, data, readBody, workflows); def != nil {
		return def, nil
	}
	return nil, r.list()
}

// Load compiles one workflow file, and those of its directory's workflows that
// it includes or calls. A workflow.yaml may also be a workflow of the directory
// above, so that is searched next. The error is an [ErrorList].
func Load(path string) (*Def, error) {
	dir := filepath.Dir(path)
	l := newLoader(directoryOnDisk(dir))
	if filepath.Base(path) == nestedName {
		l.dirs = append(l.dirs, directoryOnDisk(filepath.Join(dir, "..")))
	}
	open := func() (fs.File, error) { return os.Open(path) }
	if def := l.load(file{path, open, bodiesOnDisk(dir)}).def; def != nil {
		return def, nil
	}
	return nil, l.mistakes()
}

// LoadDir compiles the workflows in dir and returns them by name. They are its
// *.yaml and *.yml files, other than hidden ones and workflow.yaml, and the
// workflow.yaml of each subdirectory. There may be none.
//
// The error is an [ErrorList] that covers all the files.
func LoadDir(dir string) (map[string]*Def, error) {
	return newLoader(directoryOnDisk(dir)).loadAll()
}

// LoadDirLenient is [LoadDir] for conformance tests. It also accepts what the
// language allows but no author can have meant, such as a step that produces nothing.
func LoadDirLenient(fsys fs.FS) (map[string]*Def, error) {
	l := newLoader(directoryIn(fsys))
	l.lenient = true
	return l.loadAll()
}

// A loader compiles files as they are needed, each of them once.
type loader struct {
	dirs    []*directory // in the order of search
	lenient bool
	catalog *catalog
	loaded  map[string]*loaded // by path
}

type loaded struct {
	def    *Def // nil after a mistake
	name   reference
	report *report
}

func newLoader(dir *directory) *loader {
	l := &loader{dirs: []*directory{dir}, loaded: map[string]*loaded{}}
	l.catalog = newCatalog(l.lookUp)
	return l
}

func (l *loader) loadAll() (map[string]*Def, error) {
	files, err := l.dirs[0].files()
	if err != nil {
		return nil, ErrorList{{File: l.dirs[0].path, Message: reason(err)}}
	}
	defs := map[string]*Def{}
	owners := map[string]string{}
	for _, f := range files {
		result := l.load(f)
		if name := result.name.name; owners[name] != "" {
			result.name.errorf("%s also defines a workflow named %q; rename one of them", owners[name], name)
		} else if name != "" {
			defs[name], owners[name] = result.def, f.path
		}
	}
	if errs := l.mistakes(); len(errs) > 0 {
		return nil, errs
	}
	return defs, nil
}

func (l *loader) load(f file) *loaded {
	if result, ok := l.loaded[f.path]; ok {
		return result
	}
	result := &loaded{report: &report{file: f.path, lenient: l.lenient}}
	l.loaded[f.path] = result
	if data, err := read(f.open()); err != nil {
		result.report.errorf(position{}, "%s", reason(err))
	} else {
		result.def, result.name = compile(result.report, data, f.readBody, l.catalog)
	}
	return result
}

func (l *loader) lookUp(name string) (*Def, error) {
	for _, dir := range l.dirs {
		switch files := dir.defining(name); len(files) {
		case 0:
		case 1:
			if def := l.load(files[0]).def; def != nil {
				return def, nil
			}
			return nil, errReported
		default:
			return nil, fmt.Errorf("%s and %s both define a workflow named %q; rename one of them", files[0].path, files[1].path, name)
		}
	}
	if meant, ok := Nearest(name, slices.Sorted(maps.Keys(l.dirs[0].byName))); ok {
		return nil, fmt.Errorf("there is no workflow named %q beside this one; did you mean %q?", name, meant)
	}
	return nil, fmt.Errorf("there is no workflow named %q beside this one; add a file with name: %[1]s to the directory", name)
}

func (l *loader) mistakes() ErrorList {
	var errs ErrorList
	for _, path := range slices.Sorted(maps.Keys(l.loaded)) {
		errs = append(errs, l.loaded[path].report.list()...)
	}
	return errs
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
