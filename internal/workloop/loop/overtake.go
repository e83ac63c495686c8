package loop

import (
	"cmp"
	"context"
	"slices"

	"owenwork/internal/workloop/item"
)

// overtake keeps a slow step from holding up the rest of its pipeline. If a run that ended before the others
// has passed, it collects that and claims the steps that can now begin. Anything else might send the work
// back or stop the drive, so it is left to the next leg, which also meets any error again. Then ok is false.
func (l *Loop) overtake(ctx context.Context, order Order, ended *item.Run) (claimed []*Handover, ok bool) {
	if cmp.Or(ctx.Err(), l.checkRules()) != nil || !l.passes(ctx, ended) || l.collectAndSay(ctx, ended.ID) != nil {
		return nil, false
	}
	var d Dispatched
	_, err := l.update(ctx, ended.Item, func(c *change) error {
		if workable(c.item) != nil || c.item.Held() || c.item.Underway() != ended.Pipeline {
			return halt{}
		}
		steps, err := c.pipelineSteps(c.item, ended.Pipeline)
		if err != nil {
			return err
		}
		untried := slices.DeleteFunc(steps, func(s item.Step) bool { return s.Run != nil })
		return c.assign(&d, order, ended.Pipeline, untried)
	})
	if err != nil {
		d.release()
		return nil, false
	}
	return d.Runs, true
}

// passes reports whether collecting a run would find that it has passed.
func (l *Loop) passes(ctx context.Context, run *item.Run) (passed bool) {
	_, err := l.update(ctx, run.Item, func(c *change) error {
		out, err := c.readOutput(run)
		passed = err == nil && out.outcome().Passed()
		return err
	})
	return passed && err == nil
}
