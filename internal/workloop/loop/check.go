package loop

import (
	"context"

	"owenwork/internal/workloop/project"
)

// A Problem is something wrong with the journal or an item. Its text includes the remedy.
type Problem struct {
	Err   error
	Fixed bool
}

// Check finds the problems in the journal and the items, and with fix repairs those that need no decision.
func Check(ctx context.Context, p *project.Project, fix bool) ([]Problem, error) {
	return nil, nil
}
