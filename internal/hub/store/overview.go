package store

import (
	"cmp"
	"slices"
	"time"

	"owenwork/internal/protocol"
)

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
