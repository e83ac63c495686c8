package doctor

import (
	"context"
	"errors"
	"path"
	"strings"
	"time"

	"owenwork/internal/workloop/assets"
	"owenwork/internal/workloop/discuss"
	"owenwork/internal/workloop/journal"
	"owenwork/internal/workloop/loop"
	"owenwork/internal/workloop/project"
)

// Check runs every check.
func Check(ctx context.Context, p *project.Project) Report {
	c := newChecker(p)
	c.all(ctx)
	return c.Report
}

// Fix restores what is missing and rebuilds what is derived, and then runs every check.
func Fix(ctx context.Context, p *project.Project) Report {
	c := newChecker(p)
	restored, err := assets.Repair(ctx, p, assets.Restore)
	c.fail(err)
	for _, change := range restored {
		if change.Action != assets.Kept {
			c.Fixed = append(c.Fixed, change)
		}
	}
	c.work(ctx, true)
	stale, _ := discuss.Check(ctx, p) // The check that follows reports what is left.
	for _, id := range stale {
		if _, err := discuss.Read(ctx, p, id); !c.fail(err) {
			c.fixed(discuss.File(id), "rebuilt from the journal")
		}
	}
	if p.Exists(project.ContextIndexFile) {
		_, err := p.IndexContext(time.Now())
		c.fail(err)
	}
	c.all(ctx)
	return c.Report
}

func (c *checker) fixed(name, how string) {
	c.Fixed = append(c.Fixed, assets.Change{Path: path.Join(project.Dir, name), Action: "updated", Note: how})
}

func (c *checker) all(ctx context.Context) {
	c.seeds()
	c.assets("")
	c.pins()
	c.settings()
	c.work(ctx, false)
	c.requests()
	c.threads(ctx)
	if !assets.Integrated(c.Project) {
		c.warn(errors.New("agents are not told about the work loop; `owenwork integrate` adds it to AGENTS.md"))
	}
}

// work checks the journal and the items, and with fix repairs them.
func (c *checker) work(ctx context.Context, fix bool) {
	problems, err := loop.Check(ctx, c.Project, fix)
	for _, problem := range problems {
		if !problem.Fixed {
			c.fail(problem.Err)
		} else if in, ok := errors.AsType[*project.FileError](problem.Err); ok {
			c.fixed(in.Name, withoutRemedy(in.Err))
		} else {
			c.fixed(journal.File, withoutRemedy(problem.Err))
		}
	}
	c.fail(err)
}

func withoutRemedy(problem error) string {
	what, _, _ := strings.Cut(problem.Error(), "; `owenwork doctor --fix`")
	return what
}

// requests checks the files that the journal has not already found fault with.
func (c *checker) requests() {
	for _, name := range c.yamlFiles("state/input") {
		if !c.reported(name) {
			c.decode(name, "input-request", new(any))
		}
	}
}

func (c *checker) threads(ctx context.Context) {
	stale, problems := discuss.Check(ctx, c.Project)
	c.fail(problems...)
	for _, id := range stale {
		c.warn(project.Errorf(discuss.File(id), "behind the journal, as after a merge; `owenwork doctor --fix` rebuilds it"))
	}
}
