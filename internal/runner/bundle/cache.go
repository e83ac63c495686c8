package bundle

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/renameio/v2"

	"owenwork/internal/protocol"
)

const (
	fileName     = "bundle.json"
	templatesDir = "templates"
)

// A Cache is the path of a cache directory. Any number of processes may share one.
type Cache string

// Store saves a bundle and its children, unless they are already there, and
// prunes the versions of them that are no longer needed.
func (c Cache) Store(b *Bundle) error {
	all := append([]*Bundle{b}, b.Children...)
	for _, b := range all {
		if err := c.write(b); err != nil {
			return err
		}
	}
	var err error
	for _, b := range all {
		err = errors.Join(err, c.prune(b))
	}
	return err
}

func (c Cache) write(b *Bundle) error {
	dir, err := c.Dir(b)
	if err != nil {
		return err
	}
	cached := c.versions(b.Origin, b.Def.Name)
	i := slices.IndexFunc(cached, func(old *Bundle) bool { return old.Def.Hash == b.Def.Hash })
	if i >= 0 && (b.ByHash || i == 0 && !cached[i].ByHash && cached[i].Def.Version == b.Def.Version) {
		return nil
	}
	data, err := json.MarshalIndent(b, "", "  ")
	if err != nil {
		return err
	}
	return writeFile(filepath.Join(dir, fileName), append(data, '\n'))
}

// TemplatePath returns where a step's template is kept.
func (c Cache) TemplatePath(b *Bundle, step string) (string, error) {
	path, err := c.path(b.Def.Name, b.Def.Hash, templatesDir, step)
	return path + ".md", err
}

// WriteTemplate saves a template at a [Cache.TemplatePath], unless it is already there.
func WriteTemplate(path string, template []byte) error {
	if old, err := os.ReadFile(path); err == nil && bytes.Equal(old, template) {
		return nil
	}
	return writeFile(path, template)
}

func writeFile(path string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return fmt.Errorf("the cache is not usable: %w; name another directory with OWENWORK_CACHE_DIR", err)
	}
	return renameio.WriteFile(path, data, 0o600)
}

// Latest returns the newest version of a workflow that was fetched from origin,
// or from any hub if that is empty. It returns nil if there is none.
func (c Cache) Latest(origin, name string) *Bundle {
	if cached := c.versions(origin, name); len(cached) > 0 {
		return cached[0]
	}
	return nil
}

// versions returns the readable bundles of a workflow, the newest first.
func (c Cache) versions(origin, name string) (found []*Bundle) {
	parent, err := c.path(name)
	if err != nil {
		return nil
	}
	entries, _ := os.ReadDir(parent)
	for _, entry := range entries {
		b, err := Read(filepath.Join(parent, entry.Name(), fileName))
		if err == nil && b.Def.Name == name && b.Def.Hash == entry.Name() && cmp.Or(origin, b.Origin) == b.Origin {
			found = append(found, b)
		}
	}
	slices.SortFunc(found, func(a, b *Bundle) int {
		switch {
		case a.ByHash == b.ByHash:
			return cmp.Compare(b.FetchedAt, a.FetchedAt)
		case a.ByHash:
			return 1
		}
		return -1
	})
	return found
}

// Read reads a cached bundle, or a bare definition as a hub serves it.
func Read(path string) (*Bundle, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	b := new(Bundle)
	if data, err = protocol.Object(data); err == nil {
		err = json.Unmarshal(data, b)
	}
	if err == nil && b.Def.Steps == nil {
		err = json.Unmarshal(data, &b.Def)
	}
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		err = fmt.Errorf("%s cannot be a JSON %s", mismatch.Field, mismatch.Value)
	} else if err == nil && b.Def.Steps == nil {
		err = errors.New("it has no steps, so it is neither a bundle nor a definition")
	}
	if err = cmp.Or(err, b.Def.check()); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return b, nil
}

// Dir returns the directory that a bundle is kept in.
func (c Cache) Dir(b *Bundle) (string, error) { return c.path(b.Def.Name, b.Def.Hash) }

// path returns a place in the cache. A hub chose the segments, and pruning deletes, so each must be a plain name.
func (c Cache) path(segments ...string) (string, error) {
	if c == "" {
		return "", errors.New("there is no cache directory; name one with --cache-dir or OWENWORK_CACHE_DIR")
	}
	path := filepath.Join(string(c), "bundles")
	for _, segment := range segments {
		if segment == "" || segment == "." || segment == ".." || strings.ContainsAny(segment, "/\\\x00") {
			return "", fmt.Errorf("%q cannot be the name of a file in the cache", segment)
		}
		path = filepath.Join(path, segment)
	}
	return path, nil
}
