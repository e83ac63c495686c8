package store

import (
	"database/sql"
	"encoding/json"
	"time"

	"owenwork/internal/engine"
	"owenwork/internal/protocol"
	"owenwork/internal/workflow"
)

// A Flow is an instance with what the hub adds to it. Changes to it are stored
// when the function that was given the transaction returns.
type Flow struct {
	*engine.Instance
	Header
	ID string
	// Scope is "" if any hub may serve the flow, and otherwise the flow's own id.
	Scope string
	// DueAt is no later than the first lapse of a lease, or zero if none can lapse.
	DueAt time.Time

	seq, revision int64
	saved         row
	changed       bool
	runs          map[string]*Run
	touched       []*Run
	offers        map[string]time.Time
}

// A Header is what the hub knows of an instance besides its artifacts and runs.
type Header struct {
	Title        string      `json:"title,omitempty"`
	CreatedAt    time.Time   `json:"createdAt"`
	CancelledAt  time.Time   `json:"cancelledAt,omitzero"`
	CancelReason string      `json:"cancelReason,omitempty"`
	Up           protocol.Up `json:"up,omitzero"`
	// Runner is the one principal that the flow is served to, once sameRunner has chosen it.
	Runner string `json:"runner,omitempty"`
}

// row is the part of a flow that the instances table holds.
type row struct {
	Header
	definition string
	finished   bool
	dueAt      sql.NullInt64
}

func (f *Flow) row() row {
	dueAt := sql.NullInt64{Int64: f.DueAt.UnixMilli(), Valid: !f.DueAt.IsZero()}
	return row{f.Header, f.Def().Hash(), f.Finished(), dueAt}
}

// Cancelled reports whether the flow has been ended for good.
func (f *Flow) Cancelled() bool { return !f.CancelledAt.IsZero() }

// Finished reports whether the flow is done or cancelled.
func (f *Flow) Finished() bool { return f.Done() || f.Cancelled() }

// A Start describes a new flow.
type Start struct {
	ID, Scope string
	// Tag is for [Tx.Tagged].
	Tag     string
	Def     *workflow.Def
	Provide map[string]json.RawMessage
	Header  Header
}

// Start creates a flow. Its definition must have been stored.
func (tx *Tx) Start(start Start) (*Flow, error) {
	in, err := engine.New(start.Def, start.Provide, tx.options(start.Scope), tx.Now)
	if err != nil {
		return nil, err
	}
	f := newFlow(start.ID)
	f.Instance, f.Scope, f.Header = in, start.Scope, start.Header
	f.CreatedAt = tx.Now
	f.saved = f.row()
	tx.scan(`INSERT INTO instances (id, scope, tag, definition, revision, finished, doc)
		VALUES ($1, $2, $3, $4, 0, $5, $6) RETURNING seq`,
		[]any{f.ID, f.Scope, orNull(start.Tag), f.saved.definition, f.saved.finished, tx.encode(f.Header)},
		[]any{&f.seq}, nil)
	tx.flows[f.ID] = f
	tx.used = append(tx.used, f)
	return f, tx.err
}

func newFlow(id string) *Flow {
	return &Flow{ID: id, runs: map[string]*Run{}, offers: map[string]time.Time{}}
}

func (tx *Tx) options(scope string) engine.Options {
	return engine.Options{LeaseTTL: tx.store.leaseTTL, Lasting: scope != ""}
}

// Flow returns the flow with the given id, or [ErrNotFound].
func (tx *Tx) Flow(id string) (*Flow, error) {
	f := tx.flows[id]
	if f == nil {
		var cached bool
		if f, cached = tx.store.flows.take(id); !cached || !tx.current(f) {
			f = tx.load(id)
		}
		if tx.err != nil {
			return nil, tx.err
		}
		if f == nil {
			return nil, ErrNotFound
		}
		tx.flows[id] = f
	}
	tx.used = append(tx.used, f)
	return f, nil
}

func (tx *Tx) current(f *Flow) bool {
	var revision int64
	return tx.scan(`SELECT revision FROM instances WHERE seq = $1`, []any{f.seq}, []any{&revision}, nil) &&
		revision == f.revision
}

