package store

import (
	"database/sql"
	"time"

	"owenwork/internal/protocol"
)

// A Principal is someone who has been invited. Code and Token are hashes.
type Principal struct {
	Name  string `json:"-"`
	Code  string `json:"-"`
	Token string `json:"-"`

	Role      string          `json:"role"`
	Pools     []string        `json:"pools,omitempty"`
	ExpiresAt time.Time       `json:"expiresAt"`
	JoinedAt  time.Time       `json:"joinedAt,omitzero"`
	RevokedAt time.Time       `json:"revokedAt,omitzero"`
	Device    protocol.Device `json:"device,omitzero"`
	// SessionEnds is when its latest session in the dashboard does.
	SessionEnds time.Time `json:"sessionEnds,omitzero"`
}

// PutPrincipal adds or replaces the principal with that name.
func (tx *Tx) PutPrincipal(p Principal) {
	tx.exec(`INSERT INTO principals (name, code, token, doc) VALUES ($1, $2, $3, $4)
		ON CONFLICT (name) DO UPDATE SET code = excluded.code, token = excluded.token, doc = excluded.doc`,
		p.Name, p.Code, orNull(p.Token), tx.encode(p))
}

// Principals returns them all, by name.
func (tx *Tx) Principals() []Principal { return tx.principals(`ORDER BY name`) }

// PrincipalNamed returns a principal, or nil.
func (tx *Tx) PrincipalNamed(name string) *Principal {
	return first(tx.principals(`WHERE name = $1`, name))
}

// PrincipalWithCode finds a principal by the hash of its code, or returns nil.
func (tx *Tx) PrincipalWithCode(hash string) *Principal {
	return first(tx.principals(`WHERE code = $1`, hash))
}

// PrincipalWithToken finds a principal by the hash of its token, or returns nil.
func (tx *Tx) PrincipalWithToken(hash string) *Principal {
	return first(tx.principals(`WHERE token = $1`, hash))
}

func (tx *Tx) principals(clause string, args ...any) []Principal {
	tx.lock("principals")
	var all []Principal
	var name, code string
	var token sql.NullString
	var doc sql.RawBytes
	tx.scan(`SELECT name, code, token, doc FROM principals `+clause, args, []any{&name, &code, &token, &doc}, func() {
		p := Principal{Name: name, Code: code, Token: token.String}
		tx.decode(doc, &p)
		all = append(all, p)
	})
	return all
}
