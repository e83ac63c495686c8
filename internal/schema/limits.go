package schema

import (
	"encoding/json"
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

const (
	// maxSubschemas bounds compilation, which is quadratic in their number.
	maxSubschemas = 5000
	// maxDigits bounds a number's length and exponent. Exact arithmetic would
	// otherwise build a million digits for each 1e999999.
	maxDigits = 1000
)

// countSubschemas counts the nodes that could be schemas: objects and booleans.
func countSubschemas(tree any) int {
	n := 0
	walk(tree, func(node any) {
		switch node.(type) {
		case map[string]any, bool:
			n++
		}
	})
	return n
}

func checkNumbers(tree any) (err error) {
	walk(tree, func(node any) {
		if n, ok := node.(json.Number); ok && err == nil && oversized(string(n)) {
			err = fmt.Errorf("the number %.20s has more than %d digits when written out; make it a string", n, maxDigits)
		}
	})
	return err
}

func oversized(number string) bool {
	if i := strings.IndexAny(number, "eE"); i >= 0 {
		exponent, err := strconv.Atoi(strings.TrimLeft(number[i+1:], "+-"))
		if err != nil || exponent > maxDigits {
			return true
		}
	}
	return len(number) > maxDigits
}

func walk(tree any, visit func(any)) {
	visit(tree)
	switch tree := tree.(type) {
	case map[string]any:
		for _, child := range tree {
			walk(child, visit)
		}
	case []any:
		for _, child := range tree {
			walk(child, visit)
		}
	}
}

// A pattern is compiled when it is first matched. Compiling writes out every
// repetition, so a file full of a{1000} would take gigabytes merely to load.
type pattern struct {
	text     string
	compiled func() *regexp.Regexp
}

func parsePattern(text string) (jsonschema.Regexp, error) {
	if _, err := syntax.Parse(text, syntax.Perl); err != nil {
		return nil, err
	}
	return &pattern{text, sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(text) })}, nil
}

func (p *pattern) String() string            { return p.text }
func (p *pattern) MatchString(s string) bool { return p.compiled().MatchString(s) }

// expansions records how many subschemas each schema applies to the very value
// that it is given. Zero marks a schema that is still being counted.
type expansions map[*jsonschema.Schema]int

// count refuses a schema that could not finish checking even an empty object:
// its references go round in a circle, or double at every turn.
func (e expansions) count(s *jsonschema.Schema) (int, error) {
	if s == nil {
		return 0, nil
	}
	if n, seen := e[s]; seen {
		if n == 0 {
			return 0, fmt.Errorf("a $ref leads back to %q without end; remove it", withoutURL(s.Location))
		}
		return n, nil
	}
	e[s] = 0
	total := 1
	for _, sub := range slices.Concat([]*jsonschema.Schema{s.Ref, s.Not, s.If, s.Then, s.Else}, s.AllOf, s.AnyOf, s.OneOf) {
		n, err := e.count(sub)
		if err != nil {
			return 0, err
		}
		if total += n; total > maxSubschemas {
			return 0, fmt.Errorf("its references expand to more than %d parts; simplify it", maxSubschemas)
		}
	}
	e[s] = total
	return total, nil
}
