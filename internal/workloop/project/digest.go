package project

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
)

// Hash returns the SHA-256 of data in hexadecimal.
func Hash(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// A Digest identifies a file's content in a lock file: "sha256:" and its hash.
type Digest string

// DigestOf returns the digest of data.
func DigestOf(data []byte) Digest { return Digest("sha256:" + Hash(data)) }

// Matches reports whether data is the content that d was made from, apart from
// line endings and a byte order mark.
func (d Digest) Matches(data []byte) bool {
	if d == DigestOf(data) {
		return true
	}
	if !isText(data) {
		return false
	}
	text := normalize(data)
	return d == DigestOf(text) || d == DigestOf(bytes.ReplaceAll(text, []byte("\n"), []byte("\r\n")))
}
