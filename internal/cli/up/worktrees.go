package up

import (
	"context"
	"slices"

	"owenwork/internal/protocol"
	"owenwork/internal/runner/worktree"
	"owenwork/internal/workflow"
)

// checkCheckout refuses at once a workflow whose worktrees could not be made here.
// It returns a warning if they would lack the user's latest changes.
func (s *session) checkCheckout(ctx context.Context) (warning string, err error) {
	if !slices.ContainsFunc(append(s.Def.Needs(), s.Def), worksInWorktreeHere) {
		return "", nil
	}
	repo, err := worktree.Find(ctx, s.Up.Dir)
	if err != nil {
		return "", err
	}
	return repo.Check(ctx)
}

// worksInWorktreeHere is false for a workflow that takes every step to a repository of its choice.
func worksInWorktreeHere(def *workflow.Def) bool {
	return def.Worktree != "" && slices.ContainsFunc(def.Steps, func(step *workflow.Step) bool {
		return step.Judge == nil && step.Call == nil && step.Kind() != workflow.Human && step.Workdir == "" && step.WorkdirFrom == nil
	})
}

// tidy removes the worktrees whose work is done and committed, so that their branches can be checked
// out. Once the instance is over, branches with nothing of their own go too, from git and from status.
func (s *session) tidy(ctx context.Context, status *protocol.Status) {
	if len(status.Branches) == 0 {
		return
	}
	repo, err := worktree.Find(ctx, s.Up.Dir)
	if err != nil {
		return // its steps worked elsewhere
	}
	for i := range status.Branches {
		b := &status.Branches[i]
		if b.Branch == "" || b.State != protocol.StepDone && !status.Terminal {
			continue
		}
		switch left, err := repo.Clean(ctx, b.Branch, worktree.Scope{Branch: status.Terminal}); {
		case err != nil:
			s.log.Warn("cannot clean up", "branch", b.Branch, "error", err)
		case left.Deleted && b.State == protocol.StepDone:
			b.Branch, b.Detail = "", "it has nothing that HEAD lacks"
		case left.Deleted:
			b.Branch = ""
		case left.Dir != "" && b.State == protocol.StepDone:
			b.Detail = "its worktree is kept: " + left.Why
		}
	}
}
