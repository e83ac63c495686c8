package up

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"owenwork/internal/cli/display"
	"owenwork/internal/hub"
	"owenwork/internal/protocol"
	"owenwork/internal/runner/proxy"
	"owenwork/internal/workflow"
)

// A Refusal is an instance that was not resumed, as it stands, and why not.
type Refusal struct {
	error
	Status    *protocol.Status
	Artifacts []protocol.Artifact
}

func (s *session) refuse(ctx context.Context, why error) error {
	status, artifacts, err := s.read(ctx)
	if err != nil {
		return errors.Join(why, err)
	}
	return &Refusal{why, status, artifacts}
}

// resume brings an instance up to date with the file and the inputs, or
// refuses if that would mix old results with new ones unseen.
func (s *session) resume(ctx context.Context, p *proxy.Proxy) error {
	plan, err := s.hub.Plan(ctx, s.id, s.Job)
	if err != nil || plan.Cancelled {
		return err
	}
	s.Up.Budget = plan.Budget
	if err := s.checkPlan(plan); err != nil {
		return s.refuse(ctx, err)
	}
	s.sayf("Resuming %s (%s)", s.Def.Name, s.id)
	reused := slices.Concat(plan.Reused, plan.BelowEdit)
	if err := s.checkTree(ctx, reused); err != nil {
		return s.refuse(ctx, err)
	}
	if len(reused) > 0 {
		s.sayf("Reusing the results of: %s", display.List(reused))
	}
	if edited := slices.DeleteFunc(plan.Edited, func(name string) bool { return slices.Contains(plan.BelowEdit, name) }); len(edited) > 0 {
		s.sayf("Edited since they ran: %s", display.List(edited))
	}

	if err := p.Interrupt(ctx, func(run string) bool { return !slices.Contains(plan.Outdated, run) }); err != nil {
		return err
	}
	if err := s.hub.Resume(ctx, s.id, s.Job, s.began); err != nil {
		return err
	}
	return os.RemoveAll(s.folder.stopFile())
}

func (s *session) checkPlan(plan hub.Plan) error {
	switch {
	case len(plan.Unsafe) > 0:
		return fmt.Errorf("%s is still running and cannot be undone, but %s has changed it; put the step back as it was until it has ended",
			display.List(plan.Unsafe), s.Up.File)
	case len(plan.Moved) > 0:
		return fmt.Errorf("%s has run and cannot be undone, and an edit to the calls of %s could make it run again; put those back as they were, or start again:\n  %s",
			display.List(plan.Moved), s.Up.File, s.sameWith("--new"))
	case len(plan.BelowInput) > 0:
		return fmt.Errorf("the terminal step %s has already run on the old value of an --input that has changed; give the old value to resume, or start again:\n  %s",
			display.List(plan.BelowInput), s.sameWith("--new"))
	case len(plan.BelowEdit) > 0 && !s.Keep:
		return s.askNewOrKeep(fmt.Sprintf("an edit to %s affects a terminal step that has already run, and would not run again: %s",
			s.Up.File, display.List(plan.BelowEdit)))
	case s.overtaken && !s.Keep && (len(s.Inputs) < len(s.Def.Inputs) || slices.ContainsFunc(s.Def.Steps, (*workflow.Step).Irreversible)):
		// Its old inputs and results could undo what the later one did.
		return s.askNewOrKeep(fmt.Sprintf("%s is unfinished, but a later run has finished; to be rid of it, use `owenwork flow cancel %[1]s`", display.ShortID(s.id)))
	}
	return nil
}

// checkTree refuses to reuse results from before a change to the working tree.
func (s *session) checkTree(ctx context.Context, reused []string) error {
	if s.Keep || len(reused) == 0 {
		return nil
	}
	before, err := os.ReadFile(s.folder.stopFile())
	switch {
	case errors.Is(err, fs.ErrNotExist):
		s.sayf("The last `up` was cut short, so changes to files since then cannot be told from its own; use --new if there were any")
		return nil
	case err != nil:
		return err
	case string(before) == finishedOnce:
		if s.tree(ctx) != "" {
			return s.askNewOrKeep("this run had finished, and the git working tree may have changed since these steps saw it: " + display.List(reused))
		}
	case len(before) > 0 && string(before) != s.tree(ctx):
		return s.askNewOrKeep("the git working tree has changed since this run stopped, and these finished steps saw the old one: " + display.List(reused))
	}
	return nil
}

func (s *session) askNewOrKeep(why string) error {
	return fmt.Errorf("%s\n  %s   # start again\n  %s  # keep those results and run what is left",
		why, s.sameWith("--new"), s.sameWith("--keep"))
}

// sameWith returns this session's command with one more flag.
func (s *session) sameWith(flag string) string {
	return s.Place.Up(s.Up, slices.Concat(s.Flags, []string{flag})...)
}
