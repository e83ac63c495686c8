package proxy

import (
	"context"
	"errors"
	"fmt"
	"time"

	"owenwork/internal/protocol"
	"owenwork/internal/runner/worktree"
)

// gather sweeps until it has something to tell a conductor, or wait is over. It sweeps at
// least once, and its error is that of the last sweep.
func (s *sweeper) gather(ctx context.Context, wait time.Duration) (loans []*loan, problems []string, err error) {
	s.until, s.loans, s.problems, s.poll.owed = time.Now().Add(wait), nil, nil, true
	// Only pauses end with the wait. A claim that is cut short may lose what it took.
	waiting, cancel := context.WithDeadline(ctx, s.until)
	defer cancel()
	for failures := 0; ; {
		if err = s.turn(ctx); len(s.loans)+len(s.problems) > 0 || final(err) {
			break
		}
		if failures = s.pause(waiting, err, failures); waiting.Err() != nil {
			break
		}
	}
	if ctx.Err() != nil {
		s.withdraw(ctx)
	}
	return s.loans, s.problems, explain(err)
}

// dispatchConducted sorts out orders that our hub chose for a conductor's proxy.
func (s *sweeper) dispatchConducted(ctx context.Context, orders []protocol.Handout) error {
	var jobs []*job
	var errs []error
	for _, order := range orders {
		j := newJob(order)
		// If ctx has ended, dispatch hands it back, whatever it is.
		if def, err := s.definition(ctx, order); err == nil {
			j.loan, _ = s.route(order, def)
		} else if ctx.Err() == nil {
			errs = append(errs, s.refuse(ctx, j, err))
			continue
		}
		jobs = append(jobs, j)
	}
	return errors.Join(append(errs, s.dispatch(ctx, jobs))...)
}

// lend passes a job to the conductor.
func (s *sweeper) lend(ctx context.Context, j *job) error {
	// No tool of a hold will tell the conductor where to work.
	if l := j.loan; s.desk.NoStamp && !l.command {
		order := protocol.Order{Workdir: l.Workdir, Worktree: l.Worktree}
		if _, err := worktree.Enter(ctx, &order, s.log); err != nil {
			return s.refuse(ctx, j, err)
		}
		l.Workdir = order.Workdir
	}
	if err := s.desk.lend(j.loan); err != nil {
		return s.refuse(ctx, j, err)
	}
	s.log.Info("passed to the conductor", "step", j.step, "order", j.run)
	s.loans = append(s.loans, j.loan)
	return nil
}

// refuse hands back an order that cannot be passed on, and tells both the hub and the conductor why.
func (s *sweeper) refuse(ctx context.Context, j *job, why error) error {
	s.log.Warn("handing an order back", "step", j.step, "order", j.run, "error", why)
	s.problems = append(s.problems, fmt.Sprintf("%s, an order of step %s, was handed back: %v", j.run, j.step, why))
	if j.ended != nil {
		j.ended(false)
	}
	return s.handBack(ctx, []*job{j}, protocol.Crashed, why.Error())
}
