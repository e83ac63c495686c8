package cli

import (
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"owenwork/internal/cli/display"
	"owenwork/internal/protocol"
	"owenwork/internal/runner/worktree"
)

func (o *operator) clean() *cobra.Command {
	return &cobra.Command{
		Use:   "clean ID",
		Short: "Remove a finished instance's worktrees, and its branches that are merged",
		Long: `Remove the worktrees of an instance that is done or cancelled, and those of its branches that
HEAD has all of. Run it in the repository where the steps ran. A worktree with uncommitted
changes stays, and so does a branch with unmerged commits; files that git ignores are deleted.`,
		Example: "  owenwork flow clean wf_4ab38481",
		Args:    exactly("ID"),
		RunE: o.run(func(ctx context.Context, args []string) error {
			status, err := o.client.Status(ctx, args[0])
			if err != nil {
				return err
			}
			if !status.Terminal || len(status.InFlight) > 0 {
				return fmt.Errorf("%s is not over, and may need its worktrees; to give it up, use `owenwork flow cancel` first", display.ShortID(status.Workflow))
			}
			repo, err := worktree.Find(ctx, o.place.Dir)
			if err != nil {
				return err
			}
			kept := []worktree.Remains{}
			for _, b := range status.Branches {
				if b.Branch == "" {
					continue
				}
				left, err := repo.Clean(ctx, b.Branch, worktree.Scope{Ignored: true, Branch: true})
				if err != nil {
					return err
				} else if left.Exists || left.Dir != "" {
					kept = append(kept, left)
				}
			}
			return o.printKept(kept)
		}),
	}
}

// markGone notes which branches of a finished instance the repository here lacks. The hub only names them.
func (o *operator) markGone(ctx context.Context, status *protocol.Status) {
	if !status.Terminal || len(status.Branches) == 0 {
		return
	}
	repo, err := worktree.Find(ctx, o.place.Dir)
	if err != nil {
		return
	}
	here, err := repo.Branches(ctx) // git sorts them
	for i, b := range status.Branches {
		if _, found := slices.BinarySearch(here, b.Branch); err == nil && b.Branch != "" && b.Detail == "" && !found {
			status.Branches[i].Detail = "this repository has no such branch: it was cleaned up, or made elsewhere"
		}
	}
}

func (o *operator) printKept(kept []worktree.Remains) error {
	if o.json || len(kept) == 0 {
		return o.line(map[string][]worktree.Remains{"kept": kept}, "this repository has none of its worktrees or branches now")
	}
	for _, left := range kept {
		if left.Dir != "" {
			fmt.Println(display.Line("kept " + left.Dir + ": " + left.Why))
		} else {
			fmt.Println(display.Line("kept " + left.Branch + ": it is not merged, or is checked out"))
		}
	}
	return nil
}
