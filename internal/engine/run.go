package engine

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"owenwork/internal/workflow"
)

// An Outcome is how a run was closed.
type Outcome string

// The outcomes that mean something to the engine or the hub.
const (
	OK     Outcome = "ok"
	Failed Outcome = "failed"
	NoWork Outcome = "no_work"
	// Released runs spend no daily budget and restart no cadence.
	Released Outcome = "released"
)

// A Lapse is why a lease was reaped.
type Lapse string

// The causes of a reap.
const (
	HeartbeatLost Lapse = "heartbeat-lost"
	MaxLease      Lapse = "max-lease-exceeded"
	Forced        Lapse = "forced"
)

// A Run is one claim on a task. Its JSON form is stored.
type Run struct {
	// Seq numbers the instance's runs from 1, in claim order.
	Seq int    `json:"-"`
	ID  string `json:"id"`
	Task
	ClaimedAt   time.Time `json:"claimedAt"`
	HeartbeatAt time.Time `json:"heartbeatAt,omitzero"`
	EndedAt     time.Time `json:"endedAt,omitzero"`
	// A reaped run has a Lapse, and no Outcome unless it is closed later.
	Outcome Outcome `json:"outcome,omitempty"`
	Lapse   Lapse   `json:"lapse,omitempty"`
	// Returned says that its holder closed it as released.
	Returned bool `json:"returned,omitempty"`
	// Order is nil once the run has lost or given up its lease.
	Order *Order `json:"order,omitempty"`
}

// Live reports whether the run still holds its lease.
func (r *Run) Live() bool { return r.Order != nil }

func (r *Run) lastHeard() time.Time {
	if r.HeartbeatAt.After(r.ClaimedAt) {
		return r.HeartbeatAt
	}
	return r.ClaimedAt
}

func (in *Instance) addRun(run *Run) {
	in.runs = append(in.runs, run)
	in.runsByID[run.ID] = run
	in.history[run.Task] = append(in.history[run.Task], run)
	in.byStep[run.Step] = append(in.byStep[run.Step], run)
	if run.Outcome != Released {
		in.paced[run.Step] = append(in.paced[run.Step], run)
	}
	if run.Live() {
		in.leases[run.Task] = run
		in.open[run.Step]++
	}
}

// Runs returns every run, oldest first. The caller must not change them.
func (in *Instance) Runs() []*Run { return in.runs }

// History returns a task's runs, oldest first. The caller must not change them.
func (in *Instance) History(task Task) []*Run { return in.history[task] }

// RunsOf returns a step's runs, oldest first. The caller must not change them.
func (in *Instance) RunsOf(step *workflow.Step) []*Run { return in.byStep[step.Name] }

// Lease returns the live run of a task, or nil.
func (in *Instance) Lease(task Task) *Run { return in.leases[task] }

// Leases returns the live runs, oldest first.
func (in *Instance) Leases() []*Run {
	return slices.SortedFunc(maps.Values(in.leases), func(a, b *Run) int { return cmp.Compare(a.Seq, b.Seq) })
}

// Open counts a step's live runs.
func (in *Instance) Open(step *workflow.Step) int { return in.open[step.Name] }

// Working reports whether any run is live.
func (in *Instance) Working() bool { return len(in.leases) > 0 }

func (in *Instance) findRun(id string) (*Run, error) {
	if run := in.runsByID[id]; run != nil {
		return run, nil
	}
	return nil, refuse(ErrNotFound, "there is no run %q", id)
}

func (in *Instance) liveRun(id string) (*Run, error) {
	run, err := in.findRun(id)
	if err == nil && !run.Live() {
		return nil, refuse(ErrState, "the run %s has ended", id)
	}
	return run, err
}

// Heartbeat renews a live run's lease.
func (in *Instance) Heartbeat(id string, now time.Time) error {
	run, err := in.liveRun(id)
	if err != nil {
		return err
	}
	if now.After(run.HeartbeatAt) {
		run.HeartbeatAt = now
		mark(&in.changes.Runs, run)
	}
	return nil
}

// Close records a run's outcome and frees its lease. It touches no artifact,
// so whatever is still a debt is offered again. A reaped run can be closed too.
func (in *Instance) Close(id string, outcome Outcome, now time.Time) error {
	run, err := in.findRun(id)
	if err != nil {
		return err
	}
	if run.Outcome != "" {
		return refuse(ErrState, "the run %s is already closed as %s", id, run.Outcome)
	}
	run.Returned = outcome == Released && run.Live()
	in.end(run, outcome, now)
	in.tellParent(now)
	return nil
}

func (in *Instance) end(run *Run, outcome Outcome, now time.Time) {
	if run.Outcome = outcome; outcome == Released {
		runs := in.paced[run.Step]
		i, _ := slices.BinarySearchFunc(runs, run.Seq, func(r *Run, seq int) int { return cmp.Compare(r.Seq, seq) })
		in.paced[run.Step] = slices.Delete(runs, i, i+1)
	}
	if run.Live() {
		run.Order, run.EndedAt = nil, now
		delete(in.leases, run.Task)
		in.open[run.Step]--
	}
	in.trackLease(run)
}

// Limits returns the silence and the total life allowed to a run's lease. Zero is no limit.
func (in *Instance) Limits(run *Run) (ttl, life time.Duration) {
	ttl = in.options.LeaseTTL
	if step := in.def.Step(run.Step); step != nil {
		ttl, life = cmp.Or(step.ReapTTL, ttl), step.MaxLease
	}
	if in.options.Lasting {
		ttl = 0
	}
	return ttl, life
}

// Reap frees the leases that have expired, and returns their runs. With force
// it frees every lease last heard from before now.
func (in *Instance) Reap(force bool, now time.Time) []*Run {
	var reaped []*Run
	for _, run := range in.Leases() {
		ttl, life := in.Limits(run)
		silence := now.Sub(run.lastHeard())
		switch {
		case ttl > 0 && silence > ttl:
			run.Lapse = HeartbeatLost
		case life > 0 && now.Sub(run.ClaimedAt) > life:
			run.Lapse = MaxLease
		case force && silence > 0:
			run.Lapse = Forced
		default:
			continue
		}
		in.end(run, "", now)
		reaped = append(reaped, run)
	}
	return reaped
}

// Expiry returns the last moment at which a live run's lease is good if
// nothing more is heard from it, or the zero time if it never expires.
func (in *Instance) Expiry(run *Run) time.Time {
	var expiry time.Time
	ttl, life := in.Limits(run)
	if ttl > 0 {
		expiry = run.lastHeard().Add(ttl)
	}
	if end := run.ClaimedAt.Add(life); life > 0 && (ttl == 0 || end.Before(expiry)) {
		expiry = end
	}
	return expiry
}
