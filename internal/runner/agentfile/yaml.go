package agentfile

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v4"
)

// frontMatter returns fields as YAML between two "---" lines. Strings are filled
// in before they are encoded, and always quoted, so none can change its structure.
func frontMatter(fields map[string]any, fill *strings.Replacer) ([]byte, error) {
	text, err := yaml.Dump(node(fields, fill), yaml.WithIndent(2), yaml.WithLineWidth(-1))
	// Readers look for the closing dashes before they parse, and not only at the start of a line.
	text = bytes.ReplaceAll(text, []byte("---"), []byte(`--\x2D`))
	return fmt.Appendf(nil, "---\n%s---\n", text), err
}

func node(v any, fill *strings.Replacer) *yaml.Node {
	switch v := v.(type) {
	case string:
		return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Style: yaml.DoubleQuotedStyle, Value: fill.Replace(v)}
	case []string:
		n := sequence(v, fill)
		n.Style = yaml.FlowStyle
		return n
	case []any:
		return sequence(v, fill)
	case map[string]any:
		n := &yaml.Node{Kind: yaml.MappingNode}
		for _, name := range slices.SortedFunc(maps.Keys(v), nameFirst) {
			key := node(name, fill)
			if !strings.ContainsFunc(name, func(r rune) bool { return !unicode.IsLetter(r) }) {
				key.Style = 0
			}
			n.Content = append(n.Content, key, node(v[name], fill))
		}
		return n
	case nil:
		return &yaml.Node{Kind: yaml.ScalarNode, Value: "null"}
	default: // a boolean or a number, which YAML spells as JSON does
		return &yaml.Node{Kind: yaml.ScalarNode, Value: fmt.Sprint(v)}
	}
}

func sequence[T any](items []T, fill *strings.Replacer) *yaml.Node {
	n := &yaml.Node{Kind: yaml.SequenceNode}
	for _, item := range items {
		n.Content = append(n.Content, node(item, fill))
	}
	return n
}

func nameFirst(a, b string) int {
	leading := []string{"description", "name"}
	return cmp.Or(slices.Index(leading, b)-slices.Index(leading, a), strings.Compare(a, b))
}
