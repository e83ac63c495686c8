package store

import (
	"database/sql"
	"errors"
	"maps"
	"slices"
	"time"

	"owenwork/internal/budget"
	"owenwork/internal/engine"
	"owenwork/internal/protocol"
)

// Each row of a family carries the revision that last wrote it. So a copy that another
// process has outdated reads only what has changed, and a first load is all that has since revision 0.

// news is what has been stored of one flow since some revision.
type news struct {
	row
	id        string
	seq       int64
	artifacts []*engine.Artifact
	runs      []*Run
	offers    map[string]time.Time
}

// family returns the family with the given head. If the database fails, it is of no use.
func (tx *Tx) family(h head) *family {
	if fam := tx.families[h.id]; fam != nil {
		return fam
	}
	fam, ok := tx.store.families.take(h.id)
	if ok && (fam.revision == h.revision || fam.revision < h.revision && tx.catchUp(fam, h)) {
		return fam
	}
	fam = tx.newFamily(h.scope)
	tx.catchUp(fam, h)
	return fam
}

// catchUp brings fam to the head's revision. It reports false if fam is then to be thrown away.
func (tx *Tx) catchUp(fam *family, h head) bool {
	fam.tx = tx
	for _, n := range tx.readNews(h.seq, fam.revision) {
		f := fam.byID[n.id]
		switch {
		case tx.err != nil:
			return false
		case f == nil:
			tx.restore(fam.newFlow(n.id), n)
		case n.Reshaped != f.saved.Reshaped || n.Call != f.Call:
			return false
		default:
			tx.merge(f, n)
		}
	}
	if tx.err != nil {
		return false
	}
	for _, f := range fam.members {
		f.Served = f.Active()
	}
	fam.revision = h.revision
	return true
}

// readNews returns the flows of a family that have changed since a revision, each parent before its children.
func (tx *Tx) readNews(root, since int64) []*news {
	var all []*news
	var n news
	var doc sql.RawBytes
	const columns = `SELECT seq, id, definition, finished, due_at, doc FROM instances `
	tx.scan(columns+`WHERE seq = $1 UNION ALL `+columns+`WHERE root = $1 AND revision > $2 ORDER BY 1`,
		[]any{root, since}, []any{&n.seq, &n.id, &n.definition, &n.finished, &n.dueAt, &doc}, func() {
			n := n
			tx.decode(doc, &n.flowDoc)
			all = append(all, &n)
		})
	for _, n := range all {
		tx.readArtifacts(n, since)
		tx.readRuns(n, since)
		tx.readOffers(n)
	}
	tx.flush()
	return all
}

func (tx *Tx) restore(f *Flow, n *news) {
	saved := n.saved()
	if saved.Def = tx.Definition(n.definition); saved.Def == nil {
		tx.check(errors.New("an instance has lost its definition " + n.definition))
		return
	}
	f.Instance = engine.Restore(saved, f.family.options())
	tx.take(f, n)
	if f.family.byInstance[f.Instance] = f; f.Call != "" {
		f.Caller().Attach(f.Call, f.Instance)
	}
}

func (tx *Tx) merge(f *Flow, n *news) {
	// Spending follows live runs by itself, but an ended one can still report.
	spending, charged := f.Spending(), map[*Run]budget.Amount{}
	for _, run := range n.runs {
		if old := f.runs[run.ID]; old != nil && !old.Live() {
			charged[old] = old.Charge()
		}
	}
	spending.Ample = false // the other process may have withdrawn offers
	f.Merge(n.saved())
	tx.take(f, n)
	for run, before := range charged {
		spending.charge(run, before)
	}
}

// saved returns the engine's part of the news.
func (n *news) saved() engine.Saved {
	saved := engine.Saved{Artifacts: n.artifacts, Clock: n.Clock}
	saved.Clock.Alarms = maps.Clone(n.Clock.Alarms)
	slices.SortFunc(n.runs, func(a, b *Run) int { return a.Seq - b.Seq })
	for _, run := range n.runs {
		saved.Runs = append(saved.Runs, run.Run)
	}
	return saved
}

// take gives f the hub's part of the news, once the engine has had its own.
func (tx *Tx) take(f *Flow, n *news) {
	f.seq, f.saved, f.Header, f.offers, f.attention = n.seq, n.row, n.Header, n.offers, attention{}
	f.DueAt, f.reshaped = protocol.Millis(n.dueAt.Int64).Time(), n.Reshaped
	for _, run := range n.runs {
		if old := f.runs[run.ID]; old != nil {
			run.Run = old.Run
			*old = *run
		} else {
			f.runs[run.ID] = run
		}
		if run.Live() {
			tx.loadConsumes(f, run.Order)
		}
	}
}
