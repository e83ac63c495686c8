// Package bundle fetches and caches the definitions that hubs publish.
//
//	bundles/NAME/HASH/bundle.json        the definition, and where it came from
//	bundles/NAME/HASH/templates/STEP.md  what `prepare` compiled
//	bundles/NAME/HASH/users/ID           touched by each order that needs this version
package bundle

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"owenwork/internal/protocol"
)

// A Bundle is a definition, and when and where it was fetched.
type Bundle struct {
	Def       Def             `json:"def"`
	FetchedAt protocol.Millis `json:"fetchedAt"`
	Origin    string          `json:"origin"`
	// ByHash says that an order or a caller named this version, which may not be the newest.
	ByHash bool `json:"byHash,omitempty"`
	// Children are all that it calls, directly or not. Each is cached on its own.
	Children []*Bundle `json:"-"`
}

// A Def is one version of a workflow.
type Def struct {
	Name    string                `json:"name"`
	Hash    string                `json:"hash"`
	Version int                   `json:"version,omitempty"`
	Steps   []protocol.BundleStep `json:"steps"`
	Pins    []protocol.Pin        `json:"pins,omitempty"`
}

// Step returns the step with this name, or nil.
func (b *Bundle) Step(name string) *protocol.BundleStep {
	if i := slices.IndexFunc(b.Def.Steps, func(s protocol.BundleStep) bool { return s.Name == name }); i >= 0 {
		return &b.Def.Steps[i]
	}
	return nil
}

// Fetch asks a hub for the version of a workflow with the given hash, or with none the newest.
func Fetch(ctx context.Context, client *protocol.Client, name, hash string) (*Bundle, error) {
	served, err := client.Bundle(ctx, name, hash)
	if err != nil {
		return nil, fmt.Errorf("cannot fetch workflow %q: %w", name, err)
	}
	root, err := accept(served, name, client.Origin())
	if err != nil {
		return nil, err
	}
	if root.ByHash = hash != ""; root.ByHash && root.Def.Hash != hash {
		return nil, fmt.Errorf("the hub was asked for workflow %q at %q, and served %q", name, hash, root.Def.Hash)
	}
	seen := map[string]bool{}
	for pins := slices.Clone(root.Def.Pins); len(pins) > 0; pins = pins[1:] {
		pin := pins[0]
		switch child := served.Children[pin.Hash]; {
		case child == nil || child.Hash != pin.Hash || cmp.Or(child.Name, pin.Name) != pin.Name:
			return nil, fmt.Errorf("the hub serves workflow %q without the version of %q that it calls, %q", name, pin.Name, pin.Hash)
		case !seen[pin.Hash]:
			b, err := accept(child, pin.Name, root.Origin)
			if err != nil {
				return nil, err
			}
			b.ByHash, seen[pin.Hash] = true, true
			root.Children, pins = append(root.Children, b), append(pins, b.Def.Pins...)
		}
	}
	return root, nil
}

func accept(served *protocol.Bundle, name, origin string) (*Bundle, error) {
	if served.Hash == "" || served.Steps == nil {
		return nil, fmt.Errorf("the hub serves workflow %q without its hash or its steps", name)
	}
	b := &Bundle{
		Def:       Def{Name: cmp.Or(served.Name, name), Hash: served.Hash, Version: served.Version, Steps: served.Steps, Pins: served.Pins},
		FetchedAt: protocol.At(time.Now()),
		Origin:    origin,
	}
	for i := range b.Def.Steps {
		b.Def.Steps[i].Command = "" // only an order's own packet says what to run
	}
	if err := b.Def.check(); err != nil {
		return nil, fmt.Errorf("workflow %q, as the hub serves it: %w", name, err)
	}
	return b, nil
}

func (d *Def) check() error {
	for i, step := range d.Steps {
		switch {
		case step.Name == "":
			return fmt.Errorf("step %d has no name", i+1)
		case len(step.X) > 0 && step.X[0] != '{' && string(step.X) != "null":
			return fmt.Errorf("the x of step %q is not an object", step.Name)
		}
	}
	return nil
}
