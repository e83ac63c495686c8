package store

import "owenwork/internal/budget"

// Charge returns what the run has cost so far. One that nobody picked up has cost nothing.
func (r *Run) Charge() budget.Amount {
	if r.Live() || !r.Contacted {
		return r.Meter.Used
	}
	return r.Meter.Charge()
}

// Spending sums up the charges of a flow's runs. It is derived from them, and not stored.
type Spending struct {
	// Ended is what the runs that have ended cost, and Steps is the same by step.
	Ended budget.Amount
	Steps map[string]StepSpending
	Live  []*Run
	// Dearest is the most that an ended run has reported.
	Dearest budget.Amount
	// Ample, on a root, says that the budget is known to keep no step of the family from being offered.
	Ample bool

	seen int
}

// StepSpending is what the ended runs of one step cost in all, and the most that one has reported.
type StepSpending struct{ Ended, Dearest budget.Amount }

// Spending costs as much as the runs that are live, or new since the last call.
func (f *Flow) Spending() *Spending {
	s := &f.spending
	look := s.Live
	for runs := f.Runs(); s.seen < len(runs) && f.runs[runs[s.seen].ID] != nil; s.seen++ {
		look = append(look, f.runs[runs[s.seen].ID])
	}
	s.Live = look[:0]
	for _, run := range look {
		if run.Live() {
			s.Live = append(s.Live, run)
		} else {
			s.charge(run, budget.Amount{})
		}
	}
	return s
}

// charge enters an ended run's charge in place of the one that it had before.
func (s *Spending) charge(run *Run, before budget.Amount) {
	if s.Steps == nil {
		s.Steps = map[string]StepSpending{}
	}
	step := s.Steps[run.Step]
	s.Steps[run.Step] = StepSpending{step.Ended.Minus(before).Plus(run.Charge()), step.Dearest.Max(run.Meter.Used)}
	s.Ended, s.Dearest = s.Ended.Minus(before).Plus(run.Charge()), s.Dearest.Max(run.Meter.Used)
}

// Report records a run's running total, which never falls. The run may have ended.
// A final figure stays so until a higher one comes, since reports can arrive out of order.
func (f *Flow) Report(run *Run, used budget.Amount, final bool) {
	s, before := f.Spending(), run.Charge()
	total := run.Meter.Used.Max(used)
	run.Meter.Used, run.Meter.Final = total, final || run.Meter.Final && total == run.Meter.Used
	if f.Touch(run); !run.Live() {
		s.charge(run, before)
	}
}
