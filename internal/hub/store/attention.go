package store

import (
	"maps"
	"slices"
	"time"

	"owenwork/internal/protocol"
	"owenwork/internal/workflow"
)

// attention is a flow's copy of its rows in needs and overviews. It is read when it is first used.
type attention struct {
	needs      map[string]protocol.StepState
	overview   *Overview
	unreviewed []*workflow.Step
}

// A Need is a step, or an input, of a flow that only a person can move on.
type Need struct {
	Flow, Step string
	Since      time.Time
}

// Review notes that whether a step needs a person may have changed.
func (f *Flow) Review(step *workflow.Step) {
	if n := len(f.unreviewed); n == 0 || f.unreviewed[n-1] != step {
		f.unreviewed = append(f.unreviewed, step)
	}
}

// TakeUnreviewed returns the steps given to [Flow.Review] since it was last called.
func (f *Flow) TakeUnreviewed() []*workflow.Step {
	steps := f.unreviewed
	f.unreviewed = nil
	return steps
}

// Redefined reports whether the transaction has moved the flow to another definition.
func (f *Flow) Redefined() bool { return f.saved.definition != f.Def().Hash() }

// isNew reports whether the transaction has started f's family, which then has no rows to read.
func (f *Flow) isNew() bool { return f.family.revision == 0 }

func (tx *Tx) needsOf(f *Flow) map[string]protocol.StepState {
	if f.needs == nil {
		if f.needs = map[string]protocol.StepState{}; !f.isNew() {
			var step, state string
			tx.scan(`SELECT step, state FROM needs WHERE instance = $1`, []any{f.seq}, []any{&step, &state},
				func() { f.needs[step] = protocol.StepState(state) })
		}
	}
	return f.needs
}

// Needy returns the names of f's steps and inputs that are recorded as needing a person.
func (tx *Tx) Needy(f *Flow) []string { return slices.Sorted(maps.Keys(tx.needsOf(f))) }

// SetNeed records why a step or an input needs a person, or with "" that it
// does not. It reports whether that is a need which was not already recorded.
func (tx *Tx) SetNeed(f *Flow, step string, state protocol.StepState) (fresh bool) {
	needs := tx.needsOf(f)
	if needs[step] == state {
		return false
	}
	if f.changed = true; state == "" {
		tx.exec(`DELETE FROM needs WHERE instance = $1 AND step = $2`, f.seq, step)
		delete(needs, step)
		return false
	}
	tx.exec(`INSERT INTO needs (instance, step, state, since) VALUES ($1, $2, $3, $4)
		ON CONFLICT (instance, step) DO UPDATE SET state = excluded.state, since = excluded.since`,
		f.seq, step, string(state), tx.Now.UnixMilli())
	needs[step] = state
	return true
}

// LatestNeeds returns the needs of all flows, newest first, after passing over some.
func (tx *Tx) LatestNeeds(skip, limit int) []Need {
	var all []Need
	var need Need
	var since int64
	tx.scan(`SELECT (SELECT id FROM instances WHERE seq = instance), step, since FROM needs
		ORDER BY since DESC, instance DESC, step DESC LIMIT $1 + 0 OFFSET $2 + 0`,
		[]any{limit, skip}, []any{&need.Flow, &need.Step, &since}, func() {
			need.Since = time.UnixMilli(since)
			all = append(all, need)
		})
	return all
}

// CountNeeds counts the needs of all flows, up to a limit.
func (tx *Tx) CountNeeds(limit int) (n int) {
	tx.scan(`SELECT count(*) FROM (SELECT 1 FROM needs LIMIT $1 + 0) AS capped`, []any{limit}, []any{&n}, nil)
	return n
}