func (tx *Tx) load(id string) *Flow {
	f := newFlow(id)
	var doc []byte
	found := tx.scan(`SELECT seq, scope, definition, revision, due_at, doc FROM instances WHERE id = $1`,
		[]any{id}, []any{&f.seq, &f.Scope, &f.saved.definition, &f.revision, &f.saved.dueAt, &doc}, nil)
	if !found || !tx.decode(doc, &f.Header) {
		return nil
	}
	def := tx.definition(f.saved.definition)
	artifacts, runs := tx.loadArtifacts(f), tx.loadRuns(f)
	if tx.err != nil {
		return nil
	}
	f.Instance = engine.Restore(def, artifacts, runs, tx.options(f.Scope))
	for _, run := range f.Leases() {
		tx.loadConsumes(f, run.Order)
	}
	tx.loadOffers(f)
	f.DueAt = protocol.Millis(f.saved.dueAt.Int64).Time()
	f.saved = f.row()
	return f
}

func (tx *Tx) loadArtifacts(f *Flow) []*engine.Artifact {
	var artifacts []*engine.Artifact
	var a engine.Artifact
	var doc sql.RawBytes
	tx.scan(`SELECT a.path, a.version, a.doc, v.value FROM artifacts a
		LEFT JOIN artifact_values v USING (instance, path, version) WHERE a.instance = $1`,
		[]any{f.seq}, []any{&a.Path, &a.Version, &doc, (*[]byte)(&a.Value)}, func() {
			loaded := a
			tx.decode(doc, &loaded)
			artifacts = append(artifacts, &loaded)
		})
	return artifacts
}

// loadConsumes gives an order the values that its inputs had when it was claimed.
func (tx *Tx) loadConsumes(f *Flow, order *engine.Order) {
	order.Consumes = map[string]json.RawMessage{}
	for path, version := range order.Fingerprint {
		var value []byte
		if a := f.Artifact(path); a != nil && a.Version == version {
			value = a.Value
		} else {
			tx.scan(`SELECT value FROM artifact_values WHERE instance = $1 AND path = $2 AND version = $3`,
				[]any{f.seq, path, version}, []any{&value}, nil)
		}
		if value != nil {
			order.Consumes[path] = value
		}
	}
}

// save writes the artifacts and runs that have changed.
func (tx *Tx) save(f *Flow) {
	changes := f.TakeChanges()
	for _, path := range changes.Dropped {
		tx.exec(`DELETE FROM artifacts WHERE instance = $1 AND path = $2`, f.seq, path)
		tx.exec(`DELETE FROM artifact_values WHERE instance = $1 AND path = $2`, f.seq, path)
	}
	for a, newValue := range changes.Artifacts {
		tx.exec(`INSERT INTO artifacts (instance, path, version, doc) VALUES ($1, $2, $3, $4)
			ON CONFLICT (instance, path) DO UPDATE SET version = excluded.version, doc = excluded.doc`,
			f.seq, a.Path, a.Version, tx.encode(a))
		if newValue && a.Value != nil {
			tx.exec(`INSERT INTO artifact_values (instance, path, version, value) VALUES ($1, $2, $3, $4)`,
				f.seq, a.Path, a.Version, string(a.Value))
		}
	}
	for run := range changes.Runs {
		f.Touch(f.runs[run.ID])
	}
	for _, run := range f.touched {
		tx.saveRun(f, run)
	}
	f.changed = f.changed || len(changes.Dropped)+len(changes.Artifacts)+len(f.touched) > 0
	f.touched = nil
}

// saveRevision outdates other processes' copies of a flow that has changed.
func (tx *Tx) saveRevision(f *Flow) {
	switch row := f.row(); {
	case row != f.saved:
		f.revision++
		tx.exec(`UPDATE instances SET revision = $1, definition = $2, finished = $3, due_at = $4, doc = $5 WHERE seq = $6`,
			f.revision, row.definition, row.finished, row.dueAt, tx.encode(row.Header), f.seq)
		f.saved = row
	case f.changed:
		f.revision++
		tx.exec(`UPDATE instances SET revision = $1 WHERE seq = $2`, f.revision, f.seq)
	}
	f.changed = false
}
