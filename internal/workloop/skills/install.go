package skills

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"owenwork/internal/workloop/assets"
	"owenwork/internal/workloop/journal"
	"owenwork/internal/workloop/project"
)

// A Request asks for a skill to be installed.
type Request struct {
	Source
	Name  string // its directory; the end of its own name if empty
	Force bool   // replace one that was installed before
}

// Check returns an error if the request's name or path could never be right.
func (r Request) Check() error {
	if dir := r.dir(); dir != "" {
		if err := project.CheckPath(dir); err != nil {
			return fmt.Errorf("--path: %w", err)
		}
	}
	if r.Name != "" {
		return checkDir(r.Name)
	}
	return nil
}

// checkDir applies Ox-Agent's rule, which also suits file systems that ignore case.
func checkDir(name string) error {
	if len(name) > 64 || name[0] == '-' || strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789-") != "" {
		return fmt.Errorf("a skill cannot be installed as %.80q; give --name up to 64 of a-z, 0-9 and -", name)
	}
	return nil
}

// An Installation is a skill that was installed or uninstalled, as its event records it.
type Installation struct {
	Dir    string `json:"dir"`
	Name   string `json:"name"`
	Source string `json:"source"`
	Ref    string `json:"ref"`
	SHA    string `json:"sha"`
}

func record(ctx context.Context, p *project.Project, eventType, dir string, pin project.Pin) (Installation, error) {
	i := Installation{dir, pin.Name, pin.Source, pin.Ref, pin.SHA}
	return i, journal.Open(p).Append(ctx, journal.New(eventType, "", journal.ByCommand, i))
}

// Install copies a skill into the project and pins it. It does not enable it.
func Install(ctx context.Context, p *project.Project, r Request) (Installation, error) {
	commit, files, err := r.fetch(ctx)
	if err != nil {
		return Installation{}, err
	}
	source, _ := splitCredentials(r.URL)
	name, err := validate(files)
	if err != nil {
		return Installation{}, fmt.Errorf("%s does not hold a valid skill: %w", source, err)
	}
	dir := cmp.Or(r.Name, path.Base(name))
	pin := project.Pin{
		Name: name, Source: source, Path: r.dir(), Ref: r.Ref, SHA: commit,
		InstalledAt: project.Timestamp(time.Now()), Files: map[string]project.Digest{},
	}
	for _, f := range files {
		pin.Files[path.Join("skills", dir, f.name)] = project.DigestOf(f.data)
	}

	unlock, err := p.Lock(ctx, project.AssetsLock)
	if err != nil {
		return Installation{}, err
	}
	defer unlock()
	if err := checkPlace(p, dir, r.Force); err != nil {
		return Installation{}, err
	}
	if err := place(p, dir, &pin, files); err != nil {
		return Installation{}, err
	}
	return record(ctx, p, "skills.installed", dir, pin)
}

// validate returns the name of the skill that files make up.
func validate(files []file) (string, error) {
	contents := map[string][]byte{}
	for _, f := range files {
		contents[f.name] = f.data
	}
	if len(contents[project.InstructionsFile]) == 0 {
		return "", fmt.Errorf("it has no %s", project.InstructionsFile)
	}
	skill, doc, err := project.DecodeSkill("", contents[project.ManifestFile])
	if err == nil {
		err = cmp.Or(doc.Check(assets.Schema("skill-manifest"))...)
	}
	if e, ok := errors.AsType[*project.FileError](err); ok { // It is not in the project, as that would say.
		return "", fmt.Errorf("%s:%d: %w", project.ManifestFile, max(e.Line, 1), e.Err)
	}
	return skill.Name, err
}

func checkPlace(p *project.Project, dir string, force bool) error {
	pins, err := p.Pins()
	if err != nil {
		return err
	}
	switch pin, pinned := pins[dir]; {
	case pinned && !force:
		return fmt.Errorf("%s is installed already, at %.12s; replace it with --force", dir, pin.SHA)
	case !pinned && (p.Exists("skills/"+dir) || slices.Contains(assets.Skills(), dir)):
		return fmt.Errorf("%s is the name of a bundled skill or of one of your own; choose another with --name", dir)
	}
	return checkDir(dir)
}

// place puts files in skills/dir. The pin goes first, so that a crash leaves a
// skill that has drifted, never one that passes for the project's own.
func place(p *project.Project, dir string, pin *project.Pin, files []file) error {
	const draft = "runtime/cache/skill"
	if err := p.RemoveAll(draft); err != nil {
		return err
	}
	for _, f := range files {
		name := path.Join(draft, f.name)
		err := p.WriteFile(name, f.data)
		if err == nil && f.executable {
			err = p.Chmod(name, 0o755)
		}
		if err != nil {
			return err
		}
	}
	if err := p.SetPin(dir, pin); err != nil {
		return err
	}
	if err := p.RemoveAll("skills/" + dir); err != nil {
		return err
	}
	return p.Rename(draft, "skills/"+dir)
}

// Uninstall removes a skill that was installed, and its pin.
func Uninstall(ctx context.Context, p *project.Project, name string) (Installation, error) {
	unlock, err := p.Lock(ctx, project.AssetsLock)
	if err != nil {
		return Installation{}, err
	}
	defer unlock()
	pins, err := p.Pins()
	if err != nil {
		return Installation{}, err
	}
	dir := name
	if skill, err := p.Skill(name); err == nil {
		dir = skill.Dir
	}
	pin, pinned := pins[dir]
	if !pinned {
		return Installation{}, fmt.Errorf("%q was not installed with `owenwork skills install`; to stop using another skill, remove it from skills.enabled", name)
	}
	if err := p.RemoveAll("skills/" + dir); err != nil {
		return Installation{}, err
	}
	if err := p.SetPin(dir, nil); err != nil {
		return Installation{}, err
	}
	return record(ctx, p, "skills.uninstalled", dir, pin)
}
