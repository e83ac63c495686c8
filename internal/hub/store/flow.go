package store

import (
	"database/sql"
	"maps"
	"time"

	"owenwork/internal/budget"
	"owenwork/internal/engine"
	"owenwork/internal/protocol"
)

// A Flow is an instance with what the hub adds to it. Changes to it are stored
// when the function that was given the transaction returns.
type Flow struct {
	*engine.Instance
	Header
	ID string
	// Scope is "" if any hub may serve the flow, and otherwise its root's id.
	Scope string
	// DueAt is no later than the flow's next timer, or zero if it has none.
	DueAt time.Time
	// Served says that its offers were made while its work was wanted.
	Served bool

	family   *family
	seq      int64
	saved    row
	runs     map[string]*Run
	touched  []*Run
	offers   map[string]time.Time
	spending Spending
	attention
	// changed says that this transaction has written some row of it.
	changed  bool
	reshaped int
}

// A Header is what the hub knows of an instance besides its artifacts and runs.
type Header struct {
	Title        string    `json:"title,omitempty"`
	CreatedAt    time.Time `json:"createdAt"`
	CancelledAt  time.Time `json:"cancelledAt,omitzero"`
	CancelReason string    `json:"cancelReason,omitempty"`
	// Parent is the flow whose calls output at Call this one builds. Call is cleared if that output goes.
	Parent string `json:"parent,omitempty"`
	Call   string `json:"call,omitempty"`
	// Heard has digests of the latest requests by which people changed it, for a repeat of one.
	Heard string `json:"heard,omitempty"`

	// The rest count only on a root.

	Up protocol.Up `json:"up,omitzero"`
	// Library, if set, has the hashes of the definitions to call, by name, in place of the published ones.
	Library *map[string]string `json:"library,omitempty"`
	// Runner is the one principal that the family is served to, once sameRunner has chosen it.
	Runner string `json:"runner,omitempty"`
	// Budget limits what the agents of the whole family may spend.
	Budget budget.Amount `json:"budget,omitzero"`
}

// flowDoc is the doc of a row of instances.
type flowDoc struct {
	Header
	Clock engine.Clock `json:"clock,omitzero"`
	// Reshaped rises with each change that another copy cannot merge: a new definition, or a dropped artifact.
	Reshaped int `json:"reshaped,omitempty"`
}

// row is the part of a flow that the instances table holds.
type row struct {
	flowDoc
	definition string
	finished   bool
	dueAt      sql.NullInt64
}

func (f *Flow) row() row {
	dueAt := sql.NullInt64{Int64: f.DueAt.UnixMilli(), Valid: !f.DueAt.IsZero()}
	return row{flowDoc{f.Header, f.Clock(), f.reshaped}, f.Def().Hash(), f.Finished(), dueAt}
}

func (r row) sameColumns(other row) bool {
	return r.definition == other.definition && r.finished == other.finished && r.dueAt == other.dueAt
}

func (r row) sameDoc(other row) bool {
	return r.Header == other.Header && r.Reshaped == other.Reshaped &&
		r.Clock.WrittenAt.Equal(other.Clock.WrittenAt) && maps.Equal(r.Clock.Alarms, other.Clock.Alarms)
}

// Cancelled reports whether the flow has been ended for good.
func (f *Flow) Cancelled() bool { return !f.CancelledAt.IsZero() }

// Finished reports whether the flow's family is done, or is cancelled and has cleaned up.
func (f *Flow) Finished() bool {
	if root := f.Root(); !root.Cancelled() {
		return root.Done() || f.Done()
	}
	return !f.Busy()
}

func (tx *Tx) insert(f *Flow, tag string) {
	f.CreatedAt = tx.Now
	tx.markUsed(byTag, Key(tag))
	f.saved, f.changed = f.row(), true
	root := sql.NullInt64{Int64: f.Root().seq, Valid: f != f.Root()}
	tx.scan(`INSERT INTO instances (id, root, scope, tag, definition, revision, changed_at, finished, doc)
		VALUES ($1, $2, $3, $4, $5, 0, 0, $6, $7) RETURNING seq`,
		[]any{f.ID, root, f.Scope, orNull(Key(tag)), f.saved.definition, f.saved.finished, tx.encode(f.saved.flowDoc)},
		[]any{&f.seq}, nil)
}

// save writes the artifacts and runs that have changed.
func (tx *Tx) save(f *Flow) {
	changes := f.TakeChanges()
	tx.saveArtifacts(f, changes)
	for run := range changes.Runs {
		f.Touch(f.runs[run.ID])
	}
	for _, run := range f.touched {
		tx.saveRun(f, run)
	}
	if len(changes.Dropped) > 0 || f.Redefined() {
		f.reshaped++
	}
	f.changed = f.changed || len(changes.Dropped)+len(changes.Artifacts)+len(f.touched) > 0
	f.touched = nil
}

// nextRevision is what the rows that this transaction writes for f carry.
func (f *Flow) nextRevision() int64 { return f.family.revision + 1 }

// saveRow reports whether anything of the flow has changed.
func (tx *Tx) saveRow(f *Flow) bool {
	row := f.row()
	switch {
	case !row.sameColumns(f.saved):
		tx.exec(`UPDATE instances SET revision = $1, changed_at = $2, doc = $3, definition = $4, finished = $5, due_at = $6 WHERE seq = $7`,
			f.nextRevision(), tx.Now.UnixMilli(), tx.encode(row.flowDoc), row.definition, row.finished, row.dueAt, f.seq)
	case f.changed || !row.sameDoc(f.saved):
		// SQLite writes the index of any column that is set, even to the value that it has.
		tx.exec(`UPDATE instances SET revision = $1, changed_at = $2, doc = $3 WHERE seq = $4`,
			f.nextRevision(), tx.Now.UnixMilli(), tx.encode(row.flowDoc), f.seq)
	default:
		return false
	}
	f.saved, f.changed = row, false
	return true
}
