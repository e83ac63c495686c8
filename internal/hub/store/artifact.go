package store

import (
	"database/sql"
	"encoding/json"

	"owenwork/internal/engine"
)

func (tx *Tx) readArtifacts(n *news, since int64) {
	var a engine.Artifact
	var doc sql.RawBytes
	// The subquery and the order leave PostgreSQL one plan. With a join, it may read every value for each artifact.
	tx.send(`SELECT path, version, doc,
			(SELECT value FROM artifact_values v WHERE v.instance = a.instance AND v.path = a.path AND v.version = a.version)
		FROM artifacts a WHERE instance = $1 AND revision > $2 ORDER BY revision`,
		[]any{n.seq, since}, []any{&a.Path, &a.Version, &doc, (*[]byte)(&a.Value)}, func() {
			loaded := a
			tx.decode(doc, &loaded)
			n.artifacts = append(n.artifacts, &loaded)
		})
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

func (tx *Tx) saveArtifacts(f *Flow, changes engine.Changes) {
	for _, path := range changes.Dropped {
		tx.exec(`DELETE FROM artifacts WHERE instance = $1 AND path = $2`, f.seq, path)
		tx.exec(`DELETE FROM artifact_values WHERE instance = $1 AND path = $2`, f.seq, path)
	}
	for a, newValue := range changes.Artifacts {
		tx.exec(`INSERT INTO artifacts (instance, path, version, doc, revision) VALUES ($1, $2, $3, $4, $5)
			ON CONFLICT (instance, path) DO UPDATE SET version = excluded.version, doc = excluded.doc, revision = excluded.revision`,
			f.seq, a.Path, a.Version, tx.encode(a), f.nextRevision())
		if newValue && a.Value != nil {
			tx.exec(`INSERT INTO artifact_values (instance, path, version, value) VALUES ($1, $2, $3, $4)`,
				f.seq, a.Path, a.Version, string(a.Value))
		}
	}
}
