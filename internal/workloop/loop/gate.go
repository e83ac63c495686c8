package loop

import (
	"fmt"
	"slices"
	"strings"

	"owenwork/internal/workloop/item"
	"owenwork/internal/workloop/journal"
	"owenwork/internal/workloop/project"
)

// askApproval stops at a gate.
func (c *change) askApproval(to string) (err error) {
	c.gate, err = c.request(item.Request{
		Kind: item.Approval, Action: item.MoveTo(c.item.ID, to),
		Question: fmt.Sprintf("May %s (%s) go from %s to %s?", c.item.ID, c.item.Title, c.item.State, to),
	}, journal.ByProgram)
	return err
}

// approve records in a move who allowed it, and on what source.
func (c *change) approve(m *item.Move, approver string) (err error) {
	if err := c.mayApprove(approver); err != nil {
		return err
	}
	m.ApprovedBy, m.IdentifiedBy = approver, "--by, unverified"
	m.Tree, err = sourceTree(c.ctx, c.project.Root())
	return err
}

func (l *Loop) mayApprove(name string) error {
	policy, err := l.policy()
	if err != nil {
		return err
	}
	if allowed := policy.Approvals.Approvers; len(allowed) > 0 && !slices.Contains(allowed, name) {
		return project.Errorf(project.PolicyFile, "%q is not among approvals.approvers; ask one of: %s", name, strings.Join(allowed, ", "))
	}
	return nil
}
