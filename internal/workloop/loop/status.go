package loop

import (
	"cmp"
	"context"
	"maps"
	"path"
	"slices"

	"owenwork/internal/workloop/item"
	"owenwork/internal/workloop/journal"
	"owenwork/internal/workloop/project"
)

// A Status says where an item stands and what it waits for.
type Status struct {
	ID    string `json:"id"`
	Title string `json:"title"`
	item.Position
	Profile   string `json:"profile"`
	Dir       string `json:"directory"` // from the top of the repository
	CreatedAt string `json:"created_at"`
	UpdatedAt string `json:"updated_at,omitempty"`
	Events    int    `json:"events"`
	// Fork has the states that merged branches disagree between.
	Fork     []string        `json:"fork,omitempty"`
	Pending  []*item.Run     `json:"pending_runs,omitempty"`
	Requests []*item.Request `json:"pending_requests,omitempty"`
	// Steps are those of the pipeline that is under way, or else of the stage. A list of items leaves them out.
	Steps []item.Step `json:"steps,omitempty"`
	// Next has commands that take the item further. A list of items leaves them out.
	Next []string `json:"next,omitempty"`
	// Cost is nil if the item has no budget and no agent has reported any spending.
	Cost *Cost `json:"cost,omitempty"`

	History []journal.Event `json:"-"`
}

func summarize(it *item.Item) Status {
	return Status{
		ID: it.ID, Title: it.Title, Position: it.Position, Profile: it.Profile, Dir: path.Join(project.Dir, it.Dir()),
		CreatedAt: it.CreatedAt, UpdatedAt: it.UpdatedAt, Events: len(it.Events), History: it.Events,
		Fork: it.Fork(), Pending: it.Pending(), Requests: it.Open(), Cost: costOf(it),
	}
}

// status does without the steps if the settings are unreadable. The command that needs them says why.
func (l *Loop) status(it *item.Item) Status {
	s := summarize(it)
	if name := it.Underway(); name != "" {
		s.Steps, _ = l.pipelineSteps(it, name)
	} else if it.State != item.Archived {
		s.Steps, _ = l.stageSteps(it, it.Stage)
	}
	s.Next = l.next(it, s.Steps)
	return s
}

func (l *Loop) next(it *item.Item, steps []item.Step) []string {
	var next []string
	switch {
	case it.Fork() != nil:
		return settlements(it)
	case it.State == item.Archived:
		return nil
	}
	for _, r := range it.Open() {
		// A merge can bring an approval for a move that has been made. The next move withdraws it.
		if r.Kind == item.Approval {
			if _, err := l.edge(it, r.Action.Target); err != nil {
				continue
			}
		}
		next = append(next, Responses(r)...)
	}
	if it.State == item.Blocked {
		return append(next, command("unblock", it.ID))
	}
	for _, run := range it.Pending() {
		if it.Current(run) {
			next = append(next, command("run", "collect", run.ID))
		}
	}
	if len(next) > 0 {
		return next
	}

	left := item.Unfinished(steps)
	way, err := l.onward(it)
	switch {
	case err == nil && way.Ended() && (len(left) == 0 || it.State == item.Shipped):
		return []string{command("archive", it.ID)}
	case err == nil && len(steps) == 0 && it.State != item.Intake:
		return []string{command("advance", it.ID)}
	case err == nil && slices.ContainsFunc(left, func(s item.Step) bool { return s.Run != nil && s.Run.Outcome.Reworks() }):
		if _, err := l.edge(it, item.Implementing); err == nil && it.State == item.Verifying {
			next = append(next, command("transition", it.ID, item.Implementing))
		}
	}
	return append(next, command("run", it.ID))
}

// Status describes an item.
func (l *Loop) Status(ctx context.Context, name string) (Status, error) {
	it, err := l.viewItem(ctx, name)
	if err != nil {
		return Status{}, err
	}
	return l.status(it), nil
}

func (l *Loop) viewItem(ctx context.Context, name string) (*item.Item, error) {
	id, err := l.findItem(ctx, name)
	if err != nil {
		return nil, err
	}
	return l.view(ctx, id)
}

// List describes the items, oldest first.
func (l *Loop) List(ctx context.Context, archivedToo bool) ([]Status, error) {
	items, err := l.listed(ctx, archivedToo)
	list := []Status{}
	for _, it := range items {
		if err := cmp.Or(collision(it), fork(it)); err != nil {
			l.warn(err)
		}
		if it.Exists() && (archivedToo || it.State != item.Archived) {
			list = append(list, summarize(it))
		}
	}
	slices.SortStableFunc(list, func(a, b Status) int { return cmp.Compare(a.History[0].ID, b.History[0].ID) })
	return list, err
}

// all folds the whole journal. The result is in order of id, and includes what was never created.
func (l *Loop) all() ([]*item.Item, error) { return l.fold(l.journal.Items()) }

// listed is [Loop.all], except that it need not fold the archived items unless they are wanted.
func (l *Loop) listed(ctx context.Context, archivedToo bool) ([]*item.Item, error) {
	if archivedToo {
		return l.all()
	}
	return l.fold(l.journal.Unsettled(ctx))
}

func (l *Loop) fold(events map[string][]journal.Event, err error) ([]*item.Item, error) {
	var items []*item.Item
	for _, id := range slices.Sorted(maps.Keys(events)) {
		it := item.Fold(id, events[id])
		l.supplement(it)
		items = append(items, it)
	}
	return items, err
}

// Events returns an item's events in order, or with "" everyone's.
func (l *Loop) Events(ctx context.Context, name string) ([]journal.Event, error) {
	if name == "" {
		return l.journal.All()
	}
	id, err := l.findItem(ctx, name)
	if err != nil {
		return nil, err
	}
	it, err := l.load(ctx, id)
	if err != nil {
		return nil, err
	}
	return it.Events, nil
}

// stageSteps returns the state of each skill that the configuration gives a stage.
func (l *Loop) stageSteps(it *item.Item, stage string) ([]item.Step, error) {
	config, err := l.config()
	if err != nil {
		return nil, err
	}
	var steps []item.Step
	for _, name := range config.Skills.StageSkills[stage] {
		skill, err := l.project.Skill(name)
		if err != nil { // That matters only once the skill is to be run.
			skill = &project.Skill{Dir: path.Base(name), Name: name}
		}
		steps = append(steps, it.SkillStep(skill, stage))
	}
	return steps, nil
}

func (l *Loop) pipelineSteps(it *item.Item, name string) ([]item.Step, error) {
	policy, err := l.policy()
	if err != nil {
		return nil, err
	}
	pipeline, err := l.project.Pipeline(name)
	if err != nil {
		return nil, err
	}
	return it.PipelineSteps(pipeline, policy.Budgets.MaxParallelAgents), nil
}

// PendingRuns returns the runs of active items that have yet to be collected.
func (l *Loop) PendingRuns(ctx context.Context) ([]*item.Run, error) {
	items, err := l.List(ctx, false)
	runs := []*item.Run{}
	for _, it := range items {
		runs = append(runs, it.Pending...)
	}
	return runs, err
}
