// Package protocol is the hub's REST interface: its wire types and a client.
//
// It is a superset of owenloop's protocol, whose mixed casing it keeps. A field
// marked "ours" is one that owenloop's hub ignores or never sends.
package protocol

import (
	"crypto/rand"
	"encoding/hex"
	"time"
)

// Limits that both ends enforce.
const (
	MaxValue   = 8 << 20
	MaxRequest = 32 << 20
	MaxNesting = 200
	MaxMembers = 100_000
)

// DefaultPool serves the steps that have no labels.
const DefaultPool = "default"

// Millis is a time in milliseconds since the epoch. Zero means none.
type Millis int64

// At converts t, mapping the zero time to zero.
func At(t time.Time) Millis {
	if t.IsZero() {
		return 0
	}
	return Millis(t.UnixMilli())
}

// Time is the inverse of [At].
func (m Millis) Time() time.Time {
	if m == 0 {
		return time.Time{}
	}
	return time.UnixMilli(int64(m))
}

// Reply is the part that every successful response shares. Text is for people.
type Reply struct {
	Text string `json:"text"`
}

// NewID returns a random id with the given prefix, such as "wf_".
func NewID(prefix string) string {
	var id [12]byte
	rand.Read(id[:])
	return prefix + hex.EncodeToString(id[:])
}
