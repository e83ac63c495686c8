package store

import "time"

// A Pass lets a browser into the dashboard. It is a one-time link, or the session that one became.
type Pass struct {
	// Secret is a hash.
	Secret    string    `json:"-"`
	ExpiresAt time.Time `json:"-"`
	Session   bool      `json:"session,omitempty"`
	// Code is that of the invitation whose principal the pass stands for, or "" for whoever can open the store.
	Code string `json:"code,omitempty"`
	// Scope is the instance of the one `up` that honours it, or "" for any served hub.
	Scope string `json:"scope,omitempty"`
}

// AddPass stores a pass, and forgets those that have expired.
func (tx *Tx) AddPass(p Pass) {
	tx.exec(`DELETE FROM passes WHERE expires_at <= $1`, tx.Now.UnixMilli())
	tx.exec(`INSERT INTO passes (secret, expires_at, doc) VALUES ($1, $2, $3)`, p.Secret, p.ExpiresAt.UnixMilli(), tx.encode(p))
}

// Pass finds a pass that has not expired by the hash of its secret, or returns nil.
func (tx *Tx) Pass(hash string) *Pass {
	return tx.pass(`SELECT doc FROM passes WHERE secret = $1 AND expires_at > $2`, hash)
}

// TakePass is [Tx.Pass], and removes it. Of any number of callers, only one gets it.
func (tx *Tx) TakePass(hash string) *Pass {
	return tx.pass(`DELETE FROM passes WHERE secret = $1 AND expires_at > $2 RETURNING doc`, hash)
}

func (tx *Tx) pass(query, hash string) *Pass {
	var doc []byte
	if !tx.scan(query, []any{hash, tx.Now.UnixMilli()}, []any{&doc}, nil) {
		return nil
	}
	p := &Pass{Secret: hash}
	tx.decode(doc, p)
	return p
}

// DropLocalPasses removes the passes that stand for no invitation, and counts them.
func (tx *Tx) DropLocalPasses() (n int) {
	for _, hash := range column[string](tx, `SELECT secret FROM passes ORDER BY secret`) {
		if p := tx.Pass(hash); p != nil && p.Code == "" && tx.TakePass(hash) != nil {
			n++
		}
	}
	return n
}

// SetOrigin records where browsers reach the hub.
func (tx *Tx) SetOrigin(origin string) {
	tx.exec(`INSERT INTO dashboard (id, origin) VALUES (1, $1) ON CONFLICT (id) DO UPDATE SET origin = excluded.origin`, origin)
}

// Origin returns what [Tx.SetOrigin] last recorded, or "".
func (tx *Tx) Origin() (origin string) {
	tx.scan(`SELECT origin FROM dashboard`, nil, []any{&origin}, nil)
	return origin
}
