package proxy

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"owenwork/internal/protocol"
)

// sweepInterval is the longest time between sweeps, since a hub may notice its own timers only when swept.
const sweepInterval = 30 * time.Second

// polling is what a sweeper keeps for a hub that cannot park, limit or filter a
// claim, and whose orders do not say what kind they are.
type polling struct {
	cursor int64
	// owed stays set until a sweep completes, as the hub says only once that something changed.
	owed    bool
	last    time.Time
	cooling *cooling
}

// pause returns the time until the next poll.
func (p *polling) pause(interval time.Duration, now time.Time) time.Duration {
	if next := p.cooling.next(); !next.IsZero() {
		return min(interval, next.Sub(now))
	}
	return interval
}

// wake finds out whether a sweep is owed.
func (s *sweeper) wake(ctx context.Context) error {
	resp, err := s.cfg.Client.Wake(ctx, s.poll.cursor)
	if err != nil {
		return err
	}
	now := time.Now()
	cooled := s.poll.cooling.expire(now)
	s.poll.cursor = resp.Cursor
	s.poll.owed = s.poll.owed || resp.Changed || cooled || now.Sub(s.poll.last) >= sweepInterval
	return nil
}

// swept notes the end of a sweep.
func (s *sweeper) swept(err error) error {
	if err == nil {
		s.poll.owed, s.poll.last = false, time.Now()
	}
	return err
}

// sweepInbox claims from each instance that has work for us. It fetches the inbox if given none.
func (s *sweeper) sweepInbox(ctx context.Context, inbox *protocol.WhatsNextResponse) (err error) {
	if inbox == nil {
		if inbox, err = s.cfg.Client.WhatsNext(ctx, protocol.WhatsNextRequest{}); err != nil {
			return err
		}
	}
	var failure error
	for _, row := range inbox.Instances {
		if ctx.Err() != nil || s.room() == 0 {
			return failure // the sweep is still owed
		}
		if s.cfg.Workflow != "" && s.cfg.Workflow != row.Workflow || !s.poll.cooling.worthAsking(row, time.Now()) {
			continue
		}
		resp, err := s.ask(ctx, protocol.WhatsNextRequest{Workflow: row.Workflow, ServePools: s.cfg.Pools})
		if err == nil {
			resp.Def = cmp.Or(resp.Def, row.Def)
			err = s.dispatchSwept(ctx, row.Workflow, resp)
		}
		// One instance's trouble must not keep us from the others.
		switch status := protocol.StatusOf(err); {
		case err == nil:
		case status == 0 || status == http.StatusUnauthorized || status == http.StatusTooManyRequests:
			return err
		case protocol.Refused(err):
			s.log.Warn("the hub refuses an instance that it lists", "workflow", row.Workflow, "error", err)
		default:
			failure = err
		}
	}
	return s.swept(failure)
}

// dispatchSwept sorts out all that an instance offered. What this proxy cannot run
// goes straight back, and the instance is left alone for a while unless it has more.
func (s *sweeper) dispatchSwept(ctx context.Context, workflow string, resp *protocol.WhatsNextResponse) error {
	if len(resp.Orders) == 0 {
		return nil
	}
	now, cooling := time.Now(), s.poll.cooling
	var ours, others []*job
	var retries []time.Time
	for _, order := range resp.Orders {
		order.Workflow, order.Def = workflow, resp.Def
		f, j, usable := firing{workflow, order.Step, order.Key}, newJob(order), false
		j.ended = func(delivered bool) { cooling.ended(f, delivered, time.Now()) }
		if def, err := s.definition(ctx, order); err == nil {
			j.loan, usable = s.route(order, def)
			j.agent = s.cfg.Agents && def.Step(order.Step) != nil && def.Step(order.Step).ForAgent()
		} else {
			s.log.Warn("cannot tell what kind an order is", "order", j.run, "error", err)
		}
		switch retry := cooling.retryAt(f); {
		case !usable:
			s.log.Info("leaving an order to a conductor", "step", j.step, "order", j.run)
			others, retries = append(others, j), append(retries, now.Add(othersDelay))
		case retry.After(now):
			others, retries = append(others, j), append(retries, retry)
		default:
			ours = append(ours, j)
		}
	}
	if len(others) > 0 {
		cooling.rest(workflow, len(others), slices.MinFunc(retries, time.Time.Compare))
	}
	return errors.Join(s.dispatch(ctx, ours), s.handBack(ctx, others, "", "this runner cannot run it now"))
}
