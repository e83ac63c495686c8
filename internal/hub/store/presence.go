package store

import (
	"time"

	"owenwork/internal/protocol"
)

// everyPool is what a proxy attends if it names none. No pool has a colon.
const everyPool = ":"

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
	tx.exec(`DELETE FROM attendance WHERE principal = $1 AND (name = $2 OR seen_at < $3)`, p.Principal, p.Name, forget.UnixMilli())
	if len(p.ServePools) == 0 {
		p.ServePools = []string{everyPool}
	}
	for _, pool := range p.ServePools {
		tx.exec(`INSERT INTO attendance (principal, name, pool, seen_at) VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING`,
			p.Principal, p.Name, Key(pool), p.SeenAt.UnixMilli())
	}
}

type attendee struct{ pool, runner string }

// Attended reports whether a proxy seen since a time serves a pool's work that is kept for runner,
// or with "" for nobody. A yes stands for the rest of the transaction.
func (tx *Tx) Attended(pool, runner string, since time.Time) bool {
	key := attendee{pool, runner}
	if !tx.attended[key] {
		query, args := `SELECT 1 FROM attendance WHERE pool IN ($1, $2) AND seen_at >= $3`, []any{Key(pool), everyPool, since.UnixMilli()}
		if runner != "" {
			query, args = query+` AND principal = $4`, append(args, runner)
		}
		tx.attended[key] = len(column[int](tx, query+` LIMIT 1`, args...)) > 0
	}
	return tx.attended[key]
}

// Forget removes every proxy of a principal.
func (tx *Tx) Forget(principal string) {
	tx.exec(`DELETE FROM presence WHERE principal = $1`, principal)
	tx.exec(`DELETE FROM attendance WHERE principal = $1`, principal)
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
