package schema

import (
	"cmp"
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

// An error is stored with its artifact and shown to whoever tries next, so it
// stays small however wrong the value is.
const (
	maxViolations = 20
	maxMessage    = 400
)

// An Error lists the ways in which a value does not fit a schema.
type Error struct {
	Violations []Violation // sorted by path
	Omitted    int         // how many more there are
}

// A Violation is one broken rule.
type Violation struct {
	Path    []string // the keys and indexes that lead to the offending part
	Message string
}

func (e *Error) Error() string {
	var parts []string
	for _, v := range e.Violations {
		parts = append(parts, v.String())
	}
	if e.Omitted > 0 {
		parts = append(parts, fmt.Sprintf("and %d more", e.Omitted))
	}
	return strings.Join(parts, "; ")
}

// String returns the message after the path, which is written as a JSON pointer.
func (v Violation) String() string {
	if len(v.Path) == 0 {
		return v.Message
	}
	escape := strings.NewReplacer("~", "~0", "/", "~1", "\n", `\n`)
	var pointer strings.Builder
	for _, key := range v.Path {
		pointer.WriteString("/" + escape.Replace(key))
	}
	return clip(pointer.String()) + ": " + v.Message
}

func newError(root *jsonschema.ValidationError) *Error {
	all := appendLeaves(nil, root)
	slices.SortStableFunc(all, func(a, b *jsonschema.ValidationError) int {
		return slices.CompareFunc(a.InstanceLocation, b.InstanceLocation, compareKeys)
	})
	shown := all[:min(len(all), maxViolations)]
	e := &Error{Omitted: len(all) - len(shown)}
	for _, leaf := range shown {
		e.Violations = append(e.Violations, Violation{leaf.InstanceLocation, clip(describe(leaf))})
	}
	// The library visits properties in map order, and may reach one rule by two routes.
	slices.SortFunc(e.Violations, compareViolations)
	e.Violations = slices.CompactFunc(e.Violations, func(a, b Violation) bool { return compareViolations(a, b) == 0 })
	return e
}

// appendLeaves drops the errors that only say that others lie beneath them.
func appendLeaves(leaves []*jsonschema.ValidationError, e *jsonschema.ValidationError) []*jsonschema.ValidationError {
	switch e.ErrorKind.(type) {
	case *kind.Schema, *kind.Group, *kind.Reference, *kind.AllOf:
		for _, cause := range e.Causes {
			leaves = appendLeaves(leaves, cause)
		}
		return leaves
	}
	return append(leaves, e)
}

func compareViolations(a, b Violation) int {
	return cmp.Or(slices.CompareFunc(a.Path, b.Path, compareKeys), cmp.Compare(a.Message, b.Message))
}

// compareKeys puts index 2 before index 10.
func compareKeys(a, b string) int {
	index := func(key string) int {
		if key == "" || key[0] > '9' {
			return 0
		}
		i, _ := strconv.Atoi(key)
		return i
	}
	return cmp.Or(cmp.Compare(index(a), index(b)), cmp.Compare(a, b))
}

// describe uses the library's words except where they are obscure or round numbers off.
func describe(e *jsonschema.ValidationError) string {
	switch k := e.ErrorKind.(type) {
	case *kind.AnyOf:
		return alternatives(e)
	case *kind.OneOf:
		if len(k.Subschemas) == 0 {
			return alternatives(e)
		}
		return "fits more than one alternative of oneOf"
	case *kind.FalseSchema:
		return "no value is allowed here"
	case *kind.Not:
		return "fits the schema under not, which it must not"
	case *kind.RefCycle:
		return "the schema's $ref leads back to itself without end"
	case *kind.Minimum:
		return outOfRange(k.Got, "at least", k.Want)
	case *kind.Maximum:
		return outOfRange(k.Got, "at most", k.Want)
	case *kind.ExclusiveMinimum:
		return outOfRange(k.Got, "more than", k.Want)
	case *kind.ExclusiveMaximum:
		return outOfRange(k.Got, "less than", k.Want)
	case *kind.MultipleOf:
		return outOfRange(k.Got, "a multiple of", k.Want)
	case *kind.AdditionalProperties:
		slices.Sort(k.Properties)
	}
	return e.ErrorKind.LocalizedString(message.NewPrinter(language.English))
}

// alternatives says why each branch of an anyOf or a oneOf failed.
func alternatives(e *jsonschema.ValidationError) string {
	var reasons []string
	for _, branch := range e.Causes[:min(len(e.Causes), maxViolations)] {
		reason := newError(branch)
		for i, v := range reason.Violations {
			if slices.Equal(v.Path, e.InstanceLocation) {
				reason.Violations[i].Path = nil
			}
		}
		reasons = append(reasons, "("+reason.Error()+")")
	}
	return "fits no alternative: " + strings.Join(reasons, " or ")
}

func outOfRange(got *big.Rat, relation string, want *big.Rat) string {
	return fmt.Sprintf("got %s, want %s %s", decimal(got), relation, decimal(want))
}

func decimal(r *big.Rat) string {
	digits, _ := r.FloatPrec()
	return r.FloatString(digits)
}

// clip cuts the middle out of a long text, because a message that quotes a value ends with the rule.
func clip(text string) string {
	if len(text) <= maxMessage {
		return text
	}
	return strings.ToValidUTF8(text[:maxMessage/2]+"..."+text[len(text)-maxMessage/2:], "")
}
