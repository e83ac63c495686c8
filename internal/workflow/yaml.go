package workflow

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"go.yaml.in/yaml/v4"
	"go.yaml.in/yaml/v4/plugin/loaderlimits"
)

// Limits on a file. Both also hold once its aliases are expanded.
const (
	maxSize  = 1 << 20
	maxDepth = 200
)

var errTooDeep = fmt.Errorf("lists and mappings are nested more than %d levels deep; flatten them", maxDepth)

// readTree returns the document in data, with aliases resolved, and its size
// were they written out. It returns nil if there is nothing to compile.
func readTree(r *report, data []byte) (root *yaml.Node, size int) {
	text, ok := cleanText(r, data)
	if !ok {
		return nil, 0
	}
	if root = parseYAML(r, text); root == nil {
		return nil, 0
	}
	e := expander{report: r, anchors: map[*yaml.Node]extent{}}
	if _, ok := e.expand(root, 0); !ok {
		return nil, 0
	}
	return root, e.size
}

// parseYAML returns the one document in text, or nil.
func parseYAML(r *report, text string) *yaml.Node {
	limits := loaderlimits.New(loaderlimits.DepthFunc(func(depth int, _ *yaml.DepthContext) error {
		if depth > maxDepth {
			return errTooDeep
		}
		return nil
	}))
	loader, err := yaml.NewLoader(strings.NewReader(text), yaml.WithPlugin(limits))
	var root *yaml.Node
	for err == nil {
		var doc yaml.Node
		if err = loader.Load(&doc); err != nil {
			break
		}
		switch content := doc.Content[0]; {
		case kindOf(content) == nullKind: // A stray "---" starts an empty document.
		case root == nil:
			root = content
		default:
			r.errorf(positionOf(&doc), "a second YAML document starts here; give each workflow a file of its own")
			return root
		}
	}
	if !errors.Is(err, io.EOF) {
		reportSyntax(r, text, err)
		return nil
	}
	if root == nil {
		r.errorf(position{line: 1}, "the file is empty; a workflow needs a name and steps")
	}
	return root
}

func reportSyntax(r *report, text string, err error) {
	syntax, ok := errors.AsType[*yaml.LoadError](err)
	if !ok {
		r.errorf(position{}, "invalid YAML: %v", err)
		return
	}
	at := position{line: syntax.Mark.Line}
	if strings.Contains(syntax.Message, errTooDeep.Error()) {
		r.errorf(at, "%v", errTooDeep)
		return
	}
	// The parser notices some mistakes only on a later line, or past the last one.
	lines := strings.Split(strings.TrimRight(text, "\n"), "\n")
	start := syntax.ContextMark.Line
	if start > 0 && (at.line > len(lines) || strings.Contains(syntax.ContextMsg, "simple key")) {
		at.line = start
	}
	at.line = min(max(at.line, 1), len(lines))

	what := syntax.Message
	if start > 0 && start < at.line {
		what += fmt.Sprintf(" %s that starts on line %d", syntax.ContextMsg, start)
	}
	r.errorf(at, "invalid YAML: %s; %s", what, syntaxRemedy(syntax.Message, lines[:at.line]))
}

// syntaxRemedy guesses at the cause of a syntax error that was noticed on the last of lines.
func syntaxRemedy(message string, lines []string) string {
	line, previous := lines[len(lines)-1], lines[max(len(lines)-2, 0)]
	mentions := func(part string) bool { return strings.Contains(message, part) }
	switch {
	case strings.HasPrefix(strings.TrimLeft(line, " "), "\t"):
		return "indent with spaces, not tabs"
	case strings.HasPrefix(line, "```"):
		return "remove the Markdown fence"
	case strings.Contains(previous+line, "\u00a0"):
		return "replace the no-break space (U+00A0) on or just above this line with a plain one"
	case mentions("mapping values"):
		return `quote a value that contains ": ", and check the indentation`
	case mentions("expected ':'"):
		return `follow each key with ": ", and check the indentation`
	case mentions("expected ','"):
		return "close the bracket, and inside brackets quote a value that contains any of [ ] { } ,"
	case mentions("end of stream"):
		return "close the quote"
	case mentions("escape"):
		return `inside double quotes write a backslash as \\ and other characters as themselves, or use single quotes`
	case mentions("anchor"):
		return "define an anchor before its alias, or quote a value that starts with *"
	}
	return "check the indentation, and quote the whole of a value that starts with punctuation"
}

