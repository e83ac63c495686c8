package hub

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"owenwork/internal/budget"
	"owenwork/internal/engine"
	"owenwork/internal/hub/store"
	"owenwork/internal/workflow"
)

const (
	maxLosses  = 5
	maxBackoff = time.Minute
)

// A ruling is what a task's past runs mean for its next one.
type ruling struct {
	// hold, if set, is the kind of hold that keeps the task for a person.
	hold      engine.Kind
	notBefore time.Time
	why       string
	// cause is the task's run that the ruling follows from, if there is one.
	cause *store.Run
}

// rule applies the failure policy to a task that is due and has no live run.
func rule(f *store.Flow, step *workflow.Step, task engine.Task) ruling {
	if run := effected(f, step, task); run != nil {
		why := "it has run before and cannot be undone"
		if run.Setback != nil {
			why = "it may have had its effect, and " + run.Note
		}
		return ruling{hold: engine.Irreversible, why: why, cause: run}
	}
	if mayRepeat(f, step, task) {
		return ruling{hold: engine.Irreversible, why: "it has run on the elements that were replaced, and cannot be undone"}
	}
	streak := setbacks(f, step, task)
	if len(streak) == 0 {
		return ruling{}
	}
	last := streak[0]
	r := ruling{why: last.Note, cause: last}
	inARow := slices.IndexFunc(streak, func(run *store.Run) bool { return run.Setback.Kind != last.Setback.Kind })
	if inARow < 0 {
		inARow = len(streak)
	}

	switch last.Setback.Kind {
	case store.Failed:
		failures := len(slices.DeleteFunc(streak, func(run *store.Run) bool { return run.Setback.Kind != store.Failed }))
		allowed := step.MaxAttempts
		if step.Kind() == workflow.Command {
			allowed = step.MaxRuns
		}
		if allowed > 1 {
			r.why = fmt.Sprintf("%s (attempt %d of %d)", r.why, failures, allowed)
		}
		if r.notBefore = last.EndedAt.Add(backoff(failures, maxBackoff)); failures >= allowed {
			r.hold = engine.Failure
		}
	case store.Asked:
		r.hold = engine.Question
	case store.Lost:
		if r.notBefore = last.EndedAt.Add(backoff(inARow-1, maxBackoff)); inARow >= maxLosses {
			r.hold, r.why = engine.Failure, fmt.Sprintf("it was lost %d times in a row; the last time %s", inARow, r.why)
		}
	case store.Limited:
		// A reset in the past must not make a tight loop, nor one far off a hold that nobody sees.
		wait := cmp.Or(last.Setback.ResetAt, last.EndedAt.Add(budget.LimitReset)).Sub(last.EndedAt)
		r.notBefore = last.EndedAt.Add(max(wait, backoff(inARow, maxBackoff)))
		if r.notBefore.Sub(streak[inARow-1].EndedAt) > budget.LimitPatience {
			r.hold, r.why = engine.Failure, "its provider's limit lasts more than a day: "+r.why
		}
	}
	return r
}

// backoff is the wait after n setbacks: none, then a second, doubling up to most.
func backoff(n int, most time.Duration) time.Duration {
	if n == 0 {
		return 0
	}
	return min(time.Second<<min(n-1, 10), most)
}

// effected returns the run of an irreversible task that may have had its
// effect, unless a person has since let the task run again.
func effected(f *store.Flow, step *workflow.Step, task engine.Task) *store.Run {
	if !step.Irreversible() {
		return nil
	}
	for _, r := range slices.Backward(f.History(task)) {
		switch run := f.Run(r.ID); {
		case run.Cleared:
			return nil
		case run.Contacted:
			return run
		}
	}
	return nil
}

// mayRepeat reports whether an irreversible map has had its effect on elements that a later
// run of their producer replaced. A new element has a new key, but may well stand for
// the same thing as an old one, so it waits until a person has sent its output back.
func mayRepeat(f *store.Flow, step *workflow.Step, task engine.Task) bool {
	if !step.Irreversible() || !step.Maps() {
		return false
	}
	// Elements are replaced all at once, so the first run to begin speaks for every earlier set.
	runs := f.RunsOf(step)
	first := slices.IndexFunc(runs, func(r *engine.Run) bool {
		run := f.Run(r.ID) // nil during the sweep that claims it
		return run != nil && run.Contacted
	})
	if first < 0 {
		return false
	}
	if old := f.Artifact(runs[first].Key); old != nil && old.Emitter == f.Artifact(task.Key).Emitter {
		return false
	}
	return !slices.ContainsFunc(f.Outputs(step, task.Key), func(a *engine.Artifact) bool {
		return slices.ContainsFunc(a.Reasons, func(r engine.Reason) bool {
			return r.By == engine.Human && (r.Action == "retry" || r.Action == "reject")
		})
	})
}

// setbacks returns the runs that count against a task, newest first. A run
// that was handed back without blame neither counts nor ends the count.
func setbacks(f *store.Flow, step *workflow.Step, task engine.Task) []*store.Run {
	var streak []*store.Run
	for _, r := range slices.Backward(f.History(task)) {
		run := f.Run(r.ID)
		if run.Setback == nil && run.Outcome == engine.Released && !run.Cleared {
			continue
		}
		if run.Cleared || run.Setback == nil || run.Setback.Settled || run.Setback.Judged != judged(f, step) {
			break
		}
		streak = append(streak, run)
	}
	return streak
}

// judged returns the version of the artifact that step judges, or 0 if it is no judge.
func judged(f *store.Flow, step *workflow.Step) int {
	if step == nil || step.Judge == nil {
		return 0
	}
	return f.Artifact(step.Judge.Path).Version
}

// blame counts an ended run against its task.
func blame(f *store.Flow, run *store.Run, note string, setback store.Setback) {
	setback.Judged = judged(f, f.Def().Step(run.Step))
	run.Note, run.Setback = note, &setback
	f.Touch(run)
}

// hold carries out a ruling on the outputs of a firing. A judge has none of
// its own, so for it the ruling itself keeps the task off offer.
func hold(f *store.Flow, firing engine.Firing, r ruling, now time.Time) {
	text := r.why
	if r.cause != nil && r.cause.Setback != nil {
		text = withTail(text, r.cause.Setback.Tail)
		r.cause.Setback.Settled = true
		f.Touch(r.cause)
	}
	for _, path := range firing.Outputs {
		must(f.Hold(path, engine.Engine, r.hold, text, now))
	}
}

// pardon lets a task run again at once, whatever its ended runs did.
func pardon(f *store.Flow, task engine.Task) {
	for _, r := range slices.Backward(f.History(task)) {
		if !r.Live() {
			run := f.Run(r.ID)
			run.Cleared = true
			f.Touch(run)
			return
		}
	}
}
