package proxy

import (
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"time"

	"owenwork/internal/protocol"
	"owenwork/internal/runner/lease"
)

const (
	// parkTime is how long a claim waits at the hub, less than load balancers let a request idle.
	parkTime = 25 * time.Second
	// briefPark is for a claim that leaves agent orders out, and so is outdated once an agent ends.
	briefPark = time.Second
	// maxErrorPause is how soon a hub that has come back is noticed.
	maxErrorPause = 10 * time.Second
	// claimGrace is how long a drain waits to learn what its last claim took.
	claimGrace = 2 * time.Second
	// minPause keeps a hub that answers at once with nothing from making us spin.
	minPause = 10 * time.Millisecond
	// handoverPatience is about a quarter of what starting a child costs. In a chain,
	// the hub offers the next order just before the last one's child hears that it is done.
	handoverPatience = 2 * time.Millisecond
)

// A sweeper gets orders from the hub. It begins by polling, which every hub
// understands, and parks its claims once the hub shows that it can.
type sweeper struct {
	*pool
	parks bool
	// requestID belongs to a claim whose answer we have not heard, and may have taken orders.
	requestID string
	poll      polling

	// A conductor's proxy has a desk, a time by which to answer, and what it will answer with.
	desk     *desk
	until    time.Time
	loans    []*loan
	problems []string
}

func newSweeper(pool *pool) *sweeper {
	return &sweeper{pool: pool, poll: polling{cursor: -1, cooling: newCooling()}}
}

// run sweeps until ctx ends or the hub refuses us for good.
func (s *sweeper) run(ctx context.Context) error {
	for failures := 0; ctx.Err() == nil; {
		err := s.turn(ctx)
		if ctx.Err() == nil && final(err) {
			return explain(err)
		}
		failures = s.pause(ctx, err, failures)
	}
	s.withdraw(ctx)
	return nil
}

// final reports whether a turn failed in a way that another would too.
func final(err error) bool {
	return protocol.Refused(err) || protocol.StatusOf(err) == http.StatusUnauthorized
}

// pause follows a turn that ended with err. It takes and returns the number of failures in a row.
func (s *sweeper) pause(ctx context.Context, err error, failures int) int {
	switch {
	case ctx.Err() != nil:
	case err == nil:
		s.rest(ctx)
		return 0
	default:
		pause := lease.Pause(failures+1, maxErrorPause, err)
		s.log.Warn("cannot get work", "error", err, "retry", pause.Round(time.Millisecond))
		lease.Sleep(ctx, pause)
	}
	return failures + 1
}

// turn sweeps once, if there is room and may be work.
func (s *sweeper) turn(ctx context.Context) error {
	if !s.parks {
		if err := s.wake(ctx); err != nil || !s.poll.owed {
			return err
		}
	}
	room := s.room()
	if room == 0 {
		return nil
	}
	if s.poll.cooling.resting(s.cfg.Workflow, time.Now()) {
		return s.sweepInbox(ctx, nil)
	}

	asked, parked := time.Now(), s.parks
	resp, err := s.claim(ctx, room)
	switch {
	case err != nil:
		return err
	case resp.Claimed:
		if parked && len(resp.Orders) == 0 {
			lease.Sleep(ctx, 10*minPause-time.Since(asked))
		}
		return s.dispatchClaimed(ctx, resp.Orders)
	case s.cfg.Workflow != "":
		return s.swept(s.dispatchSwept(ctx, s.cfg.Workflow, resp))
	}
	return s.sweepInbox(ctx, resp)
}

// rest waits until another turn is worth taking.
func (s *sweeper) rest(ctx context.Context) {
	var due <-chan time.Time
	if !s.parks {
		due = time.After(s.poll.pause(max(s.cfg.PollInterval, minPause), time.Now()))
	} else if s.room() > 0 {
		return
	}
	select {
	case <-s.freed:
		s.poll.owed = true // a hub does not count a child's exit as a change
	case <-due:
	case <-ctx.Done():
	}
}