func positionOf(n *yaml.Node) position { return position{n.Line, n.Column} }

// An expander makes a parsed tree safe to walk. It replaces each alias with the
// node that it names, sharing that node's children, and measures what the tree
// would come to if they were copies. It also reports and removes tags and keys
// that have no meaning here.
type expander struct {
	*report
	size    int // roughly in bytes, so far
	anchors map[*yaml.Node]extent
}

type extent struct{ size, height int }

// expand returns the number of levels in n, which lies depth levels down, and false if it breaks a limit.
func (e *expander) expand(n *yaml.Node, depth int) (height int, ok bool) {
	if n.Kind == yaml.AliasNode {
		return e.expandAlias(n, depth)
	}
	if n.Kind != yaml.ScalarNode && depth == maxDepth {
		e.errorf(positionOf(n), "%v", errTooDeep)
		return 0, false
	}
	before := e.size
	e.size += len(n.Value) + 1
	for _, child := range n.Content {
		h, ok := e.expand(child, depth+1)
		if !ok {
			return 0, false
		}
		height = max(height, h)
	}
	if n.Kind != yaml.ScalarNode {
		height++
	}
	if n.Kind == yaml.MappingNode {
		e.checkKeys(n)
	}
	e.checkTag(n)
	if n.Anchor != "" {
		e.anchors[n] = extent{e.size - before, height}
	}
	return height, true
}

func (e *expander) expandAlias(n *yaml.Node, depth int) (height int, ok bool) {
	at := positionOf(n)
	target, finished := e.anchors[n.Alias]
	e.size += target.size
	switch {
	case !finished:
		e.errorf(at, "the alias *%s is inside its own anchor, so it would never end; move it out", n.Value)
	case e.size > maxSize:
		e.errorf(at, "with its aliases expanded, the file is over the limit of 1 MiB; repeat less")
	case depth+target.height > maxDepth:
		e.errorf(at, "%v", errTooDeep)
	default:
		*n = *n.Alias
		n.Line, n.Column = at.line, at.column
		return target.height, true
	}
	return 0, false
}

// checkKeys leaves a mapping with only distinct scalar keys.
func (e *expander) checkKeys(n *yaml.Node) {
	lines := map[string]int{}
	kept := n.Content[:0]
	for key, val := range pairs(n) {
		switch first, repeated := lines[key.Value]; {
		case kindOf(key) == invalidKind:
		case key.Kind != yaml.ScalarNode:
			e.errorf(positionOf(key), "a key cannot be %s; quote text that starts with a bracket", kindOf(key))
		case repeated:
			e.errorf(positionOf(key), "the key %q is already set on line %d; remove one of them", key.Value, first)
		default:
			lines[key.Value] = key.Line
			kept = append(kept, key, val)
		}
	}
	n.Content = kept
}

// checkTag refuses a tag that would change a value, !!str aside. A bare "!" is
// one: YAML would silently drop it from "command: ! grep TODO".
func (e *expander) checkTag(n *yaml.Node) {
	if n.Tag == "!" || n.Style&yaml.TaggedStyle != 0 && !kindOf(n).hasTag(n.Tag) {
		e.errorf(positionOf(n), "YAML reads %q as a tag, and tags are not supported; remove it, or quote the whole value", n.Tag)
		n.Kind = 0
	}
}
