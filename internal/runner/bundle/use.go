package bundle

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"time"

	"owenwork/internal/protocol"
)

const (
	usersDir = "users"
	// anyInstance stands for all whose orders name their version, which need no mark of their own.
	anyInstance = "any"
	// useTime is how long a version counts as in use after its last order.
	useTime = 7 * 24 * time.Hour
)

// For returns the version of its workflow that an order's instance runs on, fetching it if need be.
//
// Our hub names that version. owenloop's does not, and serves only the newest, so
// there an instance keeps the one that was newest when this machine first met it.
func (c Cache) For(ctx context.Context, client *protocol.Client, order protocol.Handout, log *slog.Logger) (*Bundle, error) {
	cached, user := c.versions(client.Origin(), order.Def), order.Workflow
	fits := func(b *Bundle) bool { return c.usedBy(b, user) && b.Step(order.Step) != nil }
	if order.DefDigest != "" {
		user, fits = anyInstance, func(b *Bundle) bool { return b.Def.Hash == order.DefDigest }
	}
	if i := slices.IndexFunc(cached, fits); i >= 0 {
		_ = c.use(cached[i], user) // at worst it is pruned early, and fetched again
		return cached[i], nil
	}

	b, err := Fetch(ctx, client, order.Def, order.DefDigest)
	if err != nil && order.DefDigest == "" && len(cached) > 0 {
		return cached[0], nil
	} else if err != nil {
		return nil, err
	}
	if err := errors.Join(c.use(b, user), c.Store(b)); err != nil {
		log.Warn("cannot cache a workflow", "name", order.Def, "error", err)
	}
	return b, nil
}

func (c Cache) use(b *Bundle, user string) error {
	path, err := c.path(b.Def.Name, b.Def.Hash, usersDir, user)
	if now := time.Now(); err != nil || os.Chtimes(path, now, now) == nil {
		return err
	}
	return writeFile(path, nil)
}

func (c Cache) usedBy(b *Bundle, user string) bool {
	path, err := c.path(b.Def.Name, b.Def.Hash, usersDir, user)
	if err == nil {
		_, err = os.Stat(path)
	}
	return err == nil
}

// prune removes the other versions of a stored bundle's workflow at its hub,
// except for the newest, those in use and those that a cached workflow calls.
func (c Cache) prune(stored *Bundle) error {
	var errs []error
	for i, b := range c.versions(stored.Origin, stored.Def.Name) {
		dir, err := c.Dir(b)
		keep := b.Def.Hash == stored.Def.Hash || stored.ByHash && i == 0 && !b.ByHash
		if err == nil && !inUse(dir) && !keep && !c.pinned(b) {
			errs = append(errs, os.RemoveAll(dir))
		}
	}
	return errors.Join(errs...)
}

// inUse reports whether the version in dir has a recent user, and forgets the others.
func inUse(dir string) (used bool) {
	users, _ := os.ReadDir(filepath.Join(dir, usersDir))
	for _, user := range users {
		if info, err := user.Info(); err == nil && time.Since(info.ModTime()) > useTime {
			_ = os.Remove(filepath.Join(dir, usersDir, user.Name()))
		} else {
			used = true
		}
	}
	return used
}

func (c Cache) pinned(child *Bundle) bool {
	root, _ := c.path() // the child was read from it
	names, _ := os.ReadDir(root)
	calls := func(pin protocol.Pin) bool { return pin.Name == child.Def.Name && pin.Hash == child.Def.Hash }
	for _, name := range names {
		for _, parent := range c.versions(child.Origin, name.Name()) {
			if slices.ContainsFunc(parent.Def.Pins, calls) {
				return true
			}
		}
	}
	return false
}