// claim asks for up to limit orders. A hub that does not understand answers
// with its inbox, or with all that the pinned instance offers.
func (s *sweeper) claim(ctx context.Context, limit int) (*protocol.WhatsNextResponse, error) {
	if s.requestID == "" {
		s.requestID = rand.Text()
	}
	kinds, limit := s.wanted(limit)
	req := protocol.WhatsNextRequest{
		Workflow:   s.cfg.Workflow,
		ServePools: s.cfg.Pools,
		Claim:      true,
		Limit:      limit,
		Kinds:      kinds,
		RequestID:  s.requestID,
	}
	ask, wait := s.ask, parkTime
	if s.desk != nil {
		wait = min(wait, time.Until(s.until))
	} else if s.cfg.Agents && len(kinds) == 1 {
		wait = briefPark
	}
	if s.parks && ctx.Err() == nil && wait > 0 {
		ask, req.WaitMs = s.cfg.Client.WhatsNext, wait.Milliseconds()
	}
	resp, err := ask(ctx, req)
	if err == nil {
		s.requestID, s.parks = "", resp.Claimed
	}
	return resp, err
}

// ask makes a request that does not park, and hears it out even if ctx ends.
func (s *sweeper) ask(ctx context.Context, req protocol.WhatsNextRequest) (*protocol.WhatsNextResponse, error) {
	ctx, cancel := lease.Grace(ctx, claimGrace)
	defer cancel()
	return s.cfg.Client.WhatsNext(ctx, req)
}

// withdraw repeats a parked claim that was cut short, to hand back what it took
// at that very moment. If this fails, those orders lapse at the hub.
func (s *sweeper) withdraw(ctx context.Context) {
	if !s.parks || s.requestID == "" {
		return
	}
	if resp, err := s.claim(ctx, 1); err == nil {
		_ = s.dispatchClaimed(ctx, resp.Orders)
	}
}

// dispatchClaimed starts orders that the hub chose for us. That hub also spaces out a failing step's runs.
func (s *sweeper) dispatchClaimed(ctx context.Context, orders []protocol.Handout) error {
	if len(orders) == 1 {
		s.awaitIdle(handoverPatience)
	}
	if s.desk != nil {
		return s.dispatchConducted(ctx, orders)
	}
	var jobs []*job
	for _, order := range orders {
		j := newJob(order)
		j.agent = order.Worker != protocol.KindCommand && s.cfg.Agents
		jobs = append(jobs, j)
	}
	return s.dispatch(ctx, jobs)
}

// dispatch starts the jobs that there is room for, and hands back the others at once, the last first.
// A place that comes free meanwhile is filled from those that are left, or the next sweep would claim them all again for it.
func (s *sweeper) dispatch(ctx context.Context, jobs []*job) error {
	for len(jobs) > 0 {
		if last := len(jobs) - 1; ctx.Err() != nil || s.room() == 0 {
			if err := s.handBack(ctx, jobs[last:], "", "the runner has no room for it"); err != nil {
				return err
			}
			jobs = jobs[:last]
			continue
		}
		j, rest := jobs[0], jobs[1:]
		if j.agent && s.agentRoom() == 0 {
			if err := s.handBack(ctx, jobs[:1], "", "the runner has no room for another agent"); err != nil {
				return err
			}
		} else if j.loan != nil {
			if err := s.lend(ctx, j); err != nil {
				return errors.Join(err, s.handBack(ctx, rest, "", "the runner cannot start it"))
			}
		} else if err := s.start(j); err != nil {
			return errors.Join(err,
				s.handBack(ctx, jobs[:1], protocol.Crashed, err.Error()),
				s.handBack(ctx, rest, "", "the runner cannot start it"))
		}
		jobs = rest
	}
	return nil
}

// handBack stops at the first failure: the rest would fare no better, and lapse at the hub in any case.
func (s *sweeper) handBack(ctx context.Context, jobs []*job, cause protocol.Cause, reason string) error {
	for _, j := range jobs {
		if err := s.release(ctx, j.run, cause, reason); err != nil {
			return err
		}
	}
	return nil
}
