package store

import (
	"cmp"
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

// An Overview is a flow that no other has called, as it stood when it last came to rest or began to run.
type Overview struct {
	protocol.Summary
	// Since is when it came to be in its state.
	Since time.Time `json:"since"`
	// OfUp says that only an `up` serves it.
	OfUp bool `json:"ofUp,omitempty"`
	// Seq rises with each flow that is started.
	Seq int64 `json:"-"`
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

// Overview returns what is recorded of f's family. Before anything is, its State is "".
func (tx *Tx) Overview(f *Flow) Overview {
	if f = f.Root(); f.overview == nil {
		if f.overview = new(Overview); !f.isNew() {
			f.overview = cmp.Or(first(tx.overviews(`WHERE instance = $1`, f.seq)), f.overview)
		}
	}
	return *f.overview
}

// SetOverview records where f's family stands.
func (tx *Tx) SetOverview(f *Flow, summary protocol.Summary) {
	f, overview := f.Root(), tx.Overview(f)
	if overview.State != summary.State {
		overview.Since = tx.Now
	}
	overview.Summary, overview.OfUp = summary, f.Scope != ""
	if overview != *f.overview {
		tx.exec(`INSERT INTO overviews (instance, name, state, doc) VALUES ($1, $2, $3, $4)
			ON CONFLICT (instance) DO UPDATE SET name = excluded.name, state = excluded.state, doc = excluded.doc`,
			f.seq, summary.Def, string(summary.State), tx.encode(overview))
		f.overview, f.changed = &overview, true
	}
}

// Overviews returns the newest flows in one of the states whose Seq is below before. A name keeps to one workflow's.
func (tx *Tx) Overviews(states []protocol.State, name string, before int64, limit int) []Overview {
	// One state at a time, because only then does an index give the order.
	var all []Overview
	for _, state := range states {
		clause, args := `WHERE state = $1 AND instance < $2 ORDER BY instance DESC LIMIT $3 + 0`, []any{string(state), before, limit}
		if name != "" {
			clause, args = `WHERE name = $1 AND state = $2 AND instance < $3 ORDER BY instance DESC LIMIT $4 + 0`, []any{name, string(state), before, limit}
		}
		all = append(all, tx.overviews(clause, args...)...)
	}
	slices.SortFunc(all, func(a, b Overview) int { return cmp.Compare(b.Seq, a.Seq) })
	return all[:min(len(all), limit)]
}

func (tx *Tx) overviews(clause string, args ...any) []Overview {
	var all []Overview
	var seq int64
	var doc []byte
	tx.scan(`SELECT instance, doc FROM overviews `+clause, args, []any{&seq, &doc}, func() {
		overview := Overview{Seq: seq}
		tx.decode(doc, &overview)
		all = append(all, overview)
	})
	return all
}

// StartedNames returns, in order, the first names of the workflows that have been started.
// It seeks from name to name, so the number of flows costs nothing.
func (tx *Tx) StartedNames(limit int) (names []string) {
	var name string
	for len(names) < limit && tx.scan(`SELECT name FROM overviews WHERE name > $1 ORDER BY name LIMIT 1`, []any{name}, []any{&name}, nil) {
		names = append(names, name)
	}
	return names
}

// Leased finds the flows of some of the live runs, of which it looks at no more than limit.
func (tx *Tx) Leased(limit int) []string {
	return column[string](tx, `SELECT id FROM instances WHERE seq IN
		(SELECT instance FROM runs WHERE request >= '' LIMIT $1 + 0)`, limit)
}
