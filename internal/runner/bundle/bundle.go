// Package bundle caches the definitions that hubs publish, as
// bundles/NAME/HASH/bundle.json in the cache directory.
package bundle

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/google/renameio/v2"

	"owenwork/internal/protocol"
)

const fileName = "bundle.json"

// A Bundle is a definition, and when and where it was fetched.
type Bundle struct {
	Def       Def             `json:"def"`
	FetchedAt protocol.Millis `json:"fetchedAt"`
	Origin    string          `json:"origin"`
}

// A Def is one version of a workflow.
type Def struct {
	Name    string                `json:"name"`
	Hash    string                `json:"hash"`
	Version int                   `json:"version,omitempty"`
	Steps   []protocol.BundleStep `json:"steps"`
}

// Step returns the step with this name, or nil.
func (b *Bundle) Step(name string) *protocol.BundleStep {
	if i := slices.IndexFunc(b.Def.Steps, func(s protocol.BundleStep) bool { return s.Name == name }); i >= 0 {
		return &b.Def.Steps[i]
	}
	return nil
}

// Fetch asks a hub for the newest version of a workflow.
func Fetch(ctx context.Context, client *protocol.Client, name string) (*Bundle, error) {
	served, err := client.Bundle(ctx, name, "")
	if err != nil {
		return nil, fmt.Errorf("cannot fetch workflow %q: %w", name, err)
	}
	if served.Hash == "" || served.Steps == nil {
		return nil, fmt.Errorf("the hub serves workflow %q without its hash or its steps", name)
	}
	for i := range served.Steps {
		served.Steps[i].Command = "" // only an order's own packet says what to run
	}
	return &Bundle{
		Def:       Def{Name: cmp.Or(served.Name, name), Hash: served.Hash, Version: served.Version, Steps: served.Steps},
		FetchedAt: protocol.At(time.Now()),
		Origin:    client.Origin(),
	}, nil
}

// A Cache is the path of a cache directory.
type Cache string

// Store saves a bundle, and removes the versions that it supersedes at its hub.
func (c Cache) Store(b *Bundle) error {
	dir, err := c.dir(b.Def.Name, b.Def.Hash)
	if err != nil {
		return err
	}
	cached := c.versions(b.Origin, b.Def.Name)
	if cached[dir] == nil {
		data, err := json.MarshalIndent(b, "", "  ")
		if err != nil {
			return err
		}
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return err
		}
		if err := renameio.WriteFile(filepath.Join(dir, fileName), append(data, '\n'), 0o600); err != nil {
			return err
		}
	}
	delete(cached, dir)
	for superseded := range cached {
		err = errors.Join(err, os.RemoveAll(superseded))
	}
	return err
}

// Latest returns the version of a workflow that was last fetched from origin, or nil.
func (c Cache) Latest(origin, name string) (latest *Bundle) {
	for _, b := range c.versions(origin, name) {
		if latest == nil || b.FetchedAt > latest.FetchedAt {
			latest = b
		}
	}
	return latest
}

// versions returns the readable bundles of one hub's workflow, by directory.
func (c Cache) versions(origin, name string) map[string]*Bundle {
	parent, err := c.dir(name)
	if err != nil {
		return nil
	}
	found := map[string]*Bundle{}
	entries, _ := os.ReadDir(parent)
	for _, entry := range entries {
		dir, b := filepath.Join(parent, entry.Name()), new(Bundle)
		data, err := os.ReadFile(filepath.Join(dir, fileName))
		if err == nil && json.Unmarshal(data, b) == nil && b.Origin == origin {
			found[dir] = b
		}
	}
	return found
}

// dir returns a directory in the cache. A hub chose the segments, and pruning deletes, so each must be a plain name.
func (c Cache) dir(segments ...string) (string, error) {
	if c == "" {
		return "", errors.New("there is no cache directory; name one with --cache-dir or OWENWORK_CACHE_DIR")
	}
	dir := filepath.Join(string(c), "bundles")
	for _, segment := range segments {
		if segment == "" || segment == "." || segment == ".." || strings.ContainsAny(segment, "/\\\x00") {
			return "", fmt.Errorf("%q cannot be the name of a folder in the cache", segment)
		}
		dir = filepath.Join(dir, segment)
	}
	return dir, nil
}
