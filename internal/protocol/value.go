package protocol

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"
)

// ErrTooLarge is returned by [Object] for a value over [MaxValue].
var ErrTooLarge = errors.New("it is over the limit of 8 MiB for a value; put the data in a file and pass its path")

// ErrTooMany is for a collection over [MaxMembers].
var ErrTooMany = errors.New("it is over the limit of 100,000 members for a collection; have each member stand for a batch")

var errTooDeep = fmt.Errorf("it is nested more than %d levels deep", MaxNesting)

// Object returns data as an artifact's value: one compact JSON object within
// the limits. A byte order mark is ignored.
func Object(data []byte) (json.RawMessage, error) {
	data = bytes.TrimPrefix(data, []byte("\ufeff"))
	var buf bytes.Buffer
	if err := json.Compact(&buf, data); err != nil {
		return nil, syntaxError(data)
	}
	value := buf.Bytes()
	switch {
	case len(value) > MaxValue:
		return nil, ErrTooLarge
	case value[0] != '{':
		return nil, errors.New(`it must be a JSON object, such as {"value": 1}`)
	case nesting(value) > MaxNesting:
		return nil, errTooDeep
	case !utf8.Valid(value):
		line := 1 + slices.IndexFunc(bytes.Split(data, []byte("\n")), func(line []byte) bool { return !utf8.Valid(line) })
		return nil, fmt.Errorf("its line %d is not UTF-8; save it as UTF-8", line)
	}
	return value, nil
}

// Members reads a collection's values from a JSON array, or from objects one after another as in JSON Lines.
func Members(data []byte) ([]json.RawMessage, error) {
	data = bytes.TrimPrefix(data, []byte("\ufeff"))
	decoder, members := json.NewDecoder(bytes.NewReader(data)), []json.RawMessage{}
	if bytes.HasPrefix(bytes.TrimSpace(data), []byte("[")) {
		if !json.Valid(data) {
			return nil, syntaxError(data)
		}
		_, _ = decoder.Token() // the bracket
	}
	for decoder.More() {
		if len(members) == MaxMembers {
			return nil, ErrTooMany
		}
		var member json.RawMessage
		begin := len(data) - len(bytes.TrimLeft(data[decoder.InputOffset():], ", \t\r\n"))
		err := decoder.Decode(&member)
		if err == nil {
			member, err = Object(member)
		}
		if err != nil {
			return nil, fmt.Errorf("member %d, on line %d: %w", len(members)+1, 1+bytes.Count(data[:begin], []byte("\n")), err)
		}
		members = append(members, member)
	}
	// More also stops at a stray closing bracket, which would hide all that follows it.
	if token, err := decoder.Token(); !errors.Is(err, io.EOF) && token != json.Delim(']') {
		return nil, fmt.Errorf("after member %d: it is not JSON: %w", len(members), err)
	}
	return members, nil
}

// syntaxError parses data again because only Unmarshal reports an offset.
func syntaxError(data []byte) error {
	if bytes.HasPrefix(data, []byte{0xff, 0xfe}) || bytes.HasPrefix(data, []byte{0xfe, 0xff}) {
		return errors.New("it is saved as UTF-16; save it as UTF-8")
	}
	if nesting(data) > MaxNesting { // encoding/json has a limit of its own, far above ours
		return errTooDeep
	}
	err := json.Unmarshal(data, new(json.RawMessage))
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		line := 1 + bytes.Count(data[:max(syntax.Offset-1, 0)], []byte("\n"))
		return fmt.Errorf("it is not JSON: line %d: %w", line, err)
	}
	return fmt.Errorf("it is not JSON: %w", err)
}

// nesting returns the depth of JSON text.
func nesting(data []byte) int {
	depth, deepest, quoted := 0, 0, false
	for i := 0; i < len(data); i++ {
		switch c := data[i]; {
		case c == '\\':
			i++
		case c == '"':
			quoted = !quoted
		case quoted:
		case c == '{' || c == '[':
			depth++
			deepest = max(deepest, depth)
		case c == '}' || c == ']':
			depth--
		}
	}
	return deepest
}

// Repair is [Object] for what a model submits, which may be the object's text
// in a JSON string, inside a code fence and with raw line breaks in its strings.
func Repair(value json.RawMessage) (json.RawMessage, error) {
	var text string
	if !bytes.HasPrefix(value, []byte(`"`)) || json.Unmarshal(value, &text) != nil {
		return Object(value)
	}
	text = strings.TrimSpace(text)
	if fenced, ok := strings.CutPrefix(text, "```"); ok {
		text = strings.TrimPrefix(strings.TrimSuffix(fenced, "```"), "json")
	}
	var repaired []byte
	quoted := false
	for i := 0; i < len(text); i++ {
		c := text[i]
		switch {
		case c == '\\' && i+1 < len(text):
			i++
			repaired = append(repaired, c, text[i])
		case quoted && (c == '\n' || c == '\r' || c == '\t'):
			repaired = fmt.Appendf(repaired, `\u%04x`, c)
		default:
			quoted = quoted != (c == '"')
			repaired = append(repaired, c)
		}
	}
	return Object(repaired)
}

// Marshal is [json.Marshal] without HTML escaping, which would make a value up
// to six times its size on the way.
func Marshal(v any) ([]byte, error) {
	var buf bytes.Buffer
	enc := json.NewEncoder(&buf)
	enc.SetEscapeHTML(false)
	err := enc.Encode(v)
	return bytes.TrimSuffix(buf.Bytes(), []byte("\n")), err
}
