package loop

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"time"

	"owenwork/internal/budget"
	"owenwork/internal/harness"
	"owenwork/internal/workloop/item"
	"owenwork/internal/workloop/journal"
)

// converses reports whether an adapter's agents can be asked to mend an answer.
func converses(adapter string) bool { return adapter == harness.Claude || adapter == harness.Codex }

// meters reports whether an integration's agents say what they spend.
func meters(in harness.Integration) bool { return converses(in.Adapter) || len(in.Reports) > 0 }

// A courier takes runs to agents.
type courier struct {
	Order
	adapter harness.Adapter
	log     io.Writer
}

// A report is how the agent of a run ended.
type report struct {
	*Handover
	result harness.Result
	err    error
}

// A plea asks for a larger share for a run that has used its own.
type plea struct {
	*Handover
	used  budget.Amount
	share chan budget.Amount
}

// raiseShare journals a larger share, if the budget has one, before the agent may spend it.
func (l *Loop) raiseShare(ctx context.Context, p plea) error {
	share := p.Share
	_, err := l.update(ctx, p.Item, func(c *change) error {
		if run := c.item.Run(p.ID); run != nil && run.Spending() {
			if share = c.item.RaisedShare(run, p.used); share != run.Share {
				c.record(item.EventRaised, journal.ByProgram, item.Raise{Run: p.ID, Share: share})
			}
		}
		return nil
	})
	if err == nil {
		p.Share = share
	}
	return err
}

// deliver dispatches the runs that d has claimed, and records each cost and failure as it comes.
// A drive adds to d the steps of its pipeline that become ready meanwhile, until a run does not pass.
func (l *Loop) deliver(ctx context.Context, via courier, d *Dispatched) error {
	reports, pleas := make(chan report), make(chan plea)
	var working []*Handover
	start := func(runs []*Handover) {
		for _, h := range runs {
			if h.claim != nil {
				working = append(working, h)
				l.launch(ctx, via, h, reports, pleas)
			}
		}
	}
	start(d.Runs)
	poll := time.NewTicker(cancelPoll)
	defer poll.Stop()
	var errs []error
	for onward := l.driver != nil; len(working) > 0; {
		select {
		case <-poll.C:
			l.stopCancelled(ctx, working)
		case p := <-pleas:
			errs = append(errs, l.raiseShare(context.WithoutCancel(ctx), p))
			p.share <- p.Share
		case r := <-reports:
			working = slices.DeleteFunc(working, func(h *Handover) bool { return h == r.Handover })
			if r.err != nil || meters(via.Harness) {
				errs = append(errs, l.recordReport(context.WithoutCancel(ctx), r, meters(via.Harness)))
			}
			r.release()
			if onward = onward && len(working) > 0 && r.err == nil && cmp.Or(errs...) == nil; onward {
				var more []*Handover
				more, onward = l.overtake(ctx, via.Order, r.Run)
				d.Runs = append(d.Runs, more...)
				start(more)
			}
		}
	}
	return errors.Join(errs...)
}

// launch hands a run over in a goroutine, which ends with a report.
func (l *Loop) launch(ctx context.Context, via courier, h *Handover, reports chan<- report, pleas chan<- plea) {
	ctx, stop := context.WithCancelCause(ctx)
	h.stop = stop
	if l.driver != nil {
		l.driver.starting(h)
		h.job.Env = l.driver.env()
	}
	h.job.Raise = func(used budget.Amount) budget.Amount {
		p := plea{h, used, make(chan budget.Amount)}
		pleas <- p
		return <-p.share
	}
	go func() {
		defer stop(nil)
		result, err := l.hand(ctx, via, h)
		if errors.Is(context.Cause(ctx), errCancelled) {
			err = errCancelled
		}
		reports <- report{h, result, err}
	}()
}

func (l *Loop) hand(ctx context.Context, via courier, h *Handover) (result harness.Result, err error) {
	dir := runDir(h.ID)
	// If an earlier command was killed, what is left of its agent must not work beside the new one.
	l.killOrphans(dir)
	h.job.Log, h.job.Started = via.log, l.saveGroup(dir)
	if converses(via.Harness.Adapter) {
		result, err = harness.Converse(ctx, via.adapter, h.job, h.check)
	} else {
		result, err = via.adapter.Dispatch(ctx, h.job)
	}
	if err == nil && result.Output != nil {
		err = l.project.WriteFile(path.Join(dir, harness.OutputFile), result.Output)
	}
	if err == nil && result.Delivered {
		err = l.project.WriteFile(path.Join(dir, deliveredFile), nil)
	}
	return result, err
}

// check refuses what collecting would, while the agent can still mend it.
func (h *Handover) check(answer []byte) error {
	switch {
	case len(answer) > maxOutput:
		return errors.New("it is over 8 MiB; put long results in artifacts")
	case !json.Valid(answer):
		return errors.New("it is not JSON")
	}
	out, err := judge(answer, h.schema)
	if err == nil && out.answersAnother(h.ID) {
		return fmt.Errorf("its invocation_id must be %s", h.ID)
	}
	return err
}

func (l *Loop) recordReport(ctx context.Context, r report, metered bool) error {
	_, err := l.update(ctx, r.Item, func(c *change) error {
		run := c.item.Run(r.ID)
		if run != nil && metered {
			charge := item.Charge{Run: r.ID, Used: r.result.Usage.Amount(), Final: r.result.Final}
			for _, tool := range r.result.Denied {
				charge.Denied = append(charge.Denied, c.portable(tool))
			}
			c.record(item.EventCharged, journal.ByProgram, charge)
		}
		if r.err == nil {
			return nil
		}
		outcome := r.failure(time.Now())
		r.Error = outcome.Error
		// The run may have been cancelled, or collected by its own agent.
		if run != nil && run.Status == item.RunPending {
			c.fail(run, outcome)
		}
		return nil
	})
	return err
}

// failure says what went wrong, and whether that counts against the skill.
func (r report) failure(now time.Time) item.Outcome {
	o := item.Outcome{Error: r.err.Error(), Excused: errors.Is(r.err, harness.ErrInterrupted) || r.result.Usage.Amount().Reaches(r.Share)}
	if limit, ok := errors.AsType[*harness.LimitError](r.err); ok {
		o.Excused, o.LimitedUntil = true, cmp.Or(limit.ResetAt, now.Add(budget.LimitReset)).UTC()
	}
	return o
}
