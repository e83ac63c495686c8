package store

import (
	"time"

	"owenwork/internal/protocol"
)

// A Presence is the latest ping of one proxy. Its ServePools are those that it
// is both allowed and willing to serve; none means all.
type Presence struct {
	protocol.PresenceRequest
	Principal string    `json:"-"`
	SeenAt    time.Time `json:"-"`
}

// Seen replaces a proxy's presence, and forgets its principal's proxies last seen before forget.
func (tx *Tx) Seen(p Presence, forget time.Time) {
	tx.exec(`DELETE FROM presence WHERE principal = $1 AND seen_at < $2`, p.Principal, forget.UnixMilli())
	tx.exec(`INSERT INTO presence (principal, name, seen_at, doc) VALUES ($1, $2, $3, $4)
		ON CONFLICT (principal, name) DO UPDATE SET seen_at = excluded.seen_at, doc = excluded.doc`,
		p.Principal, p.Name, p.SeenAt.UnixMilli(), tx.encode(p))
}

// Forget removes every proxy of a principal.
func (tx *Tx) Forget(principal string) {
	tx.exec(`DELETE FROM presence WHERE principal = $1`, principal)
}

// Presences returns the proxies seen since a time, by name.
func (tx *Tx) Presences(since time.Time) []Presence {
	var all []Presence
	var principal string
	var seenAt int64
	var doc []byte
	tx.scan(`SELECT principal, seen_at, doc FROM presence WHERE seen_at >= $1 ORDER BY name`,
		[]any{since.UnixMilli()}, []any{&principal, &seenAt, &doc}, func() {
			p := Presence{Principal: principal, SeenAt: time.UnixMilli(seenAt)}
			tx.decode(doc, &p)
			all = append(all, p)
		})
	return all
}
