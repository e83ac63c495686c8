package workflow

import (
	"iter"
	"regexp"
	"sync"

	"go.yaml.in/yaml/v4"
)

// A kind is a type of YAML's core schema, in the words that messages use.
type kind string

const (
	invalidKind kind = "" // absent, or already reported
	nullKind    kind = "empty"
	boolKind    kind = "true or false"
	numberKind  kind = "a number"
	stringKind  kind = "a string"
	listKind    kind = "a list"
	mappingKind kind = "a mapping"
)

// coreNumber is compiled on first use because every start of the binary would pay for it otherwise.
var coreNumber = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(0o[0-7]+|0x[0-9a-fA-F]+|[-+]?(\.\d+|\d+(\.\d*)?)([eE][-+]?\d+)?|[-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN))$`)
})

// kindOf types a node by the rules of YAML 1.2. The parser's own tags will not
// do: they keep parts of 1.1, where 1_000 is a number and 2026-01-01 a time.
func kindOf(n *yaml.Node) kind {
	switch {
	case n == nil || n.Kind == 0:
		return invalidKind
	case n.Kind == yaml.SequenceNode:
		return listKind
	case n.Kind == yaml.MappingNode:
		return mappingKind
	case n.Style&^yaml.TaggedStyle != 0, n.Style == yaml.TaggedStyle && n.Tag == "!!str":
		return stringKind
	}
	switch n.Value {
	case "", "~", "null", "Null", "NULL":
		return nullKind
	case "true", "True", "TRUE", "false", "False", "FALSE":
		return boolKind
	}
	if n.Value[0] <= '9' && coreNumber().MatchString(n.Value) {
		return numberKind
	}
	return stringKind
}

func (k kind) hasTag(tag string) bool {
	switch tag {
	case "!!null":
		return k == nullKind
	case "!!bool":
		return k == boolKind
	case "!!int", "!!float":
		return k == numberKind
	case "!!str":
		return k == stringKind
	case "!!seq":
		return k == listKind
	case "!!map":
		return k == mappingKind
	}
	return false
}

// pairs yields the keys and values of a mapping.
func pairs(n *yaml.Node) iter.Seq2[*yaml.Node, *yaml.Node] {
	return func(yield func(key, val *yaml.Node) bool) {
		for i := 0; i < len(n.Content); i += 2 {
			if !yield(n.Content[i], n.Content[i+1]) {
				return
			}
		}
	}
}
