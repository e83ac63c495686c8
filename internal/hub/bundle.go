package hub

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	"owenwork/internal/hub/store"
	"owenwork/internal/protocol"
	"owenwork/internal/workflow"
)

// Bundle serves a runner the version of a workflow with the given hash, or with
// none the newest. With it come the workflows that it would call now.
func (h *Hub) Bundle(ctx context.Context, p Principal, name, hash string) (*protocol.Bundle, error) {
	var versions []store.Version
	err := h.store.View(ctx, func(tx *store.Tx) error {
		version, ok := tx.Published(name, hash)
		if !ok {
			// What a cancelled instance cleans up with is stored, but was never published.
			version.Def = tx.Definition(hash)
		}
		if version.Def != nil && version.Name == name {
			versions = withCallees(tx, version)
		}
		return nil
	})
	served := slices.ContainsFunc(versions, func(v store.Version) bool {
		return slices.ContainsFunc(v.Steps, func(step *workflow.Step) bool {
			return slices.ContainsFunc(pools(step), func(pool string) bool { return allows(p.Pools, pool) })
		})
	})
	switch {
	case err != nil:
		return nil, explain(err)
	case versions == nil && hash != "":
		return nil, notFound("no version of %q has the hash %q", name, hash)
	case versions == nil:
		return nil, notFound("no workflow named %q has been pushed", name)
	case p.Role < Operator && !served:
		return nil, forbidden("no step of %s is in this token's pools, which are %s", name, strings.Join(p.Pools, ", "))
	}

	root := bundleOf(versions[0], versions)
	if len(versions) > 1 {
		root.Children = map[string]*protocol.Bundle{}
	}
	for _, child := range versions[1:] {
		root.Children[child.Hash()] = bundleOf(child, versions)
	}
	return root, nil
}

// withCallees returns root, and the newest version of every other workflow that it calls, however indirectly.
func withCallees(tx *store.Tx, root store.Version) []store.Version {
	versions, seen := []store.Version{root}, map[string]bool{root.Name: true}
	for i := 0; i < len(versions); i++ {
		for _, step := range versions[i].Steps {
			if step.Call == nil || seen[step.Call.Def] {
				continue
			}
			seen[step.Call.Def] = true
			if callee, ok := tx.Latest(step.Call.Def); ok {
				versions = append(versions, callee)
			}
		}
	}
	return versions
}

func bundleOf(version store.Version, all []store.Version) *protocol.Bundle {
	bundle := &protocol.Bundle{Reply: replyf("definition %s", version.Name), Name: version.Name, Version: version.Number, Hash: version.Hash()}
	for _, step := range version.Steps {
		served := protocol.BundleStep{
			Name: step.Name, Consumes: pathList(step.Consumes), Produces: pathList(outputPaths(step)), Terminal: step.Terminal,
			Body: &step.Body, Model: step.Model, Worker: step.Executor, Command: step.Command, X: step.X,
		}
		if step.Call != nil {
			served.Calls = step.Call.Def
			if i := slices.IndexFunc(all, func(v store.Version) bool { return v.Name == served.Calls }); i > 0 {
				bundle.Pins = append(bundle.Pins, protocol.Pin{Call: step.Name, Name: served.Calls, Version: all[i].Number, Hash: all[i].Hash()})
			}
		}
		bundle.Steps = append(bundle.Steps, served)
	}
	return bundle
}

func pathList(paths []string) json.RawMessage {
	list, err := protocol.Marshal(append([]string{}, paths...))
	must(err)
	return list
}
