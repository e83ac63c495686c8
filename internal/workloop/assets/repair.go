package assets

import (
	"context"
	"fmt"
	"path"
	"strings"

	"owenwork/internal/workloop/project"
)

// A Reach is how far a repair may go in replacing what is there. Each includes those before it.
type Reach int

// The reaches of a repair.
const (
	Restore    Reach = iota // writes only what is missing
	Sync                    // also updates or deletes our files that nobody edited
	DropEdits               // also overwrites the edited files that the lock lists
	ReplaceAll              // also overwrites Ox-Agent's files, and those that the lock does not list
)

// A Change is what was done about one file.
type Change struct {
	Path   string `json:"path"`   // from the top of the repository
	Action string `json:"action"` // created, updated, removed or kept
	Note   string `json:"note,omitempty"`
}

// Kept is the action for a file that differs from what is wanted and was left alone.
const Kept = "kept"

type repair struct {
	*project.Project
	reach   Reach
	changes []Change
}

func (r *repair) report(name, action, note string) {
	r.changes = append(r.changes, Change{path.Join(project.Dir, name), action, note})
}

// Repair restores a project's directories, seeds and assets. It returns what it
// changed, also when it fails halfway; running it again finishes the job.
func Repair(ctx context.Context, p *project.Project, reach Reach) ([]Change, error) {
	r := &repair{Project: p, reach: reach}
	return r.run(ctx, r.seeds, r.gitRules, r.pins, func() error { return r.assets("") }, r.version)
}

// RepairSkills is [Repair] for the bundled skills alone.
func RepairSkills(ctx context.Context, p *project.Project, reach Reach) ([]Change, error) {
	r := &repair{Project: p, reach: reach}
	return r.run(ctx, func() error { return r.assets("skills/") })
}

// run takes steps under the assets' lock, until one fails.
func (r *repair) run(ctx context.Context, steps ...func() error) ([]Change, error) {
	unlock, err := r.Lock(ctx, project.AssetsLock)
	if err != nil {
		return nil, err
	}
	defer unlock()
	for _, step := range steps {
		if err := step(); err != nil {
			return r.changes, err
		}
	}
	return r.changes, nil
}

func (r *repair) seeds() error {
	if err := makeDirs(r.Project); err != nil {
		return err
	}
	files := seeds(r.Project)
	for _, name := range files.names() {
		if r.Exists(name) {
			continue
		}
		if err := r.WriteFile(name, files[name]); err != nil {
			return err
		}
		r.report(name, "created", "")
	}
	return nil
}

func (r *repair) pins() error {
	if !r.PinsMerged() {
		return nil
	}
	if err := r.TidyPins(); err != nil {
		return err
	}
	r.report(project.PinsFile, "updated", "tidied after a merge")
	return nil
}

func (r *repair) version() error {
	if r.reach < Sync {
		return nil
	}
	was, err := r.ResetVersion()
	if err == nil && was != "" {
		r.report(project.FrameworkFile, "updated", fmt.Sprintf("required_version was %q", was))
	}
	return err
}

// assets settles the assets whose names begin with prefix. The lock is written
// last: until then a replaced file matches the bundle, which is enough to know it by.
func (r *repair) assets(prefix string) error {
	old, unreadable := readLock(r.Project)
	all, err := survey(r.Project, old)
	if err != nil {
		return err
	}
	next := newLock()
	for _, a := range all {
		if strings.HasPrefix(a.Name, prefix) {
			if err := r.settle(&a); err != nil {
				return err
			}
		}
		if a.Locked() {
			next.Files[a.Name] = a.locked
			if a.inherited {
				next.Inherited = append(next.Inherited, a.Name)
			}
		}
	}
	if unreadable == nil && next.equal(old) {
		return nil
	}
	if err := r.WriteJSON(LockFile, next); err != nil {
		return err
	}
	r.report(LockFile, "updated", "")
	return nil
}

// settle does what the reach allows about an asset, and leaves in it what the lock should say.
func (r *repair) settle(a *Asset) error {
	if a.NotExecutable {
		if err := r.Chmod(a.Name, 0o755); err != nil {
			return err
		}
		r.report(a.Name, "updated", "made executable")
	}
	want, bundled := bundle()[a.Name]
	switch {
	case !bundled:
		return r.retire(a)
	case a.State == Current && !a.inherited:
	case r.reach >= reachToReplace(a.State):
		if err := r.WriteFile(a.Name, want); err != nil {
			return err
		}
		action := "updated"
		if a.State == Missing {
			action = "created"
		}
		r.report(a.Name, action, "")
	default:
		if a.State == Modified && r.reach >= Sync {
			r.report(a.Name, Kept, "edited since it was written")
		} else if a.State == Unlisted {
			r.report(a.Name, Kept, "not listed in "+LockFile+", so it is yours")
		}
		return nil
	}
	a.locked, a.inherited = project.DigestOf(want), false
	return nil
}

func reachToReplace(s State) Reach {
	switch s {
	case Missing:
		return Restore
	case Outdated:
		return Sync
	case Modified:
		return DropEdits
	default:
		return ReplaceAll
	}
}

// retire settles an asset that the lock lists and the bundle lacks.
func (r *repair) retire(a *Asset) error {
	switch {
	case a.State == Missing:
		r.report(a.Name, "removed", "it was gone already and is not bundled, so the lock forgets it")
	case a.inherited || r.reach < Sync:
		return nil
	case a.State == Modified:
		r.report(a.Name, Kept, "no longer bundled, but edited, so it is yours now")
	default:
		if err := r.remove(a.Name); err != nil {
			return err
		}
		r.report(a.Name, "removed", "no longer bundled")
	}
	a.locked = ""
	return nil
}

// remove deletes a file and the directories that this empties.
func (r *repair) remove(name string) error {
	for ; strings.Contains(name, "/"); name = path.Dir(name) {
		if err := r.RemoveAll(name); err != nil {
			return err
		}
		if left, err := r.ReadDir(path.Dir(name)); err != nil || len(left) > 0 {
			return err
		}
	}
	return nil
}
