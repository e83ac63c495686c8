package workflow

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"go.yaml.in/yaml/v4"
)

// maxName keeps a name, in bytes, fit for a database index and for a line of output.
const maxName = 200

// A value is a place in the file where something is expected. Its methods read
// it as one type. They report any other, and then, as for a key that is
// absent, they return a default.
type value struct {
	node   *yaml.Node // nil if absent
	label  string     // what messages call it
	at     position
	report *report
}

func (v value) kind() kind    { return kindOf(v.node) }
func (v value) present() bool { return v.node != nil }

func (v value) errorf(format string, args ...any) {
	v.report.errorf(v.at, format, args...)
}

// strict returns v such that mistakes in it and under it do not count in a lenient load.
func (v value) strict() value {
	if v.present() && v.report.lenient {
		v.report = new(report)
	}
	return v
}

// is reports whether v has the wanted kind, and makes any other a mistake.
func (v value) is(want kind) bool {
	got := v.kind()
	if got != want && got != invalidKind {
		v.errorf("%s must be %s, but %s", v.label, want, v.mismatch(want))
	}
	return got == want
}

// mismatch says what v is instead of want, and what to do about it.
func (v value) mismatch(want kind) string {
	got, text := v.kind(), v.node.Value
	quoted := v.node.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) != 0
	found := "it is " + string(got)
	switch got {
	case nullKind:
		return found + "; give it a value or remove it"
	case boolKind:
		found = text + " is a boolean"
	case numberKind:
		found = fmt.Sprintf("%.40s is a number", text)
	case stringKind:
		found = fmt.Sprintf("%.40q is a string", text)
	}
	switch {
	case want == stringKind && (v.node.Kind == yaml.ScalarNode || v.node.Style&yaml.FlowStyle != 0):
		return found + "; put it in quotes"
	case want == listKind:
		return found + `; put the entries in [brackets], or start each with "- "`
	case want == mappingKind:
		return found + `; write "key: value" pairs`
	case quoted && kindOf(&yaml.Node{Kind: yaml.ScalarNode, Value: text}) == want:
		return found + "; remove the quotes"
	}
	return found
}

func (v value) text() string {
	if !v.is(stringKind) {
		return ""
	}
	return v.node.Value
}

// choice reads one of a few words. It returns "" for any other.
func (v value) choice(words ...string) string {
	if !v.is(stringKind) {
		return ""
	}
	if !slices.Contains(words, v.node.Value) {
		v.errorf("%s must be %s, not %.40q", v.label, alternatives(words), v.node.Value)
		return ""
	}
	return v.node.Value
}

func alternatives(words []string) string {
	last := len(words) - 1
	return strings.Join(words[:last], ", ") + " or " + words[last]
}

// osText reads text that will be handed to the operating system.
func (v value) osText() string {
	text := v.text()
	if strings.ContainsRune(text, 0) {
		v.errorf("%s contains a NUL character, which no program can be given; remove it", v.label)
	}
	return text
}

// name reads text that identifies something. It returns "" for a name that cannot be used.
func (v value) name() string {
	if !v.is(stringKind) {
		return ""
	}
	switch name, trimmed := v.node.Value, strings.TrimSpace(v.node.Value); {
	case trimmed == "":
		v.errorf("%s is blank; give it a value", v.label)
	case len(name) > maxName:
		v.errorf("%s is longer than %d bytes; shorten it", v.label, maxName)
	case strings.ContainsFunc(name, unicode.IsControl):
		v.errorf("%q contains a control character; remove it", name)
	default:
		return name
	}
	return ""
}

// trimmed returns v without the space around it, if it is a string.
func (v value) trimmed() value {
	if v.kind() != stringKind {
		return v
	}
	if text := strings.TrimSpace(v.node.Value); text != v.node.Value {
		v.node = &yaml.Node{Kind: yaml.ScalarNode, Style: yaml.DoubleQuotedStyle, Value: text}
	}
	return v
}

func (v value) boolean(fallback bool) bool {
	if !v.is(boolKind) {
		return fallback
	}
	return strings.EqualFold(v.node.Value, "true")
}

// count reads a whole number that is no less than least.
func (v value) count(least, fallback int) int {
	if !v.is(numberKind) {
		return fallback
	}
	number, ok := jsonNumber(v.node.Value)
	n, _ := number.Float64() // Out of range is infinite, and so too large.
	switch {
	case !ok || n > math.MaxInt32:
		v.errorf("%s must be at most %d, not %.40s", v.label, math.MaxInt32, v.node.Value)
	case n != math.Trunc(n):
		v.errorf("%s must be a whole number, not %.40s", v.label, v.node.Value)
	case n < float64(least):
		v.errorf("%s must be at least %d, not %.40s", v.label, least, v.node.Value)
	default:
		return int(n)
	}
	return fallback
}

// duration reads digits with an optional unit, which must come to no less than least.
func (v value) duration(least time.Duration) time.Duration {
	if v.kind() == numberKind {
		v.errorf("%s must be a duration, but %.40s is a number; add a unit, as in 90s, 10m or 2h", v.label, v.node.Value)
		return 0
	}
	if !v.is(stringKind) {
		return 0
	}
	text := v.node.Value
	unit := strings.TrimLeft(text, digits)
	if unit == text || unit != "" && unit != "s" && unit != "m" && unit != "h" {
		v.errorf("%s must be a whole number with one unit, as in 90s, 10m or 48h, not %.40q", v.label, text)
		return 0
	}
	if unit == "" {
		text += "s"
	}
	d, err := time.ParseDuration(text)
	if err != nil {
		v.errorf("%s is longer than 292 years; shorten it", v.label)
	} else if d < least {
		v.errorf("%s must be at least %v; raise it, or remove the key for the default", v.label, least)
	}
	return d
}

// list returns the entries of a list. Where the author left the brackets off a
// single entry it returns that, so that what the entry declares is not missed.
func (v value) list() []value {
	if !v.is(listKind) {
		if v.kind() == stringKind || v.field("name").present() {
			return []value{v}
		}
		return nil
	}
	label := "an entry of " + v.label
	entries := make([]value, len(v.node.Content))
	for i, n := range v.node.Content {
		entries[i] = value{n, label, positionOf(n), v.report}
	}
	return entries
}

// length is 0 for anything but a list.
func (v value) length() int {
	if v.kind() != listKind {
		return 0
	}
	return len(v.node.Content)
}

func (v value) isEmptyList() bool { return v.kind() == listKind && len(v.node.Content) == 0 }

// field looks a key up without judging v. The result is absent unless v is a mapping that has it.
func (v value) field(name string) value {
	if v.kind() == mappingKind {
		for key, val := range pairs(v.node) {
			if key.Value == name {
				return v.child(key, val)
			}
		}
	}
	return value{}
}

// child is placed at its key, because a block value starts on a later line.
func (v value) child(key, val *yaml.Node) value {
	return value{val, key.Value, positionOf(key), v.report}
}

// descend follows keys and indexes from v, as far as they lead.
func (v value) descend(path []string) value {
	for _, key := range path {
		next := v.field(key)
		if i, err := strconv.Atoi(key); err == nil && v.kind() == listKind && i >= 0 && i < len(v.node.Content) {
			next = value{v.node.Content[i], v.label, positionOf(v.node.Content[i]), v.report}
		}
		if !next.present() {
			break
		}
		v = next
	}
	return v
}
