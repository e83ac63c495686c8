package store

import (
	"fmt"

	"owenwork/internal/workflow"
)

// A Version is a definition published under its name. Versions count from 1.
type Version struct {
	*workflow.Def
	Number int
}

// Keep stores a definition by its hash, without publishing it.
func (tx *Tx) Keep(def *workflow.Def) {
	tx.exec(`INSERT INTO definitions (hash, doc) VALUES ($1, $2) ON CONFLICT DO NOTHING`, def.Hash(), string(def.Encode()))
}

// Publish makes def the newest version of its name, and reports whether it was not that already.
func (tx *Tx) Publish(def *workflow.Def) (version Version, changed bool) {
	tx.lock("versions")
	delete(tx.latest, def.Name)
	latest, ok := tx.Published(def.Name, "")
	if ok && latest.Hash() == def.Hash() {
		return latest, false
	}
	version = Version{def, latest.Number + 1}
	tx.Keep(def)
	tx.exec(`INSERT INTO versions (name, version, definition) VALUES ($1, $2, $3)`, def.Name, version.Number, def.Hash())
	return version, true
}

// Latest returns the newest version published under name.
func (tx *Tx) Latest(name string) (Version, bool) {
	version, ok := tx.latest[name]
	if !ok {
		if version, ok = tx.Published(name, ""); ok {
			tx.latest[name] = version
		}
	}
	return version, ok
}

// Published is [Tx.Latest] among the versions with the given hash, if there is one.
func (tx *Tx) Published(name, hash string) (version Version, ok bool) {
	if tx.scan(`SELECT version, definition FROM versions WHERE name = $1 AND $2 IN ('', definition) ORDER BY version DESC LIMIT 1`,
		[]any{name, hash}, []any{&version.Number, &hash}, nil) {
		version.Def = tx.Definition(hash)
	}
	return version, version.Def != nil
}

// Names returns the published names in order.
func (tx *Tx) Names() []string {
	return column[string](tx, `SELECT DISTINCT name FROM versions ORDER BY name`)
}

// Definition returns the stored definition with the given hash, or nil.
func (tx *Tx) Definition(hash string) *workflow.Def {
	def, ok := tx.store.defs.take(hash)
	if !ok {
		var doc []byte
		if !tx.scan(`SELECT doc FROM definitions WHERE hash = $1`, []any{hash}, []any{&doc}, nil) {
			return nil
		}
		var err error
		if def, err = workflow.Decode(doc); err != nil {
			tx.check(fmt.Errorf("definition %s: %w", hash, err))
			return nil
		}
	}
	tx.store.defs.put(hash, def)
	return def
}
