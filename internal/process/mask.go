package process

import (
	"bytes"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

const (
	// Masked stands in for a secret.
	Masked = "***"
	// Anything shorter than these would too often turn up by chance.
	minSecret     = 8
	minSecretLine = 4
)

// A Masker hides a fixed set of secrets. It is safe for concurrent use.
type Masker struct {
	needles [][]byte
	reach   int
}

// Secrets returns the values in environ whose names look secret.
func Secrets(environ []string) []string {
	secretName := regexp.MustCompile(`(?i)(TOKEN|SECRET|PASSWORD|PASSWD|PASSPHRASE|APIKEY|(^|_)(KEY|KEY_BASE|PASS|PAT|CREDENTIALS?))$`)
	var secrets []string
	for _, entry := range environ {
		if name, value, _ := strings.Cut(entry, "="); secretName.MatchString(name) {
			secrets = append(secrets, value)
		}
	}
	return secrets
}

// NewMasker returns a masker for the secrets of 8 bytes or more. It knows each
// one whole, line by line, and as it would be written in a JSON string.
func NewMasker(secrets []string) *Masker {
	m := new(Masker)
	for _, secret := range secrets {
		m.addSecret(secret)
	}
	return m
}

func (m *Masker) addSecret(secret string) {
	if len(secret) < minSecret {
		return
	}
	m.addForms(secret)
	for line := range strings.Lines(secret) {
		if line = strings.TrimSpace(line); len(line) >= minSecretLine {
			m.addForms(line)
		}
	}
	// A key file in JSON comes out of any JSON tool with other lines than it went in with.
	var fields map[string]json.RawMessage
	if json.Unmarshal([]byte(secret), &fields) == nil {
		for _, field := range fields {
			m.addSecret(unquote(field))
		}
	}
}

func (m *Masker) addForms(text string) {
	quoted := quote(text)
	for _, needle := range [][]byte{[]byte(text), quoted[1 : len(quoted)-1]} {
		if !slices.ContainsFunc(m.needles, func(known []byte) bool { return bytes.Equal(known, needle) }) {
			m.needles = append(m.needles, needle)
			m.reach = max(m.reach, len(needle))
		}
	}
}

// Reach is how far beyond a piece of text the masker must see to know a secret that the piece cuts.
func (m *Masker) Reach() int { return m.reach }

// Mask returns text[from:] without its secrets, including one that begins before from.
// The result may share memory with text.
func (m *Masker) Mask(text []byte, from int) []byte { return m.MaskBetween(text, from, len(text)) }

// MaskBetween is [Masker.Mask] for text[from:to], and so also knows a secret that ends after to.
func (m *Masker) MaskBetween(text []byte, from, to int) []byte {
	hidden := m.find(text)
	if hidden == nil {
		return text[from:to]
	}
	var masked []byte
	for i := from; i < to; i++ {
		switch {
		case !hidden[i]:
			masked = append(masked, text[i])
		case i == from || !hidden[i-1]:
			masked = append(masked, Masked...)
		}
	}
	return masked
}

// Split divides what a stream has written so far into what is ready to be masked, whatever
// comes next to it, and an end to hold because a secret or a character may go on in the next write.
// It looks only at the end of text.
func (m *Masker) Split(text []byte) (ready, held []byte) {
	cut := len(text)
	for i := max(cut-utf8.UTFMax+1, 0); i < cut; i++ {
		if !utf8.FullRune(text[i:]) {
			cut = i
		}
	}
	for _, needle := range m.needles {
		for i := max(len(text)-len(needle)+1, 0); i < cut; i++ {
			if text[i] == needle[0] && bytes.HasPrefix(needle, text[i:]) {
				cut = i
			}
		}
	}
	whole := cut
	for _, needle := range m.needles {
		from := max(cut-len(needle)+1, 0)
		if i := bytes.Index(text[from:], needle); i >= 0 {
			whole = min(whole, from+i)
		}
	}
	if whole == cut {
		return text[:cut], text[cut:]
	}
	// The end of one secret may be the start of another, so it is held whole. A third that overlaps it is hidden now.
	return m.MaskBetween(text, 0, whole), text[whole:]
}

// find marks each byte that is part of a secret, so that secrets which overlap
// leave nothing of each other. It returns nil if there are none.
func (m *Masker) find(text []byte) (hidden []bool) {
	for _, needle := range m.needles {
		marked := 0
		for at := 0; ; at++ {
			next := bytes.Index(text[at:], needle)
			if next < 0 {
				break
			}
			if hidden == nil {
				hidden = make([]bool, len(text))
			}
			at += next
			for marked = max(marked, at); marked < at+len(needle); marked++ {
				hidden[marked] = true
			}
		}
	}
	return hidden
}

// MaskJSON masks the keys, strings and numbers of valid JSON, however they are
// escaped, and leaves the rest as it is. A masked number becomes a string.
func (m *Masker) MaskJSON(value []byte) []byte {
	masked := make([]byte, 0, len(value))
	for len(value) > 0 {
		token := value[:tokenSize(value)]
		value = value[len(token):]
		if len(token) >= minSecretLine && len(m.needles) > 0 {
			if text := []byte(unquote(token)); m.find(text) != nil {
				token = quote(string(m.Mask(text, 0)))
			}
		}
		masked = append(masked, token...)
	}
	return masked
}

// tokenSize returns the length of the string or number that valid JSON begins with, or else 1.
func tokenSize(value []byte) int {
	if value[0] != '"' {
		return max(1, len(value)-len(bytes.TrimLeft(value, "0123456789+-.eE")))
	}
	size := 1
	for ; value[size] != '"'; size++ {
		if value[size] == '\\' {
			size++
		}
	}
	return size + 1
}

// unquote returns the text of a JSON string, and any other JSON as it is written.
func unquote(token []byte) string {
	var text string
	if json.Unmarshal(token, &text) != nil {
		return string(token)
	}
	return text
}

func quote(text string) []byte {
	var buf bytes.Buffer
	enc := json.NewEncoder(&buf)
	enc.SetEscapeHTML(false)
	_ = enc.Encode(text) // a string always encodes
	return bytes.TrimSpace(buf.Bytes())
}
